package engine

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/core/heap"
	"github.com/allot-scheduler/allot/core/treap"
)

// rank is a place in an order. Ranks are copies, so that heaps and trees stay sound while
// what they are made from changes.
type rank = treap.Rank

// ranked puts priority before or after position, as a queue's properties say.
func (q *queue) ranked(priority int32, position, third, fourth int64) rank {
	if q.properties.PriorityFirst {
		return rank{-int64(priority), position, third, fourth}
	}
	return rank{position, -int64(priority), third, fourth}
}

func (q *queue) Before(other *queue) bool { return q.beforeRank(&other.rank, other.name) }

func (q *queue) beforeRank(r *rank, name string) bool {
	return q.rank.Before(r) || q.rank == *r && q.name < name
}

func (q *queue) Slot() *heap.Slot { return &q.slot }

func (app *application) Before(other *application) bool { return app.rank.Before(&other.rank) }

func (app *application) Slot() *heap.Slot { return &app.slot }

// staleness lists what has changed since the orders were last put right.
type staleness struct {
	capacity bool
	// drained says that a draining queue has gone, whose name a rule may now use.
	drained bool
	gangs   []*gang
	apps    []*application
	queues  []*queue
}

func (e *Engine) touch(app *application) {
	if !app.stale {
		app.stale = true
		e.stale.apps = append(e.stale.apps, app)
	}
}

func (e *Engine) touchQueue(q *queue) {
	if !q.stale {
		q.stale = true
		e.stale.queues = append(e.stale.queues, q)
	}
}

// refresh wakes what could now be placed, and puts the orders right. It is done
// once for any number of changes.
func (e *Engine) refresh() {
	if e.stale.capacity {
		e.stale.capacity = false
		e.recountCapacity()
	}
	drain(&e.stale.gangs, e.muster)
	for _, app := range e.stale.apps {
		e.admit(app) // It may have gained or lost its only hold.
	}
	e.wake()
	drain(&e.stale.apps, e.rerank)
	e.reorderQueues()
}

func (e *Engine) reorderQueues() {
	drain(&e.stale.queues, func(q *queue) {
		q.stale = false
		q.reorder()
	})
}

func (e *Engine) rerank(app *application) {
	app.stale = false
	q := app.queue
	if q == nil {
		return
	}
	priority := app.priorities.highest()
	app.standing.update(&q.priorities, priority, len(app.priorities) > 0)
	position := q.sort.Position(app.forPolicy())
	if r := q.ranked(priority, position, int64(app.Submitted), app.sequence); r != app.rank {
		app.rank = r
		for _, rung := range app.rungs {
			rung.move(r)
			e.rerankLot(rung.lot)
		}
	}
	q.readyApps.Keep(app, app.ready.Len() > 0)
	e.touchQueue(q)
}

// reorder puts q and its ancestors where they belong among their siblings.
func (q *queue) reorder() {
	for ; q.parent != nil; q = q.parent {
		priority := q.priority()
		q.standing.update(&q.parent.priorities, priority, len(q.priorities) > 0)
		// Floats that are not negative sort as their bits do.
		share := int64(math.Float64bits(q.shareBase.Share(q.used)))
		q.rank = q.parent.ranked(priority, share, -int64(q.pendingAsks), 0)
		q.parent.readyChildren.Keep(q, q.readyApps.Len()+q.lots.Len()+len(q.wideLots)+q.readyChildren.Len() > 0)
		for _, r := range q.rungs {
			r.move(q.rank)
		}
	}
}

// priority returns what q shows its parent.
func (q *queue) priority() int32 {
	switch {
	case len(q.priorities) == 0:
		return lowestPriority
	case q.properties.PriorityFence:
		return q.properties.PriorityOffset
	default:
		sum := int64(q.priorities.highest()) + int64(q.properties.PriorityOffset)
		return int32(min(max(sum, math.MinInt32), math.MaxInt32))
	}
}

// nextLine returns the first line that is worth trying, or nil.
func (e *Engine) nextLine() *line {
	for e.hasLineToTry() {
		if l := e.descend(); l != nil {
			return l
		}
		e.reorderQueues()
	}
	return nil
}

// descend follows the order down from root. A queue's own applications go before its children.
// It returns nil if it meets a lot that has nothing to try, since that may have led it astray.
func (e *Engine) descend() *line {
	var first *line
	for q := e.root; ; q = q.readyChildren.First() {
		for _, o := range q.wideLots {
			l := e.firstIn(o)
			if l == nil {
				return nil
			}
			first = earlier(first, l)
		}
		if q.lots.Len() > 0 {
			l := e.firstParked(q)
			if l == nil {
				return nil
			}
			first = earlier(first, l)
		}
		if q.readyApps.Len() > 0 {
			return earlier(first, q.readyApps.First().ready.First())
		}
		if q.lots.Len() > 0 || q.readyChildren.Len() == 0 {
			return first
		}
	}
}

// earlier returns the line whose turn is first. a may be nil.
func earlier(a, b *line) *line {
	if a != nil && a.precedes(b) {
		return a
	}
	return b
}

func (l *line) precedes(other *line) bool {
	ours, theirs := l.app.queue.lineage, other.app.queue.lineage
	for i := range min(len(ours), len(theirs)) {
		if ours[i] != theirs[i] {
			return ours[i].Before(theirs[i])
		}
	}
	return len(ours) < len(theirs) || len(ours) == len(theirs) && l.precedesInQueue(other)
}

func (l *line) precedesInQueue(other *line) bool {
	if l.app != other.app {
		return l.app.Before(other.app)
	}
	return l.rank.Before(&other.rank)
}

// appendLines appends every line below q, parked or not, in the order of their turns.
func (q *queue) appendLines(lines []*line) []*line {
	own := len(lines)
	for _, app := range q.apps {
		lines = append(lines, app.lines...)
	}
	slices.SortFunc(lines[own:], func(a, b *line) int {
		if a.precedesInQueue(b) {
			return -1
		}
		return 1
	})
	var busy []*queue
	for _, child := range q.children {
		if child.lineCount > 0 {
			busy = append(busy, child)
		}
	}
	slices.SortFunc(busy, heap.Compare)
	for _, child := range busy {
		lines = child.appendLines(lines)
	}
	return lines
}
