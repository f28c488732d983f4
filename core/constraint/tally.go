package constraint

import (
	"math"
	"slices"
)

// tally counts the pods of a selector in each domain of a topology.
type tally struct {
	selector *Selector
	topology string
	// scope is the nodes that a spread counts. It is nil in a tally for affinity.
	scope *filter
	users int

	// present and held are by domain, and hold no zeros.
	present, held map[string]int32
	// repelling counts the pods, by domain, that keep the selector's pods away.
	repelling map[string]int32
	// levels is, for a spread, how many domains have each count above zero.
	levels map[int32]int32
	// arrivals and departures count changes, those of trials too.
	arrivals, departures uint64
	// repel is the rule that repelling puts on matching pods.
	repel   rule
	lessons []*lesson
}

func (c *Cluster) acquireTally(s *Selector, topology string, scope *filter) *tally {
	i := slices.IndexFunc(s.tallies, func(t *tally) bool { return t.topology == topology && t.scope == scope })
	if i < 0 {
		t := &tally{
			selector: s, topology: topology, scope: scope,
			present: map[string]int32{}, held: map[string]int32{}, repelling: map[string]int32{}, levels: map[int32]int32{},
		}
		t.repel = c.rule(term{tally: t, cause: Repelled}, nil)
		if scope != nil {
			c.nodes(scope)
		}
		for p, n := range s.onHost {
			t.count(p.host, p.as, n)
		}
		i, s.tallies = len(s.tallies), append(s.tallies, t)
	}
	s.tallies[i].users++
	return s.tallies[i]
}

func (c *Cluster) releaseTally(t *tally) {
	if t.users--; t.users == 0 {
		t.selector.tallies = without(t.selector.tallies, t)
	}
	c.releaseSelector(t.selector)
}

func (t *tally) note(delta int32) {
	if delta > 0 {
		t.arrivals++
	} else {
		t.departures++
	}
}

func (t *tally) countRepelling(h *Host, delta int32) {
	if domain, ok := h.Labels[t.topology]; ok {
		t.note(delta)
		adjust(t.repelling, domain, delta)
	}
}

func (t *tally) count(h *Host, as Presence, delta int32) {
	domain, ok := h.Labels[t.topology]
	t.note(delta)
	switch {
	case !ok:
	case t.scope == nil && as == Held:
		adjust(t.held, domain, delta)
	case t.scope == nil:
		adjust(t.present, domain, delta)
	case as == Running && t.scope.set.Has(&h.Node):
		now := adjust(t.present, domain, delta)
		if before := now - delta; before > 0 {
			adjust(t.levels, before, -1)
		}
		if now > 0 {
			adjust(t.levels, now, 1)
		}
	}
}

// emptiest returns the lowest count of a spread among the domains of its scope.
func (c *Cluster) emptiest(t *tally, minDomains int32) int32 {
	if domains := c.domainCount(t.scope, t.topology); len(t.present) < domains || domains < max(1, int(minDomains)) {
		return 0
	}
	lowest := int32(math.MaxInt32)
	for level := range t.levels {
		lowest = min(lowest, level)
	}
	return lowest
}
