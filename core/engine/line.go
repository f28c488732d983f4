package engine

import (
	"github.com/allot-scheduler/allot/core/heap"
	"github.com/allot-scheduler/allot/core/resource"
)

// line is asks of one application that differ only in age, or else a gang. It is tried,
// parked and explained as one. It is in one of four places: among its application's
// ready lines, in a lot, with a holder, or, for a gang that cannot be tried yet, nowhere.
type line struct {
	lineKey
	asks heap.Heap[*pod]
	gang *gang

	// rung is set while the line is parked.
	rung   *rung
	holder *holder
	slot   heap.Slot
	inApp  int32
	// rank is that of the first ask.
	rank rank

	// told is what every ask has been told, unless untold is set.
	told   verdict
	untold bool
	survey survey
	// nextHold is the earliest that nodes are sought again for a hold.
	nextHold Time
	// lostSlot says that smaller work with a later turn took the place among the running
	// applications that the line could not use. It holds room when it next gets one.
	lostSlot bool
	// failedPlan is when preemption last found no way, and after how many changes.
	failedPlan struct {
		at      Time
		changes uint64
	}
}

type lineKey struct {
	app      *application
	need     *need
	priority int32
}

// need is what one attempt must find room for: a pod, or all the members of a gang.
// Lines with the same need fit the same nodes.
type need struct {
	size resource.Amount
	// kinds are distinct.
	kinds []*kind
	// gate is set while lines are parked because no node suits them.
	gate *gate
	// signature and users are for the needs of gangs.
	signature string
	users     int
}

func (l *line) Before(other *line) bool { return l.rank.Before(&other.rank) }

func (l *line) Slot() *heap.Slot { return &l.slot }

func lineInApp(l *line) *int32 { return &l.inApp }

// members returns the pods that the next attempt must place.
func (l *line) members() []*pod {
	if l.gang != nil {
		return l.gang.members
	}
	return l.asks.Items()[:1]
}

// isGone reports whether l has ceased to exist.
func (l *line) isGone() bool {
	if l.gang != nil {
		return l.gang.line != l
	}
	return l.asks.Len() == 0
}

// enqueue makes p a pending ask, and withdraw ends that.
func (e *Engine) enqueue(p *pod) {
	e.countPending(p, 1)
	e.route(p)
}

func (e *Engine) withdraw(p *pod) {
	e.unroute(p)
	e.countPending(p, -1)
}

func (e *Engine) countPending(p *pod, n int32) {
	app := p.app
	app.pending.AddTimes(p.kind.size, int64(n))
	app.priorities.add(p.priority, n)
	app.queue.countPending(p.kind.size, int64(n), int(n))
	e.touch(app)
}

// countPending adds n times size, and a number of asks, to q, which may be nil, and its ancestors.
func (q *queue) countPending(size resource.Amount, n int64, asks int) {
	for ; q != nil; q = q.parent {
		q.pending.AddTimes(size, n)
		q.pendingAsks += asks
	}
}

// route sends an ask to where it waits.
func (e *Engine) route(p *pod) {
	group := p.group
	if group != nil {
		group.gang.dormant = false
		e.disturb(group.gang)
	}
	switch {
	case e.benchReason(p).Kind != 0:
		p.benched = true
		e.reviews.benched = append(e.reviews.benched, p)
		if group != nil {
			group.benched++
		}
	case group != nil && group.gathers():
		group.waiting.Push(p)
	default:
		e.join(e.lineFor(p), p)
	}
}

func (e *Engine) unroute(p *pod) {
	group := p.group
	if group != nil {
		e.disturb(group.gang)
	}
	switch l := p.line; {
	case p.benched:
		p.benched = false
		if group != nil {
			group.benched--
		}
	case l == nil:
		group.waiting.Remove(p)
	default:
		if l.holder != nil {
			e.dropHolder(l.holder)
		}
		e.quit(l, p)
	}
}

// rerouting takes the asks among pods from where they wait, lets change alter what
// decides that, and routes them again.
func (e *Engine) rerouting(pods []*pod, change func()) {
	for _, p := range pods {
		if p.host == nil {
			e.unroute(p)
		}
	}
	change()
	for _, p := range pods {
		if p.host == nil {
			e.route(p)
		}
	}
}

// fewLines is the number of lines up to which an application needs no map of them.
const fewLines = 10

// findLine returns the line that asks with a key join, or nil.
func (app *application) findLine(key lineKey) *line {
	if app.byKey != nil {
		return app.byKey[key]
	}
	for _, l := range app.lines {
		if l.lineKey == key && l.holder == nil {
			return l
		}
	}
	return nil
}

func (e *Engine) lineFor(p *pod) *line {
	app, key := p.app, lineKey{p.app, &p.kind.alone, p.priority}
	if l := app.findLine(key); l != nil {
		return l
	}
	added := e.addLine(key)
	if app.byKey != nil {
		app.byKey[key] = added
	} else if len(app.lines) > fewLines {
		app.byKey = map[lineKey]*line{}
		for _, l := range app.lines {
			if l.holder == nil && l.gang == nil {
				app.byKey[l.lineKey] = l
			}
		}
	}
	return added
}

func (e *Engine) addLine(key lineKey) *line {
	l := &line{lineKey: key}
	enlist(&l.app.lines, l, lineInApp)
	for q := l.app.queue; q != nil; q = q.parent {
		q.lineCount++
	}
	return l
}

func (e *Engine) removeLine(l *line) {
	e.shelve(l)
	delist(&l.app.lines, l, lineInApp)
	for q := l.app.queue; q != nil; q = q.parent {
		q.lineCount--
	}
	if l.app.byKey[l.lineKey] == l {
		delete(l.app.byKey, l.lineKey)
	}
}

func (e *Engine) join(l *line, p *pod) {
	p.line, l.untold = l, true
	l.asks.Push(p)
	if l.asks.First() != p {
		return
	}
	l.rank = p.rank()
	if l.holder == nil {
		e.rerankLine(l)
	}
}

func (e *Engine) quit(l *line, p *pod) {
	wasFirst := l.asks.First() == p
	l.asks.Remove(p)
	p.line = nil
	if l.asks.Len() == 0 {
		e.removeLine(l)
	} else if wasFirst {
		l.rank = l.asks.First().rank()
		e.rerankLine(l)
	}
}

// rerankLine puts l where it belongs in its lot or, if it has none, among the ready lines.
func (e *Engine) rerankLine(l *line) {
	switch {
	case l.rung != nil:
		l.rung.move(l.rank)
		e.rerankLot(l.rung.lot)
	case l.need.isShut():
		e.park(l, obstacle{kind: WaitsForNodes}) // Its like have just found no node.
	default:
		e.setReady(l, true)
	}
}

func (e *Engine) setReady(l *line, ready bool) {
	e.readyLines -= l.app.ready.Len()
	l.app.ready.Keep(l, ready)
	e.readyLines += l.app.ready.Len()
	e.touch(l.app)
}

// shelve takes l out of its lot or from among the ready lines.
func (e *Engine) shelve(l *line) {
	if l.rung != nil {
		e.leaveLot(l)
	}
	e.setReady(l, false)
}
