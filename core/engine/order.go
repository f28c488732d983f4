package engine

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/core/heap"
)

// rank is a place in an order: the first number that differs decides, and lower goes first.
// Ranks are copies, so that heaps stay sound while what they are made from changes.
type rank [4]int64

func (r *rank) before(s *rank) bool {
	for i := range r {
		if r[i] != s[i] {
			return r[i] < s[i]
		}
	}
	return false
}

// ranked puts priority before or after position, as a queue's properties say.
func (q *queue) ranked(priority int32, position, third, fourth int64) rank {
	if q.properties.PriorityFirst {
		return rank{-int64(priority), position, third, fourth}
	}
	return rank{position, -int64(priority), third, fourth}
}

func (q *queue) Before(other *queue) bool { return q.beforeRank(&other.rank, other.name) }

func (q *queue) beforeRank(r *rank, name string) bool {
	return q.rank.before(r) || q.rank == *r && q.name < name
}

func (q *queue) Slot() *heap.Slot { return &q.slot }

func (app *application) Before(other *application) bool { return app.rank.before(&other.rank) }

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
	drain(&e.stale.queues, func(q *queue) {
		q.stale = false
		q.reorder()
	})
}

// drain calls do for each item of a list, those added meanwhile too, and empties it.
func drain[T any](list *[]T, do func(T)) {
	for i := 0; i < len(*list); i++ { //nolint:intrange // The list may grow.
		do((*list)[i])
	}
	clear(*list)
	*list = (*list)[:0]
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
		if len(app.lines) > app.ready.Len() {
			for _, l := range app.lines {
				if l.lot != nil {
					e.rerankLine(l)
				}
			}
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
		q.parent.readyChildren.Keep(q, q.readyApps.Len()+q.lots.Len()+q.readyChildren.Len() > 0)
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

// nextLine returns the first line below q that is worth trying, or nil. A queue's own
// applications go before its children.
func (q *queue) nextLine() *line {
	for q.readyApps.Len()+q.lots.Len() == 0 {
		if q.readyChildren.Len() == 0 {
			return nil
		}
		q = q.readyChildren.First()
	}
	if q.lots.Len() == 0 {
		return q.readyApps.First().ready.First()
	}
	woken := q.lots.First().lines.First()
	if q.readyApps.Len() > 0 {
		if l := q.readyApps.First().ready.First(); l.precedesInQueue(woken) {
			return l
		}
	}
	return woken
}

func (l *line) precedesInQueue(other *line) bool {
	if l.app != other.app {
		return l.app.Before(other.app)
	}
	return l.rank.before(&other.rank)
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
