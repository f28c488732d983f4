package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/core/heap"
	"github.com/allot-scheduler/allot/core/resource"
	"github.com/allot-scheduler/allot/core/treap"
)

// lot is lines at one gate, in the order of their turns (see rung.go). It has one place in
// its queue's order, so waking costs the same for any number of lines. It keeps that place behind a
// closed gate until it is in the way of other work, so that the usual round, in which one pod
// ends and the first in line takes its room, touches no other queue.
type lot struct {
	lotKey
	top rung
	// next is the line by which a lot that is not wide is ranked. The gate admits none before it.
	next          *line
	appRank, rank rank
	slot          heap.Slot
	inGate        int32
	// aside says that the lot is out of the order until its gate opens.
	searched, aside bool
}

type lotKey struct {
	gate  *gate
	queue *queue
	// wide says that the lines are not the queue's own, but those of the queues below it. Only the
	// room gate and those of queues have such lots, since each must follow every change of rank below it.
	wide bool
}

func (o *lot) Before(other *lot) bool {
	if o.appRank != other.appRank {
		return o.appRank.Before(&other.appRank)
	}
	return o.rank.Before(&other.rank)
}

func (o *lot) Slot() *heap.Slot { return &o.slot }

func lotInGate(o *lot) *int32 { return &o.inGate }

// gate returns the gate at which l is parked, or nil.
func (l *line) gate() *gate {
	if l.rung == nil {
		return nil
	}
	return l.rung.lot.gate
}

// enterLot parks l, to be let through when g admits size.
func (e *Engine) enterLot(l *line, g *gate, size resource.Amount) {
	key := lotKey{gate: g, queue: l.app.queue}
	if a := g.account; g == e.roomGate {
		key.queue, key.wide = e.root, true
	} else if a != nil && a.owner == WaitsForQueueQuota && a.queue != key.queue {
		key.queue, key.wide = a.queue, true
	}
	o := e.lots[key]
	if o == nil {
		o = &lot{lotKey: key}
		o.top.init(o, size)
		e.lots[key] = o
		g.lots++
	}
	outer := o.rungOfApplication(l.app, size)
	l.rung = outer.add(&outer.own, treap.Key{Rank: l.rank}, size)
	l.rung.line, l.rung.size = l, size
	e.rerankLot(o)
}

func (e *Engine) leaveLot(l *line) {
	o, g := l.rung.lot, l.gate()
	l.rung.remove()
	l.rung = nil
	if e.rerankLot(o); !o.top.isEmpty() {
		return
	}
	delete(e.lots, o.lotKey)
	if o.searched {
		delist(&g.searched, o, lotInGate)
	}
	if o.aside {
		g.aside--
	}
	if g.lots--; g.lots == 0 {
		e.removeGate(g)
	} else if g.aside == g.lots {
		e.setClosed(g, true)
	}
}

// rerankLot puts o in or out of its queue's order, as if its gate admitted all its lines.
func (e *Engine) rerankLot(o *lot) {
	q, inOrder := o.queue, !o.aside && !o.top.isEmpty()
	switch {
	case o.wide && inOrder == slices.Contains(q.wideLots, o), !o.wide && !inOrder && !o.slot.Taken():
		return
	case o.wide && inOrder:
		q.wideLots = append(q.wideLots, o)
	case o.wide:
		q.wideLots = without(q.wideLots, o)
	case inOrder:
		o.rankBy(o.top.own.First().Item.own.First().Item.line)
	default:
		q.lots.Remove(o)
	}
	e.touchQueue(q)
}

func (o *lot) rankBy(l *line) {
	o.next, o.appRank, o.rank = l, l.rung.outer.links.Rank, l.rank
	o.queue.lots.Keep(o, true)
}

// firstIn returns the first line of o that its gate admits. If there is none, it sets o aside.
func (e *Engine) firstIn(o *lot) *line {
	g := o.gate
	var l *line
	if !g.closed && g.admits(g.least) {
		l = o.top.firstWithin()
	} else if e.setClosed(g, true); !e.hasLineToTry() {
		return nil // It is in nobody's way.
	}
	if (l == nil || !o.wide && l != o.next) && !o.searched {
		o.searched = true
		enlist(&g.searched, o, lotInGate)
	}
	if l == nil {
		o.aside = true
		e.rerankLot(o)
		if g.aside++; g.aside == g.lots {
			e.setClosed(g, true)
		}
	}
	return l
}

// firstParked returns the first of the queue's own parked lines that its gate admits, or nil if
// it met a lot that has none.
func (e *Engine) firstParked(q *queue) *line {
	for {
		o := q.lots.First()
		l := e.firstIn(o)
		if l == nil || l == o.next {
			return l
		}
		o.rankBy(l)
	}
}
