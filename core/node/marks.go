package node

import "github.com/allot-scheduler/allot/core/treap"

const (
	markWords = 4
	markCount = 64 * markWords
	// minWaste is how many useless visits any search may make before it gets a mark.
	minWaste = 64
)

// marks is a set of the marks of an index. A mark stands for one [Memory].
// Marks only ever spare work: they never change what a search finds.
type marks [markWords]uint64

func (m *marks) add(o *marks) {
	for i := range m {
		m[i] |= o[i]
	}
}

func (m *marks) keep(o *marks) {
	for i := range m {
		m[i] &= o[i]
	}
}

func (m *marks) drop(o *marks) {
	for i := range m {
		m[i] &^= o[i]
	}
}

func (m *marks) meets(o *marks) bool {
	return m[0]&o[0]|m[1]&o[1]|m[2]&o[2]|m[3]&o[3] != 0
}

// Memory is what an index has learnt of one set, probe or test. The zero Memory is nothing.
type Memory struct {
	mark marks
	// waste counts the visits to nodes that a mark would have spared.
	waste int32
	// slot is the place of the mark in the pool, plus one.
	slot int32
}

// learn notes that n fails what m is about.
func (m *Memory) learn(n *Node) {
	m.waste++
	n.barren.add(&m.mark)
}

// markPool hands out marks in turn, and takes the oldest back when none is left.
type markPool struct {
	owners [markCount]*Memory
	next   int
}

// Forget discards what x has learnt into m.
func (x *Index) Forget(m *Memory) {
	if m.slot != 0 {
		// The nodes are wiped when the mark is next given out.
		x.marks.owners[m.slot-1] = &Memory{mark: m.mark}
	}
	*m = Memory{}
}

// reward gives m a mark once it has wasted about as much as taking one back costs.
func (x *Index) reward(m *Memory) {
	if m.waste < minWaste || m.slot != 0 {
		return
	}
	pool := &x.marks
	if owner := pool.owners[pool.next]; owner != nil {
		if int(m.waste) < x.size {
			return
		}
		wipe(x.tree.Root, &owner.mark, &marks{})
		*owner = Memory{}
	}
	m.mark[pool.next/64], m.slot = 1<<(pool.next%64), int32(pool.next+1)
	pool.owners[pool.next] = m
	pool.next = (pool.next + 1) % markCount
}

// wipe takes a mark off a subtree. The marks above are passed down, since some may have rested on that one.
func wipe(b *treap.Branch[*Node], mark, above *marks) {
	if b == nil {
		return
	}
	n := b.Item
	n.allBarren.add(above)
	n.allBarren.drop(mark)
	n.barren.drop(mark)
	wipe(b.Left, mark, &n.allBarren)
	wipe(b.Right, mark, &n.allBarren)
}
