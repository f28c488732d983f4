package engine

import (
	"fmt"
	"slices"

	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/resource"
)

// enforceQuotas evicts from each queue that has been above its maximum for its quota
// preemption delay. Children go first, since that may be all that their parents need.
func (r *review) enforceQuotas() {
	if !r.features.Eviction {
		return
	}
	for _, q := range slices.Backward(r.reviews.capped) {
		r.effort += costOfSite
		if q.excess().IsZero() {
			q.overSince = 0
			continue
		}
		if q.overSince == 0 {
			q.overSince = r.now
		}
		if at := q.overSince.Add(q.properties.QuotaPreemptionDelay); at > r.now {
			r.again(at)
		} else {
			r.shrink(q)
		}
	}
}

// excess returns what the pods that stay use beyond q's maximum. A maximum that comes
// from the live nodes does not count: losing a node should not cost further pods.
func (q *queue) excess() resource.Amount {
	staying := q.allocated()
	staying.Sub(q.departing)
	return q.firm.Excess(staying)
}

// shrink evicts as much of q's excess as the guarantees allow.
func (r *review) shrink(q *queue) {
	candidates := slices.DeleteFunc(slices.Clone(r.victims().all), func(c candidate) bool { return !q.contains(c.app.queue) })
	t := r.try()
	units, _ := r.gather(t, func() bool { return q.excess().IsZero() }, func() unit {
		for len(candidates) > 0 && !candidates[0].isEvictable() {
			candidates = candidates[1:]
		}
		excess := q.excess()
		return r.cheapest(candidates, excess, func(u unit) bool {
			below := u.pods[0].app.queue.lineage[len(q.lineage)-1:]
			return !slices.ContainsFunc(below, func(v *queue) bool { return !v.spares(u.size, excess) })
		})
	})
	t.rollBack()
	if len(units) > 0 {
		r.record(event.Queue, event.Set, event.QueuePreemption, q.path, "", q.excess())
		r.evict(units, Eviction{Cause: ForQuota, Message: fmt.Sprintf("preempted because queue %s is above its maximum", q.path)})
	}
}
