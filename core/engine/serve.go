package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/core/node"
)

// serveHolders gives each holder, highest first, what has come free. It reports whether it had to look.
func (e *Engine) serveHolders() bool {
	stirred := e.stirred && len(e.holders) > 0
	if e.stirred = false; !stirred {
		return false
	}
	for _, h := range slices.Clone(e.holders) {
		if h.claim() == startedGang {
			e.relocate(h)
			e.admitMembers(h.line.gang)
		} else {
			e.serve(h)
		}
		if !e.hasCredit() {
			e.stirred = true
			break
		}
	}
	return true
}

func (e *Engine) serve(h *holder) {
	l := h.line
	if e.limitFor(h, l.need.size, now).kind != 0 {
		return
	}
	if e.relocate(h); !h.hasRoom(now) {
		return
	}
	hosts, ok := e.wouldFit(l)
	if !ok {
		return
	}
	h.app.yielded = yielding{}
	if l.gang != nil {
		e.startGang(l.gang, hosts)
	} else {
		e.placeAlone(l.asks.First(), hosts[0])
	}
}

// relocate moves the holds of h that still lack room to nodes that have it.
func (e *Engine) relocate(h *holder) {
	lacking := func(hd *hold) bool { return !hd.hasRoom(now) }
	if !slices.ContainsFunc(h.holds, func(hd *hold) bool { return lacking(hd) && e.mayFindRoom(hd.kind) }) {
		return
	}
	e.resite(h, lacking, func(hd *hold) *host {
		if to := e.choose(hd.kind); to != nil {
			return to
		}
		return hd.host
	})
}

// mayFindRoom is a quick test that passes whenever [Engine.choose] would find a node
// once the holds of the asker were out of the way.
func (e *Engine) mayFindRoom(k *kind) bool {
	if k.requiredNode != "" {
		return e.choose(k) != nil
	}
	return e.index.First(k.search(), node.Filter{}) != nil
}

// resite moves each hold of h that is wanted to where find says. Find sees the other
// holds of h as running pods, so that a gang's own constraints are met among them.
func (e *Engine) resite(h *holder, wanted func(*hold) bool, find func(*hold) *host) {
	t := e.try()
	t.liftHolds(h.holds...)
	for _, hd := range h.holds {
		t.add(h.app, hd.kind, hd.host, rehearsed)
	}
	hosts := make([]*host, len(h.holds))
	for i, hd := range h.holds {
		if hosts[i] = hd.host; wanted(hd) {
			t.do(step{app: h.app, kind: hd.kind, host: hd.host, as: rehearsed, n: -1})
			hosts[i] = find(hd)
			t.add(h.app, hd.kind, hosts[i], rehearsed)
		}
	}
	t.rollBack()
	for i, hd := range h.holds {
		e.moveHold(hd, hosts[i])
	}
}
