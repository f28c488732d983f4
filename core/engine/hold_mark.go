package engine

import (
	"maps"
	"slices"
	"time"
)

// lastingHold is the age at which the shim is told of a hold.
const lastingHold = 5 * time.Second

// markHeldHosts tells the shim which nodes have begun or ceased to have a lasting hold.
func (r *review) markHeldHosts() {
	lasting := map[string]bool{}
	for _, h := range r.holders {
		for _, hd := range h.holds {
			if at := hd.since.Add(lastingHold); hd.host != nil && (at <= r.now || r.reviews.heldHosts[hd.host.Name]) {
				lasting[hd.host.Name] = true
			} else if hd.host != nil {
				r.again(at)
			}
		}
	}
	tell := func(these, not map[string]bool, held bool) {
		for _, name := range slices.Sorted(maps.Keys(these)) {
			if !not[name] {
				r.out.HoldNode(name, held)
			}
		}
	}
	tell(r.reviews.heldHosts, lasting, false)
	tell(lasting, r.reviews.heldHosts, true)
	r.reviews.heldHosts = lasting
}
