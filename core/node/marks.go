package node

const (
	markWords = 4
	markCount = 64 * markWords
	// minWaste is how many useless visits any search may make before it gets a mark.
	minWaste = 64
)

// marks is a set of the marks of an index. A mark stands for one [Set] or [Probe].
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

// memory is the mark of a search, if it has earned one.
type memory struct {
	mark marks
	// waste counts the visits to nodes that a mark would have spared.
	waste int
}

// markPool hands out marks in turn, and takes the oldest back when none is left.
type markPool struct {
	owners [markCount]*memory
	next   int
}

// reward gives m a mark once it has wasted about as much as taking one back costs.
func (x *Index) reward(m *memory) {
	pool := &x.marks
	owner := pool.owners[pool.next]
	if m.waste < minWaste || m.mark != (marks{}) || owner != nil && m.waste < x.size {
		return
	}
	if owner != nil {
		for _, n := range x.byID {
			if n != nil {
				n.barren.drop(&owner.mark)
				n.allBarren.drop(&owner.mark)
			}
		}
		*owner = memory{}
	}
	m.mark[pool.next/64] = 1 << (pool.next % 64)
	pool.owners[pool.next] = m
	pool.next = (pool.next + 1) % markCount
}
