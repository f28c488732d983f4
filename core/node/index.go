package node

import (
	"slices"

	"github.com/allot-scheduler/allot/core/policy"
	"github.com/allot-scheduler/allot/core/treap"
)

// Index keeps the nodes that take work in order: by score, then by name.
//
// Changes are filed lazily, at the next search, so that a node may be changed many
// times, or changed and changed back by a trial, for the price of once.
type Index struct {
	tree    treap.Tree[*Node]
	byID    []*Node
	size    int
	stale   []*Node
	sort    policy.NodeSort
	weights []float64
	marks   markPool
}

// NewIndex returns an empty index. See [Index.SortBy] for the arguments.
func NewIndex(sort policy.NodeSort, weights []float64) *Index {
	return &Index{sort: sort, weights: weights}
}

// SortBy changes the order. Weights says, by position, how much each resource
// counts toward a node's use.
func (x *Index) SortBy(sort policy.NodeSort, weights []float64) {
	if sort == x.sort && slices.Equal(weights, x.weights) {
		return
	}
	x.sort, x.weights = sort, weights
	for _, n := range x.byID {
		if n != nil {
			x.Shrank(n)
		}
	}
}

// Len returns the number of nodes in the index.
func (x *Index) Len() int { return x.size }

// Has reports whether n is in the index.
func (x *Index) Has(n *Node) bool { return n.ID < uint(len(x.byID)) && x.byID[n.ID] == n }

// Keep adds or removes n, so that it is in the index if and only if wanted.
func (x *Index) Keep(n *Node, wanted bool) {
	switch {
	case wanted == x.Has(n):
	case wanted:
		for uint(len(x.byID)) <= n.ID {
			x.byID = append(x.byID, nil)
		}
		x.byID[n.ID] = n
		x.size++
		n.links.Key, n.links.Item, n.barren = keyOf(n.Name), n, marks{}
		n.most, n.Free = n.storage[0][:0], append(n.storage[1][:0], n.Free...)
		x.insert(n)
	default:
		x.byID[n.ID] = nil
		x.size--
		x.tree.Remove(&n.links)
	}
}

// Shrank notes that n has less room than before.
func (x *Index) Shrank(n *Node) {
	if !n.stale {
		n.stale = true
		x.stale = append(x.stale, n)
	}
}

// Changed notes any other change to n.
func (x *Index) Changed(n *Node) {
	n.barren = marks{}
	x.Shrank(n)
}

func (x *Index) file() {
	for _, n := range x.stale {
		n.stale = false
		if x.Has(n) {
			x.tree.Remove(&n.links)
			x.insert(n)
		}
	}
	x.stale = x.stale[:0]
}

func (x *Index) score(n *Node) float64 {
	var used, total float64
	for i, weight := range x.weights {
		if capacity := n.Capacity.At(i); weight > 0 && capacity > 0 {
			used += float64(weight * (1 - float64(n.Free.At(i))/float64(capacity)))
			total += weight
		}
	}
	if total > 0 {
		used /= total
	}
	return x.sort.Score(used)
}
