package node

import (
	"slices"

	"github.com/allot-scheduler/allot/core/treap"
)

// fewNodes is the size up to which looking at each node of a set beats the tree.
const fewNodes = 24

// Filter narrows one search beyond its probe. The zero Filter does not.
type Filter struct {
	// Unions each have a set that the node must be in.
	Unions [][]*Set
	Tests  []Test
	// Only, unless nil, has every node that could pass.
	Only []*Node
}

// Test is a condition on nodes.
type Test interface {
	Passes(*Node) bool
	// Memory is where the index remembers the nodes that failed. Before one of them
	// passes again, the caller must call [Index.Changed] for it, or [Index.Forget].
	Memory() *Memory
}

// First returns the first node that has room for p, is in p's set and passes f, or nil.
func (x *Index) First(p *Probe, f Filter) *Node {
	x.file()
	s := search{probe: p, paired: p.Size.Paired(), Filter: f, hopeless: p.memory.mark}
	if f.Only != nil {
		return s.firstOf(x, slices.Values(f.Only))
	}
	if few := s.fewestSets(); few != nil {
		return s.firstOf(x, x.members(few))
	}
	if p.Among != nil {
		s.hopeless.add(&p.Among.memory.mark)
	}
	for _, t := range f.Tests {
		s.unwanted.add(&t.Memory().mark)
	}
	found := s.within(x.tree.Root)
	if s.wasted {
		s.eachMemory(x.reward)
	}
	return found
}

type search struct {
	probe  *Probe
	paired int64
	Filter
	// hopeless are the marks that rule a node out for the probe, and unwanted
	// those that rule it out for the tests.
	hopeless, unwanted marks
	wasted             bool
}

// fewestSets returns sets with few nodes, of which the one sought is in one, or nil.
func (s *search) fewestSets() []*Set {
	if among := s.probe.Among; among != nil && among.size <= fewNodes {
		return []*Set{among}
	}
	for _, union := range s.Unions {
		size := 0
		for _, set := range union {
			size += set.size
		}
		if size <= fewNodes {
			return union
		}
	}
	return nil
}

func (x *Index) members(sets []*Set) func(func(*Node) bool) {
	return func(yield func(*Node) bool) {
		for _, set := range sets {
			for id := range set.IDs {
				if id < uint(len(x.byID)) && x.byID[id] != nil && !yield(x.byID[id]) {
					return
				}
			}
		}
	}
}

func (s *search) firstOf(x *Index, nodes func(func(*Node) bool)) *Node {
	var first *Node
	for n := range nodes {
		if x.Has(n) && (first == nil || n.links.Before(&first.links.Key)) && s.takes(n) {
			first = n
		}
	}
	return first
}

func (s *search) within(b *treap.Branch[*Node]) *Node {
	if b == nil {
		return nil
	}
	t := b.Item
	if t.allBarren.meets(&s.hopeless) || s.paired > t.mostPaired || !s.probe.Size.FitsIn(t.most) {
		t.allBarren.add(&s.probe.memory.mark)
		return nil
	}
	if t.allBarren.meets(&s.unwanted) || slices.ContainsFunc(s.Unions, t.isOutside) {
		return nil
	}
	if n := s.within(b.Left); n != nil {
		return n
	}
	if s.takes(t) {
		return t
	}
	s.wasted = true
	if n := s.within(b.Right); n != nil {
		return n
	}
	t.tighten()
	return nil
}

// isOutside reports whether the subtree of n is known to have no node of any set in union.
func (n *Node) isOutside(union []*Set) bool {
	for _, set := range union {
		if !n.allBarren.meets(&set.memory.mark) {
			return false
		}
	}
	return true
}

func (s *search) takes(n *Node) bool {
	p := s.probe
	if !p.Among.Has(n) {
		p.Among.memory.learn(n)
		n.barren.add(&p.memory.mark)
		return false
	}
	for _, union := range s.Unions {
		if !slices.ContainsFunc(union, func(set *Set) bool { return set.Has(n) }) {
			for _, set := range union {
				set.memory.learn(n)
			}
			return false
		}
	}
	if !p.Size.FitsIn(n.Free) {
		p.memory.learn(n)
		return false
	}
	for _, t := range s.Tests {
		if !t.Passes(n) {
			t.Memory().learn(n)
			return false
		}
	}
	return true
}

func (s *search) eachMemory(visit func(*Memory)) {
	visit(&s.probe.memory)
	if s.probe.Among != nil {
		visit(&s.probe.Among.memory)
	}
	for _, union := range s.Unions {
		for _, set := range union {
			visit(&set.memory)
		}
	}
	for _, t := range s.Tests {
		visit(t.Memory())
	}
}
