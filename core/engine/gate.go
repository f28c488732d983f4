package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/core/heap"
)

// gate is an obstacle that stops all lines of one need alike. While it is closed they
// are not tried. It opens for a change that could help, and the first line to meet the
// obstacle again closes it for all.
type gate struct {
	gateKey
	engine *Engine
	lots   int
	// aside are the lots that were taken out of the order while the gate was closed.
	aside  []*lot
	closed bool
	inList int32
}

type gateKey struct {
	obstacle
	// need is nil if the obstacle is the number of applications.
	need *need
}

// lot is the lines of one queue at one gate. It has one place in the queue's order, so
// waking costs the same for any number of lines. It keeps that place behind a closed gate
// until it is in the way of other work, so that the usual round, in which one pod ends and
// the first in line takes its room, touches no other queue.
type lot struct {
	lotKey
	lines  heap.Heap[*line]
	slot   heap.Slot
	inGate int32
	aside  bool
}

type lotKey struct {
	gate  *gate
	queue *queue
}

// parking is the gates, and the changes since they were last looked at.
type parking struct {
	gates map[gateKey]*gate
	lots  map[lotKey]*lot
	// nodeGates are the gates that are closed for lack of nodes. Accounts list their own.
	nodeGates []*gate
	// closedGates and readyLines tell when there is nothing to try.
	closedGates, readyLines int

	loosened []*account
	freed    []*host
	// domainsChanged says that a node came, went or was relabelled.
	domainsChanged bool
	// stirred says that a holder may be able to go further.
	stirred bool
}

func (o *lot) Before(other *lot) bool { return o.lines.First().Before(other.lines.First()) }

func (o *lot) Slot() *heap.Slot { return &o.slot }

func lotInGate(o *lot) *int32   { return &o.inGate }
func gateInList(g *gate) *int32 { return &g.inList }

// park leaves l at the gate of the obstacle that it has just met, and closes that gate.
func (e *Engine) park(l *line, o obstacle) {
	key := gateKey{o, l.need}
	if o.kind == WaitsForApplicationSlot {
		key.need = nil
	}
	if l.lot == nil || l.lot.gate.gateKey != key {
		e.shelve(l)
		l.lot = e.lotAt(key, l.app.queue)
		e.rerankLine(l)
	}
	e.setClosed(l.lot.gate, true)
}

func (e *Engine) unpark(l *line) {
	e.leaveLot(l)
	e.setReady(l, true)
}

func (e *Engine) unparkAll() {
	e.root.walk(func(q *queue) {
		for _, app := range q.apps {
			for _, l := range app.lines {
				if l.lot != nil {
					e.unpark(l)
				}
			}
		}
	})
}

func (e *Engine) lotAt(key gateKey, q *queue) *lot {
	g := e.gates[key]
	if g == nil {
		g = &gate{gateKey: key, engine: e}
		e.gates[key] = g
	}
	o := e.lots[lotKey{g, q}]
	if o == nil {
		o = &lot{lotKey: lotKey{g, q}}
		e.lots[o.lotKey] = o
		g.lots++
	}
	return o
}

func (e *Engine) leaveLot(l *line) {
	o, g := l.lot, l.lot.gate
	o.lines.Remove(l)
	l.lot, l.appRank = nil, rank{}
	e.rerankLot(o)
	if o.lines.Len() > 0 {
		return
	}
	delete(e.lots, o.lotKey)
	if o.aside {
		delist(&g.aside, o, lotInGate)
	}
	if g.lots--; g.lots == 0 {
		e.setClosed(g, false)
		delete(e.gates, g.gateKey)
	}
}

func (e *Engine) rerankLot(o *lot) {
	if inOrder := !o.aside && o.lines.Len() > 0; inOrder || o.slot.Taken() {
		o.queue.lots.Keep(o, inOrder)
		e.touchQueue(o.queue)
	}
}

// setAside takes a lot out of the order until its gate opens.
func (e *Engine) setAside(o *lot) {
	o.aside = true
	enlist(&o.gate.aside, o, lotInGate)
	e.rerankLot(o)
}

func (e *Engine) hasLineToTry() bool { return e.readyLines > 0 || e.closedGates < len(e.gates) }

func (e *Engine) setClosed(g *gate, closed bool) {
	if g.closed == closed {
		return
	}
	g.closed = closed
	drain(&g.aside, func(o *lot) {
		o.aside = false
		e.rerankLot(o)
	})
	list := &e.nodeGates
	if g.account != nil {
		list = &g.account.gates
	}
	if closed {
		e.closedGates++
		enlist(list, g, gateInList)
	} else {
		e.closedGates--
		delist(list, g, gateInList)
	}
	if g.account != nil {
		return
	}
	if g.need.shut = nil; closed {
		g.need.shut = g
	}
	for _, k := range g.need.kinds {
		k.profile.Watch(g, closed)
	}
}

// Wake opens the gate, because a pod that its constraints care about came or went.
func (g *gate) Wake() { g.engine.setClosed(g, false) }

// loosen notes that accounts have more room.
func (e *Engine) loosen(accounts []*account) {
	for _, a := range accounts {
		if len(a.gates) > 0 && !a.loosened {
			a.loosened = true
			e.loosened = append(e.loosened, a)
		}
	}
}

// free notes that h has more room, or may suit other pods than before.
func (e *Engine) free(h *host) {
	if len(e.nodeGates) > 0 && !h.freed {
		h.freed = true
		e.freed = append(e.freed, h)
	}
}

// stir notes a change that could help a holder.
func (e *Engine) stir() {
	e.stirred = true
	e.changed()
}

// wake opens the gates that the noted changes could help.
func (e *Engine) wake() {
	drain(&e.loosened, func(a *account) {
		a.loosened = false
		e.openIf(a.gates, func(g *gate) bool {
			if g.need == nil {
				return !a.isFull()
			}
			return a.max.Admits(a.used, g.need.size)
		})
	})
	if len(e.freed) > 0 || e.domainsChanged {
		e.openIf(e.nodeGates, func(g *gate) bool { return slices.ContainsFunc(g.need.kinds, e.mayFitNow) })
		drain(&e.freed, func(h *host) { h.freed = false })
		e.domainsChanged = false
	}
}

func (e *Engine) openIf(closed []*gate, helped func(*gate) bool) {
	// Backward, because opening a gate moves the last one into its place.
	for _, g := range slices.Backward(closed) {
		if helped(g) {
			e.setClosed(g, false)
		}
	}
}

// fewFreed is the number of freed nodes up to which trying each beats a search.
const fewFreed = 16

// mayFitNow reports whether the noted changes to nodes could have made a place for k.
func (e *Engine) mayFitNow(k *kind) bool {
	if e.domainsChanged && k.profile.Social() {
		return true
	}
	if len(e.freed) > fewFreed {
		return e.choose(k) != nil
	}
	return slices.ContainsFunc(e.freed, func(h *host) bool { return k.size.FitsIn(h.Free) && k.allows(h) })
}
