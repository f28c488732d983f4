package constraint

import "slices"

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
}

func (c *Cluster) acquireTally(s *Selector, topology string, scope *filter) *tally {
	i := slices.IndexFunc(s.tallies, func(t *tally) bool { return t.topology == topology && t.scope == scope })
	if i < 0 {
		t := &tally{
			selector: s, topology: topology, scope: scope,
			present: map[string]int32{}, held: map[string]int32{}, repelling: map[string]int32{}, levels: map[int32]int32{},
		}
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

func (t *tally) count(h *Host, as Presence, delta int32) {
	domain, ok := h.Labels[t.topology]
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

// attracts reports whether a matching pod runs in the domain of h.
func (t *tally) attracts(h *Host) bool {
	domain, ok := h.Labels[t.topology]
	return ok && t.present[domain] > 0
}

// crowds reports whether a matching pod runs in the domain of h, or has room held there.
func (t *tally) crowds(h *Host) bool {
	domain, ok := h.Labels[t.topology]
	return ok && (t.present[domain] > 0 || t.held[domain] > 0)
}

// repels reports whether a pod in the domain of h keeps matching pods away.
func (t *tally) repels(h *Host) bool {
	if len(t.repelling) == 0 {
		return false
	}
	domain, ok := h.Labels[t.topology]
	return ok && t.repelling[domain] > 0
}

// spread is a compiled [Spread].
type spread struct {
	*tally
	maxSkew, minDomains int32
}

// evens reports whether h stays within the skew when it gains own matching pods.
func (c *Cluster) evens(s spread, h *Host, own int32) bool {
	domain, ok := h.Labels[s.topology]
	if !ok {
		return false
	}
	// The emptiest domain must have at least this many.
	floor := s.present[domain] + own - s.maxSkew
	if floor <= 0 {
		return true
	}
	if domains := c.domainCount(s.scope, s.topology); len(s.present) < domains || domains < max(1, int(s.minDomains)) {
		return false
	}
	for level := range s.levels {
		if level < floor {
			return false
		}
	}
	return true
}
