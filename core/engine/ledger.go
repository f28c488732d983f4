package engine

import (
	"github.com/allot-scheduler/allot/core/constraint"
	"github.com/allot-scheduler/allot/core/resource"
)

// role is the way in which a pod takes up room.
type role uint8

const (
	running role = iota
	// leaving is shutting down. Preemption counts on its room.
	leaving
	// overdue should have left, and is planned around.
	overdue
	// held is room kept for a pod.
	held
	// rehearsed is held, but constraints take it for running. It occurs only in
	// trials, to site the holds of a gang as its pods will stand.
	rehearsed
)

func (r role) presence() constraint.Presence {
	switch r {
	case running, rehearsed:
		return constraint.Running
	case held:
		return constraint.Held
	default:
		return constraint.Leaving
	}
}

// usage is what an application, or everything under an account, takes up.
type usage struct {
	// used is all of it. The others are parts of that; departing includes overdue.
	used, held, departing, overdue resource.Amount
}

func (u *usage) add(size resource.Amount, as role, n int64) {
	u.used.AddTimes(size, n)
	switch as {
	case running:
	case held, rehearsed:
		u.held.AddTimes(size, n)
	case overdue:
		u.overdue.AddTimes(size, n)
		fallthrough
	case leaving:
		u.departing.AddTimes(size, n)
	}
}

func (u *usage) merge(v *usage, n int64) {
	u.used.AddTimes(v.used, n)
	u.held.AddTimes(v.held, n)
	u.departing.AddTimes(v.departing, n)
	u.overdue.AddTimes(v.overdue, n)
}

// allocated returns what pods use, which leaves out holds.
func (u *usage) allocated() resource.Amount {
	var a resource.Amount
	a.Set(u.used)
	a.Sub(u.held)
	return a
}

// staying returns what the pods that are not leaving use of resource i.
func (u *usage) staying(i int) int64 { return u.used.At(i) - u.held.At(i) - u.departing.At(i) }

// book adds n pods of kind k to every total. App is nil for a foreign pod, and h for a
// hold on quota alone. It wakes nothing and reorders nothing, so a trial may call it.
func (e *Engine) book(app *application, k *kind, h *host, as role, n int64) {
	if app != nil {
		app.add(k.size, as, n)
		for _, a := range app.accounts {
			a.add(k.size, as, n)
		}
	}
	if h == nil {
		return
	}
	h.book(k, app == nil, as, n)
	if n > 0 && !k.profile.Social() {
		e.index.Shrank(&h.Node)
	} else {
		e.index.Changed(&h.Node)
	}
	k.profile.Count(&h.Host, as.presence(), int32(n))
}

func (h *host) book(k *kind, foreign bool, as role, n int64) {
	h.Free.AddTimes(k.size, -n)
	if as == held || as == rehearsed {
		h.held.AddTimes(k.size, n)
		return
	}
	if foreign {
		h.occupied.AddTimes(k.size, n)
	}
	if as == leaving {
		h.leaving.AddTimes(k.size, n)
	} else if foreign || k.requiredNode != "" {
		h.lasting.AddTimes(k.size, n)
	}
}

// released follows the unbooking of a pod or hold, outside a trial. It wakes what could use the room.
func (e *Engine) released(app *application, k *kind, h *host) {
	if app != nil {
		e.loosen(app.accounts)
		e.touch(app)
	}
	if h != nil {
		e.free(h)
		k.profile.Departed()
	}
	e.stir()
}
