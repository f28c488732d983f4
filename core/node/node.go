// Package node finds the first node, in the order of a sort policy, that has room
// for an ask.
//
// The [Index] is a search tree in that order. Each subtree knows the most room that
// any of its nodes has, so a search skips whole ranges that are too full. That is not
// enough when the nodes with room are the wrong ones, or have it in different
// resources. A search that keeps wading through such nodes is given a mark (see
// marks.go), with which the tree remembers where there is nothing for it.
package node

import (
	"github.com/bits-and-blooms/bitset"

	"github.com/allot-scheduler/allot/core/resource"
)

// Node is a machine as the index sees it. After changing its amounts, or its
// membership of a [Set], call [Index.Shrank] or [Index.Changed].
type Node struct {
	branch
	// Free is negative in a resource of which more is promised than there is.
	Free     resource.Amount
	Capacity resource.Amount
	Name     string
	// ID is small, and unique among the nodes that exist.
	ID uint
}

// Set is a set of nodes, such as those that a selector matches.
type Set struct {
	members bitset.BitSet
	size    int
	memory  Memory
}

// Has reports whether n is in s. A nil Set has every node.
func (s *Set) Has(n *Node) bool { return s == nil || s.members.Test(n.ID) }

// Put adds or removes n.
func (s *Set) Put(n *Node, member bool) {
	if s.Has(n) == member {
		return
	}
	s.members.SetTo(n.ID, member)
	if member {
		s.size++
	} else {
		s.size--
	}
}

// Len returns the number of members.
func (s *Set) Len() int { return s.size }

// IDs yields the IDs of the members, lowest first.
func (s *Set) IDs(yield func(uint) bool) { s.members.EachSet()(yield) }

// Probe is a search that is made again and again: for Size, among the nodes of a Set.
type Probe struct {
	Size   resource.Amount
	Among  *Set
	memory Memory
}
