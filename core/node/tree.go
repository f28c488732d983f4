package node

import (
	"encoding/binary"
	"math"

	"github.com/allot-scheduler/allot/core/resource"
	"github.com/allot-scheduler/allot/core/treap"
)

// branch is a node's place in the index, and what it knows of the subtree that it heads.
type branch struct {
	links treap.Branch[*Node]
	stale bool
	// most is at least the most free room, in each resource, of any node in the subtree.
	most resource.Amount
	// mostPaired is the same for [resource.Amount.Paired]. It rules out nodes of which some have processors and others memory.
	mostPaired int64
	// storage keeps short vectors beside the links, which spares a cache miss at each level.
	storage [2][resource.Common + 1]int64
	// barren marks the searches that this node is known to fail, and allBarren
	// those that the whole subtree is.
	allBarren, barren marks
}

// keyOf starts with the first bytes of the name, which settle most ties without a visit to it.
// Its first number is left for the score.
func keyOf(name string) treap.Key {
	var initials [24]byte
	copy(initials[:], name)
	key := treap.Key{Name: name}
	for i := range 3 {
		key.Rank[i+1] = int64(binary.BigEndian.Uint64(initials[8*i:]) ^ 1<<63)
	}
	return key
}

// sortable returns an integer that sorts as f does.
func sortable(f float64) int64 {
	if f < 0 {
		return -int64(math.Float64bits(-f))
	}
	return int64(math.Float64bits(math.Abs(f)))
}

func (x *Index) insert(n *Node) {
	n.links.Rank[0] = sortable(x.score(n))
	n.summarizeAlone()
	x.tree.Insert(&n.links)
}

func (n *Node) summarizeAlone() {
	n.most.Set(n.Free)
	n.mostPaired, n.allBarren = n.Free.Paired(), n.barren
}

// Cover widens what n knows of its subtree to include that of other.
func (n *Node) Cover(other *Node) bool {
	before, paired := n.allBarren, n.mostPaired
	n.mostPaired = max(paired, other.mostPaired)
	n.allBarren.keep(&other.allBarren)
	return n.most.Raise(other.most) || before != n.allBarren || paired != n.mostPaired
}

// Inherit gives n what other knows of its subtree.
func (n *Node) Inherit(other *Node) {
	n.most.Set(other.most)
	n.mostPaired, n.allBarren = other.mostPaired, other.allBarren
}

// tighten narrows what n knows of its subtree to what its children know of theirs.
func (n *Node) tighten() {
	// Marks are only added: one that the subtree already has may be what an ancestor's rests on.
	known := n.allBarren
	n.summarizeAlone()
	if left := n.links.Left; left != nil {
		n.Cover(left.Item)
	}
	if right := n.links.Right; right != nil {
		n.Cover(right.Item)
	}
	n.allBarren.add(&known)
}
