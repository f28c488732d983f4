package engine

import (
	"maps"
	"slices"
)

// coverShare caps holds that are gathering room: beyond the first holder, one node in this many.
const coverShare = 10

// cover is the nodes that overtaken holders, taken in order, keep room on. The first such holder is free.
type cover struct {
	begun bool
	hosts map[*host]bool
	limit int
}

func (e *Engine) newCover() *cover {
	return &cover{hosts: map[*host]bool{}, limit: (e.index.Len() + coverShare - 1) / coverShare}
}

// add counts the hosts of one more holder, unless that would pass the limit.
func (c *cover) add(hosts []*host) bool {
	added := map[*host]bool{}
	for _, h := range hosts {
		if h != nil && !c.hosts[h] {
			added[h] = true
		}
	}
	if !c.begun {
		c.begun = len(added) > 0
		return true
	}
	if len(c.hosts)+len(added) > c.limit {
		return false
	}
	maps.Copy(c.hosts, added)
	return true
}

func (h *holder) hosts() []*host {
	hosts := make([]*host, len(h.holds))
	for i, hd := range h.holds {
		hosts[i] = hd.host
	}
	return hosts
}

// mayCover reports whether the cap leaves room for a new holder, after those that outrank it.
func (r *review) mayCover(candidate *holder, hosts []*host) bool {
	c := r.newCover()
	for _, h := range r.holders {
		if h.claim() == overtaken && h.outranks(candidate) {
			c.add(h.hosts())
		}
	}
	return c.add(hosts)
}

// trimHolders dismisses the overtaken holders that the cap has no room for.
func (r *review) trimHolders() {
	c := r.newCover()
	r.lastAllowed = nil
	for _, h := range slices.Clone(r.holders) {
		r.effort += costOfSite
		switch {
		case h.claim() != overtaken:
		case !c.add(h.hosts()):
			r.dismiss(h)
		case r.lastAllowed == nil && c.begun && len(c.hosts) == c.limit:
			r.lastAllowed = h
		}
	}
}
