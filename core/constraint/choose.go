package constraint

import (
	"slices"

	"github.com/allot-scheduler/allot/core/node"
)

// fewAttracting is the number of nodes up to which those that an affinity allows are listed.
const fewAttracting = 128

// Choose returns the node for a pod of profile p, or nil. Probe has the pod's size and
// p's [Profile.Nodes]. The nodes named in avoided will not do.
//
// Preferences are weighed greedily, from the heaviest down: each is kept if some
// node meets it and all those kept before it. That costs a search for each at most.
func (p *Profile) Choose(probe *node.Probe, avoided []string) *Host {
	c := &p.cluster.choice
	*c = choice{
		Cluster: p.cluster, probe: probe, sets: c.sets[:0], listed: c.listed[:0],
		Filter: node.Filter{Unions: c.Unions[:0], Tests: c.Tests[:0]},
	}
	if len(avoided) > 0 {
		c.Tests = append(c.Tests, &avoidance{names: avoided})
	}
	if p.social && !c.require(p) || !c.search() {
		return nil
	}
	if c.hosts.softlyTainted > 0 {
		c.weighNodes(p.rules.untainted)
	}
	for i, wish := range p.rules.preferences {
		if wish.nodes != nil {
			c.weighNodes(wish.nodes)
		} else {
			c.weighRule(&p.wishes[i])
		}
	}
	return c.best
}

// choice turns rules into a filter for the index, in the form that it can best prune by.
type choice struct {
	*Cluster
	probe *node.Probe
	node.Filter
	// best is the first node that passes the filter.
	best *Host
	// sets and listed back the filter's Unions and Only.
	sets   []*node.Set
	listed []*node.Node
}

// require adds the hard rules of p. It reports false if no node can meet them.
func (c *choice) require(p *Profile) bool {
	if p.Nowhere() {
		return false
	}
	if len(p.rules.claims) > 0 {
		c.Tests = append(c.Tests, p.rules.claimTest)
	}
	for r := range p.hardRules {
		if !c.add(r) {
			return false
		}
	}
	return true
}

// add narrows the filter by r. It reports false if it can tell that no node is left.
func (c *choice) add(r *rule) bool {
	r.prepare()
	if zones := c.hosts.zonesOf(r.topology); zones != nil {
		return c.addZones(r, zones)
	}
	t := c.hosts.topology(r.topology)
	r.revise(t)
	c.Tests = append(c.Tests, r)
	if r.cause != NoAffinity || r.slack > 0 || len(r.present)*t.hosts > fewAttracting*len(t.domains) {
		return true
	}
	from := len(c.listed)
	for domain := range r.present {
		for h := range t.domains[domain] {
			c.listed = append(c.listed, &h.Node)
		}
	}
	c.Only = c.listed[from:]
	return len(c.Only) > 0
}

func (c *choice) addZones(r *rule, zones []zone) bool {
	from, narrows := len(c.sets), false
	for i := range zones {
		switch z := &zones[i]; {
		case z.nodes.Len() == 0:
		case r.allows(z.domain, z.labelled):
			c.sets = append(c.sets, &z.nodes)
		default:
			narrows = true
		}
	}
	if narrows {
		c.Unions = append(c.Unions, c.sets[from:])
	}
	return len(c.sets) > from
}

func (c *choice) weighNodes(f *filter) {
	kept, set := c.Filter, c.nodes(f)
	c.sets = append(c.sets, set)
	c.Unions = append(c.Unions, c.sets[len(c.sets)-1:])
	if !set.Has(&c.best.Node) && !c.search() {
		c.Filter = kept
	}
}

func (c *choice) weighRule(r *rule) {
	if kept := c.Filter; !c.add(r) || !r.allowsHost(c.best) && !c.search() {
		c.Filter = kept
	}
}

func (c *choice) search() bool {
	n := c.index.First(c.probe, c.Filter)
	if n != nil {
		c.best = c.host(n)
	}
	return n != nil
}

// avoidance keeps a pod off the nodes of some names.
type avoidance struct {
	names  []string
	memory node.Memory
}

func (a *avoidance) Passes(n *node.Node) bool { return !slices.Contains(a.names, n.Name) }

func (a *avoidance) Memory() *node.Memory { return &a.memory }
