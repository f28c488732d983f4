package engine

import "time"

// A holder that waits for a queue's quota is charged to that queue and those below it, and to
// nothing else. The pods that it waits for free as much of the accounts above as of that
// queue, so a charge there would count the same room twice and shut other queues out.

// quotaPatience is how long such a holder may at first gain nothing before it yields. It is
// longer than firstPatience, because yielding gives up all that was gathered.
const quotaPatience = 15 * time.Minute

// yielding is how often the holders of an application have given up, and until
// when it may hold no more.
type yielding struct {
	times int
	until Time
}

// keptQueues returns the queues that a hold with upTo is charged to.
func (hd *hold) keptQueues() []*queue {
	return hd.holder.app.queue.lineage[len(hd.upTo.lineage)-1:]
}

// charges reports whether hd counts in a, which is an account of its application.
func (hd *hold) charges(a *account) bool {
	return hd.upTo == nil || a.owner == WaitsForQueueQuota && hd.upTo.contains(a.queue)
}

// bookHeld is [Engine.book] for a hold.
func (e *Engine) bookHeld(hd *hold, n int64) {
	if hd.upTo == nil {
		e.book(hd.holder.app, hd.kind, hd.host, held, n)
		return
	}
	for _, q := range hd.keptQueues() {
		q.add(hd.kind.size, held, n)
	}
}

// keepQuota makes the holds of h keep the quota of q, and no node.
func (e *Engine) keepQuota(h *holder, q *queue) {
	for _, hd := range h.holds {
		if hd.upTo == nil || !hd.charges(&q.account) {
			e.unbookHold(hd)
			hd.upTo = q
			e.bookHold(hd, nil)
		}
	}
}

// tendQuota looks after a holder that the limit of a keeps from running.
func (r *review) tendQuota(h *holder, a *account) {
	switch {
	case h.claim() != overtaken:
	case a.owner != WaitsForQueueQuota || r.yields(h, a):
		r.dismiss(h)
		return
	default:
		r.keepQuota(h, a.queue)
	}
	r.gathering[a] = true
}

// yields makes h yield if it has long come no closer to the quota of a, and reports whether it did.
func (r *review) yields(h *holder, a *account) bool {
	gap := a.max.Share(a.max.Shortfall(r.usedAbove(h, a, now), h.line.need.size))
	st := &h.stall
	if st.quota != a || gap < st.closest {
		*st = stall{quota: a, closest: gap, deadline: r.now.Add(quotaPatience << h.app.yielded.times)}
	}
	if r.now < st.deadline {
		r.again(st.deadline)
		return false
	}
	r.yield(h)
	return true
}

// yield is for a holder that is about to give up. What it waits for may never end, or only once
// other asks have run, as a driver's executors must. Its application lets those pass for as
// long as it waited, and is twice as patient next time.
func (e *Engine) yield(h *holder) {
	times := h.app.yielded.times
	h.app.yielded = yielding{times: min(times+1, maxMoves), until: e.now.Add(quotaPatience << times)}
}
