package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/core/resource"
)

// gate is an obstacle at which lines are parked. While it is closed they are not tried. It
// opens for a change that could help, and then lets through those that it has room for.
//
// An account has a gate for its quota, and one for its number of applications. Lines for which no
// node has room share the room gate. Those that nodes refuse for other reasons have a gate for each need.
type gate struct {
	gateKey
	engine *Engine

	// lots counts the gate's lots, and aside those that are out of the order.
	lots, aside int
	// searched are the lots in which a line has been passed over since the gate last opened.
	searched []*lot
	// least is at most the size of any line here.
	least resource.Amount
	// openings counts the times that there has come to be more room.
	openings uint64
	closed   bool
	inList   int32
}

type gateKey struct {
	obstacle
	// need is set for the gate of a need.
	need *need
}

// parking is the gates, and the changes since they were last looked at.
type parking struct {
	roomGate *gate
	// needGates are the gates of needs that are closed.
	needGates []*gate
	lots      map[lotKey]*lot
	// openGates and readyLines tell when there is nothing to try.
	openGates, readyLines int

	loosened []*account
	freed    []*host
	fresh    freshRoom
	// domainsChanged says that a node came, went or was relabelled.
	domainsChanged bool
	// stirred says that a holder may be able to go further.
	stirred bool
}

func gateInList(g *gate) *int32 { return &g.inList }

// admits reports whether g, if it is open, lets a line of a size through.
func (g *gate) admits(size resource.Amount) bool {
	switch a := g.account; {
	case g.need != nil:
		return true
	case a == nil:
		return g.engine.fresh.takes(size, g.least)
	case g.kind == WaitsForApplicationSlot:
		return !a.isFull()
	default:
		return a.max.Admits(a.used, size)
	}
}

// isShut reports whether a line of need n has found no node, and nothing has changed that could help.
func (n *need) isShut() bool { return n.gate != nil && n.gate.closed }

// findsNoNode reports whether it is known, without a search, that the nodes do not take l.
func (l *line) findsNoNode() bool {
	if g := l.gate(); g != nil && g == g.engine.roomGate {
		return !g.admits(l.rung.size)
	}
	return l.need.isShut()
}

// park leaves l at the gate of the obstacle that it has just met.
func (e *Engine) park(l *line, o obstacle) {
	key, size := gateKey{obstacle: o}, l.need.size
	if o.kind == WaitsForNodes {
		if k := e.withoutRoom(l); k != nil {
			size = k.size
		} else {
			key.need = l.need
		}
	}
	if g := l.gate(); g == nil || g != *e.homeOf(key) || !l.rung.size.Equal(size) {
		e.shelve(l)
		e.enterLot(l, e.gateOf(key, size), size)
	}
	if key.need != nil {
		e.setClosed(l.gate(), true)
	}
}

// withoutRoom returns a kind of l, which has just found no node, that only more room can help, or nil.
func (e *Engine) withoutRoom(l *line) *kind {
	// A need that has a gate keeps it. Else all its lines would go to and fro while nodes that it may not use have room.
	if l.need.gate != nil {
		return nil
	}
	for _, k := range l.need.kinds {
		searched := l.gang == nil && !k.profile.Social()
		if k.requiredNode == "" && (e.roomGate == nil || !e.roomGate.admits(k.size)) && (searched || !e.mayFindRoom(k)) {
			return k
		}
	}
	return nil
}

// homeOf returns where the gate of a key is kept while it has lines.
func (e *Engine) homeOf(key gateKey) **gate {
	switch {
	case key.need != nil:
		return &key.need.gate
	case key.account == nil:
		return &e.roomGate
	case key.kind == WaitsForApplicationSlot:
		return &key.account.slotGate
	default:
		return &key.account.quotaGate
	}
}

// gateOf returns the gate of a key, for a line of a size that it does not admit.
func (e *Engine) gateOf(key gateKey, size resource.Amount) *gate {
	home := e.homeOf(key)
	if *home == nil {
		*home = &gate{gateKey: key, engine: e, least: slices.Clone(size), openings: 1}
		e.openGates++
		e.setClosed(*home, true)
	}
	(*home).least.Lower(size)
	return *home
}

func (e *Engine) removeGate(g *gate) {
	e.setClosed(g, false)
	e.openGates--
	if g == e.roomGate {
		e.fresh.forget()
	}
	*e.homeOf(g.gateKey) = nil
}

func (e *Engine) unpark(l *line) {
	e.leaveLot(l)
	e.setReady(l, true)
}

func (e *Engine) unparkAll() {
	e.root.walk(func(q *queue) {
		for _, app := range q.apps {
			for _, l := range app.lines {
				if l.rung != nil {
					e.unpark(l)
				}
			}
		}
	})
}

func (e *Engine) hasLineToTry() bool { return e.readyLines > 0 || e.openGates > 0 }

// open lets the lines at g be tried again, those that have been passed over too.
func (e *Engine) open(g *gate) {
	g.openings++
	g.aside = 0
	drain(&g.searched, func(o *lot) {
		o.searched, o.aside = false, false
		e.rerankLot(o)
	})
	e.setClosed(g, false)
}

func (e *Engine) setClosed(g *gate, closed bool) {
	if g.closed == closed {
		return
	}
	if g.closed = closed; closed {
		e.openGates--
	} else {
		e.openGates++
	}
	if closed && g == e.roomGate {
		e.fresh.forget()
	}
	if g.need == nil {
		return
	}
	if closed {
		enlist(&e.needGates, g, gateInList)
	} else {
		delist(&e.needGates, g, gateInList)
	}
	for _, k := range g.need.kinds {
		k.profile.Watch(g, closed)
	}
}

// Wake opens the gate, because a pod that its constraints care about came or went.
func (g *gate) Wake() { g.engine.open(g) }
