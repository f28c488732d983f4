package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/core/resource"
)

// loosen notes that accounts have more room.
func (e *Engine) loosen(accounts []*account) {
	for _, a := range accounts {
		if (a.quotaGate != nil || a.slotGate != nil) && !a.loosened {
			a.loosened = true
			e.loosened = append(e.loosened, a)
		}
	}
}

// free notes that h has more room, or may suit other pods than before.
func (e *Engine) free(h *host) {
	if e.roomGate != nil {
		e.fresh.add(h)
	}
	if len(e.needGates) > 0 && !h.freed {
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
		for _, g := range [...]*gate{a.quotaGate, a.slotGate} {
			if g != nil && g.admits(g.least) {
				e.open(g)
			}
		}
	})
	if e.fresh.grew {
		e.fresh.grew = false
		e.open(e.roomGate)
	}
	if len(e.freed) > 0 || e.domainsChanged {
		// Backward, because opening a gate moves the last one into its place.
		for _, g := range slices.Backward(e.needGates) {
			if slices.ContainsFunc(g.need.kinds, e.mayFitNow) {
				e.open(g)
			}
		}
		drain(&e.freed, func(h *host) { h.freed = false })
		e.domainsChanged = false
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

// freshRoom is the nodes that have changed since the room gate was last closed. No other
// node has room for a line at that gate.
type freshRoom struct {
	hosts []*host
	// last is the place in hosts of the latest to have had room, which is the likeliest to have more.
	last int
	// tooLarge are sizes for which none has had room since any gained some.
	tooLarge []resource.Amount
	// grew says that the gate has yet to be opened.
	grew bool
}

const maxTooLarge = 32

func (f *freshRoom) add(h *host) {
	f.grew, f.tooLarge = true, f.tooLarge[:0]
	if !h.fresh {
		h.fresh, f.hosts = true, append(f.hosts, h)
	}
}

func (f *freshRoom) forget() {
	drain(&f.hosts, func(h *host) { h.fresh = false })
	f.last, f.grew = 0, false
}

// takes reports whether any of the nodes has room for a size. If none has, it drops those that
// lack room for the least size too. It must not be called in a trial.
func (f *freshRoom) takes(size, least resource.Amount) bool {
	if len(f.hosts) == 0 || slices.ContainsFunc(f.tooLarge, func(large resource.Amount) bool { return large.FitsIn(size) }) {
		return false
	}
	for range f.hosts {
		if h := f.hosts[f.last]; size.FitsIn(h.Free) && h.present && !h.cordoned {
			return true
		}
		if f.last++; f.last == len(f.hosts) {
			f.last = 0
		}
	}
	f.last, f.hosts = 0, slices.DeleteFunc(f.hosts, func(h *host) bool {
		h.fresh = least.FitsIn(h.Free)
		return !h.fresh
	})
	if f.tooLarge = slices.DeleteFunc(f.tooLarge, size.FitsIn); len(f.tooLarge) < maxTooLarge {
		f.tooLarge = append(f.tooLarge, slices.Clone(size))
	}
	return false
}
