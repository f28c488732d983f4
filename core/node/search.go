package node

// fewNodes is the size up to which looking at each node of a set beats the tree.
const fewNodes = 24

// First returns the first node that has room for p, is in p's set and in each of
// also, and that accept, unless nil, agrees to. It returns nil if there is none.
func (x *Index) First(p *Probe, also []*Set, accept func(*Node) bool) *Node {
	x.file()
	s := search{probe: p, also: also, accept: accept, hopeless: p.mark}
	smallest := p.Among
	if p.Among != nil {
		s.hopeless.add(&p.Among.mark)
	}
	for _, set := range also {
		s.unwanted.add(&set.mark)
		if smallest == nil || set.size < smallest.size {
			smallest = set
		}
	}
	if smallest != nil && smallest.size <= fewNodes {
		return x.firstOf(smallest, &s)
	}
	found := s.within(x.root)
	x.reward(&p.memory)
	if p.Among != nil {
		x.reward(&p.Among.memory)
	}
	for _, set := range also {
		x.reward(&set.memory)
	}
	return found
}

func (x *Index) firstOf(set *Set, s *search) *Node {
	var first *Node
	for id := range set.IDs {
		if id >= uint(len(x.byID)) {
			break
		}
		if n := x.byID[id]; n != nil && (first == nil || n.before(first)) && s.takes(n) {
			first = n
		}
	}
	return first
}

type search struct {
	probe  *Probe
	also   []*Set
	accept func(*Node) bool
	// hopeless are the marks that rule a node out for the probe, and unwanted
	// those that rule it out for this search alone.
	hopeless, unwanted marks
}

func (s *search) within(t *Node) *Node {
	if t == nil {
		return nil
	}
	if t.allBarren.meets(&s.hopeless) || !s.probe.Size.FitsIn(t.most) {
		t.allBarren.add(&s.probe.mark)
		return nil
	}
	if t.allBarren.meets(&s.unwanted) {
		return nil
	}
	if n := s.within(t.left); n != nil {
		return n
	}
	if s.takes(t) {
		return t
	}
	if n := s.within(t.right); n != nil {
		return n
	}
	// Only add: a mark that the subtree already has may be what an ancestor's rests on.
	known := t.allBarren
	t.summarizeMarks()
	t.allBarren.add(&known)
	return nil
}

func (s *search) takes(n *Node) bool {
	p := s.probe
	if !p.Among.Has(n) {
		p.Among.learn(n)
		n.barren.add(&p.mark)
		return false
	}
	if !p.Size.FitsIn(n.Free) {
		p.learn(n)
		return false
	}
	for _, set := range s.also {
		if !set.Has(n) {
			set.learn(n)
			return false
		}
	}
	return s.accept == nil || s.accept(n)
}

func (m *memory) learn(n *Node) {
	m.waste++
	n.barren.add(&m.mark)
}
