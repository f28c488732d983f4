package constraint

import "github.com/allot-scheduler/allot/core/node"

// Choose returns the node for a pod of profile p, or nil. Probe has the pod's size and
// p's [Profile.Nodes]; allow, unless nil, is a further hard test.
//
// Preferences are weighed greedily, from the heaviest down: each is kept if some
// node meets it and all those kept before it. That costs a search for each at most.
func (p *Profile) Choose(index *node.Index, probe *node.Probe, allow func(*Host) bool) *Host {
	c := choice{Profile: p, index: index, probe: probe, allow: allow}
	if p.Nowhere() || !c.search() {
		return nil
	}
	if p.cluster.hosts.softlyTainted > 0 {
		c.weigh(preference{nodes: p.rules.untainted})
	}
	for _, wish := range p.rules.preferences {
		c.weigh(wish)
	}
	return c.best
}

type choice struct {
	*Profile
	index *node.Index
	probe *node.Probe
	allow func(*Host) bool

	// The preferences kept so far, and the first node that meets them.
	sets  []*node.Set
	tests []func(*Profile, *Host) bool
	best  *Host
}

func (c *choice) weigh(wish preference) {
	sets, tests := c.sets, c.tests
	var met bool
	if wish.nodes != nil {
		set := c.cluster.nodes(wish.nodes)
		c.sets, met = append(sets, set), set.Has(&c.best.Node)
	} else {
		c.tests, met = append(tests, wish.test), wish.test(c.Profile, c.best)
	}
	if !met && !c.search() {
		c.sets, c.tests = sets, tests
	}
}

func (c *choice) search() bool {
	var accept func(*node.Node) bool
	if c.social || c.allow != nil || len(c.tests) > 0 {
		accept = c.accepts
	}
	n := c.index.First(c.probe, c.sets, accept)
	if n != nil {
		c.best = c.cluster.Host(n)
	}
	return n != nil
}

func (c *choice) accepts(n *node.Node) bool {
	h := c.cluster.Host(n)
	for _, test := range c.tests {
		if !test(c.Profile, h) {
			return false
		}
	}
	return (c.allow == nil || c.allow(h)) && c.checkNeighbours(h) == Met
}
