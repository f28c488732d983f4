package constraint

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/allot-scheduler/allot/core/node"
)

// filter is a test that depends on the node alone, with the set of nodes that pass it.
type filter struct {
	key         string
	selectors   []NodeSelector
	tolerations []Toleration
	taints      taintClass

	// set is nil until someone needs it: most shapes of running pods never do.
	set *node.Set
	// domains counts the values of a label among the set, until the set next changes.
	domains map[string]int
}

// taintClass says which taints a filter minds.
type taintClass uint8

const (
	noTaints taintClass = iota
	hardTaints
	softTaints
)

func (c *Cluster) acquireFilter(selectors []NodeSelector, tolerations []Toleration, taints taintClass) *filter {
	if taints == noTaints {
		tolerations = nil
	}
	key := strconv.Itoa(int(taints))
	if len(selectors) > 0 {
		key += fmt.Sprintf("%q", selectors)
	}
	for _, t := range tolerations {
		key += fmt.Sprintf("%q%q%t%d", t.Key, t.Value, t.AnyValue, t.Effect)
	}
	return c.filters.acquire(key, func() *filter {
		return &filter{key: key, selectors: selectors, tolerations: tolerations, taints: taints}
	})
}

func (c *Cluster) releaseFilter(f *filter) {
	if c.filters.release(f.key) {
		delete(c.live, f)
	}
}

// nodes returns the set of f, which from now on is kept up to date.
func (c *Cluster) nodes(f *filter) *node.Set {
	if f.set == nil {
		f.set = &node.Set{}
		c.hosts.candidates(f, func(h *Host) { f.set.Put(&h.Node, f.matches(h)) })
		c.live[f] = struct{}{}
	}
	return f.set
}

// domainCount returns how many values the nodes of f have for a label that they all carry.
func (c *Cluster) domainCount(f *filter, key string) int {
	count, ok := f.domains[key]
	if !ok {
		values := map[string]struct{}{}
		for id := range c.nodes(f).IDs {
			values[c.hosts.byID[id].Labels[key]] = struct{}{}
		}
		if count = len(values); f.domains == nil {
			f.domains = map[string]int{}
		}
		f.domains[key] = count
	}
	return count
}

func (f *filter) update(h *Host, member bool) {
	if member || f.set.Has(&h.Node) {
		f.domains = nil
	}
	f.set.Put(&h.Node, member)
}

func (f *filter) matches(h *Host) bool { return f.tolerates(h) && matchesAll(f.selectors, h) }

func (f *filter) tolerates(h *Host) bool {
	if f.taints == noTaints {
		return true
	}
	for _, taint := range h.Taints {
		if taint.soft() == (f.taints == softTaints) && !slices.ContainsFunc(f.tolerations, taint.toleratedBy) {
			return false
		}
	}
	return true
}

func (t Taint) soft() bool { return t.Effect == PreferNoSchedule }

func (t Taint) toleratedBy(o Toleration) bool {
	return (o.Key == "" || o.Key == t.Key) &&
		(o.AnyValue || o.Value == t.Value) &&
		(o.Effect == AnyEffect || o.Effect == t.Effect)
}

func matchesAll(selectors []NodeSelector, h *Host) bool {
	for _, s := range selectors {
		if !slices.ContainsFunc(s, h.meets) {
			return false
		}
	}
	return true
}

func (h *Host) meets(term NodeTerm) bool {
	for _, r := range term.Labels {
		if value, present := h.Labels[r.Key]; !r.matches(value, present) {
			return false
		}
	}
	for _, r := range term.Names {
		if !r.matches(h.Name, true) {
			return false
		}
	}
	return true
}
