// Package resource holds quantities as dense integer vectors.
//
// A [Names] gives each resource name a position. An [Amount] is what something
// uses or offers, and is zero past its end. A [Limit] bounds an amount, and is
// unlimited past its end. [Named] is the form with names, for the edges.
package resource

import (
	"maps"
	"slices"
)

// The names that every [Names] knows. VCore is in thousandths of a core and Memory in bytes.
const (
	VCore  = "vcore"
	Memory = "memory"
	Pods   = "pods"
)

// Common is how many positions those take.
const Common = 3

const vcoreAt, memoryAt = 0, 1

// Named is a set of quantities by resource name.
type Named map[string]int64

// Names gives resource names their positions in vectors. Positions never change.
type Names struct {
	list  []string
	index map[string]int
}

// NewNames returns Names that start with the common three, which keeps most vectors short.
func NewNames() *Names {
	n := &Names{index: map[string]int{}}
	for _, name := range []string{VCore, Memory, Pods} {
		n.Index(name)
	}
	return n
}

// Index returns the position of a name, and gives it one if it has none.
func (n *Names) Index(name string) int {
	i, ok := n.index[name]
	if !ok {
		i = len(n.list)
		n.index[name] = i
		n.list = append(n.list, name)
	}
	return i
}

// learn gives positions to the new names of q. They are sorted, so that positions do not depend on map order.
func (n *Names) learn(q Named) {
	if n.CountWith(q) > len(n.list) {
		for _, name := range slices.Sorted(maps.Keys(q)) {
			n.Index(name)
		}
	}
}

// List returns the names by position. Later names are only appended, so the
// result stays valid and may be read by another goroutine.
func (n *Names) List() []string { return n.list[:len(n.list):len(n.list)] }

// CountWith returns how many names there would be after adding those of q.
func (n *Names) CountWith(q Named) int {
	count := len(n.list)
	for name := range q {
		if _, ok := n.index[name]; !ok {
			count++
		}
	}
	return count
}
