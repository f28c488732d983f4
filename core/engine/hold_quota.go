package engine

import "slices"

// A holder that waits for the quota of a queue, or of a user or group in one, is charged to that
// account and to its like in the queues below, and to nothing else.
// The pods that it waits for free as much of the accounts above as of that
// one, so a charge there would count the same room twice and shut others out.

// charges reports whether hd counts in a, which is an account of its application.
func (hd *hold) charges(a *account) bool {
	return hd.upTo == nil || slices.ContainsFunc(hd.upTo, func(top *account) bool { return a.owner == top.owner && top.queue.contains(a.queue) })
}

// bookHeld is [Engine.book] for a hold.
func (e *Engine) bookHeld(hd *hold, n int64) {
	if hd.upTo == nil {
		e.book(hd.holder.app, hd.kind, hd.host, held, n)
		return
	}
	for _, a := range hd.holder.app.accounts {
		if hd.charges(a) {
			a.add(hd.kind.size, held, n)
		}
	}
}

// keepQuota makes the holds of h keep the quota of a, and no node. They keep what they have gathered under
// other limits, or two limits would each fill up while the holder waits for the other.
func (e *Engine) keepQuota(h *holder, a *account) {
	for _, hd := range h.holds {
		if hd.upTo == nil || !hd.charges(a) {
			e.unbookHold(hd)
			hd.upTo = append(hd.upTo, a)
			e.bookHold(hd, nil)
		}
	}
}

// dismissKeepers dismisses the holders of app that keep quota alone, ahead of a change of its accounts.
func (e *Engine) dismissKeepers(app *application) {
	for _, l := range slices.Clone(app.lines) {
		if h := l.holder; h != nil && slices.ContainsFunc(h.holds, func(hd *hold) bool { return hd.upTo != nil }) {
			e.dismiss(h)
		}
	}
}

// tendQuota looks after a holder that the limit of a keeps from running.
func (r *review) tendQuota(h *holder, a *account) {
	switch {
	case h.claim() != overtaken:
	case r.yields(h, a):
		r.dismiss(h)
		return
	default:
		r.keepQuota(h, a)
	}
	r.gathering[a] = true
}

// yields makes h yield if it has long come no closer to the quota of a, and reports whether it did.
func (r *review) yields(h *holder, a *account) bool {
	gap := a.max.Share(a.max.Shortfall(r.usedAbove(h, a, now), h.line.need.size))
	st := &h.stall
	if st.quota != a || gap < st.closest {
		*st = stall{quota: a, closest: gap, deadline: r.now.Add(yieldAfter << h.app.yielded.times)}
	}
	if r.now < st.deadline {
		r.again(st.deadline)
		return false
	}
	r.yield(h)
	return true
}
