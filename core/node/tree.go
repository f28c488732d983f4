package node

import (
	"encoding/binary"

	"github.com/allot-scheduler/allot/core/resource"
)

// branch is a node's place in the index, which is a treap: a search tree by score and
// name, kept balanced by being a heap by a pseudo-random weight. An ordinary
// tree library will not do, because each subtree carries a summary.
type branch struct {
	left, right, parent *Node
	score               float64
	// initials are the first bytes of the name, which settle most ties without a visit to it.
	initials [2]uint64
	weight   uint32
	stale    bool
	// most is the most free room, in each resource, of any node in the subtree.
	most resource.Amount
	// barren marks the searches that this node is known to fail, and allBarren
	// those that the whole subtree is.
	barren, allBarren marks
	// storage keeps short vectors beside the links, which spares a cache miss at each level.
	storage [2][resource.Common + 1]int64
}

func (n *Node) before(m *Node) bool {
	if n.score != m.score {
		return n.score < m.score
	}
	for i, initials := range n.initials {
		if initials != m.initials[i] {
			return initials < m.initials[i]
		}
	}
	return n.Name < m.Name
}

func initialsOf(name string) [2]uint64 {
	var padded [16]byte
	copy(padded[:], name)
	return [2]uint64{binary.BigEndian.Uint64(padded[:8]), binary.BigEndian.Uint64(padded[8:])}
}

func (x *Index) insert(n *Node) {
	n.score = x.score(n)
	link := &x.root
	for *link != nil {
		n.parent = *link
		if n.before(n.parent) {
			link = &n.parent.left
		} else {
			link = &n.parent.right
		}
	}
	*link = n
	for n.parent != nil && n.weight > n.parent.weight {
		below := n.parent
		x.rotateUp(n)
		below.summarize()
	}
	n.summarize()
	resummarize(n.parent)
}

func (x *Index) remove(n *Node) {
	above := n.parent
	for n.left != nil && n.right != nil {
		if n.left.weight > n.right.weight {
			x.rotateUp(n.left)
		} else {
			x.rotateUp(n.right)
		}
	}
	child := n.left
	if child == nil {
		child = n.right
	}
	parent := n.parent
	x.replace(n, child)
	n.left, n.right, n.parent = nil, nil, nil
	for ; parent != above; parent = parent.parent {
		parent.summarize()
	}
	resummarize(above)
}

// rotateUp swaps n with its parent and keeps the order. It leaves both summaries stale.
func (x *Index) rotateUp(n *Node) {
	parent := n.parent
	x.replace(parent, n)
	inner, outer := &n.left, &parent.right
	if parent.left == n {
		inner, outer = &n.right, &parent.left
	}
	if *outer = *inner; *outer != nil {
		(*outer).parent = parent
	}
	*inner, parent.parent = parent, n
}

// replace hangs n, which may be nil, where old hangs.
func (x *Index) replace(old, n *Node) {
	switch parent := old.parent; {
	case parent == nil:
		x.root = n
	case parent.left == old:
		parent.left = n
	default:
		parent.right = n
	}
	if n != nil {
		n.parent = old.parent
	}
}

// resummarize goes up from n for as long as summaries change.
func resummarize(n *Node) {
	for n != nil && n.summarize() {
		n = n.parent
	}
}

// summarize recomputes what n knows of its subtree, and reports whether that changed.
func (n *Node) summarize() bool {
	var left, right resource.Amount
	if n.left != nil {
		left = n.left.most
	}
	if n.right != nil {
		right = n.right.most
	}
	for range max(len(n.Free), len(left), len(right)) - len(n.most) {
		n.most = append(n.most, 0)
	}
	changed := n.summarizeMarks()
	for i, old := range n.most {
		if most := max(n.Free.At(i), left.At(i), right.At(i)); most != old {
			n.most[i], changed = most, true
		}
	}
	return changed
}

func (n *Node) summarizeMarks() (changed bool) {
	all := n.barren
	if n.left != nil {
		all.keep(&n.left.allBarren)
	}
	if n.right != nil {
		all.keep(&n.right.allBarren)
	}
	changed, n.allBarren = all != n.allBarren, all
	return changed
}

// scramble spreads IDs evenly and repeatably (it is the finaliser of SplitMix64).
func scramble(id uint) uint32 {
	z := uint64(id) + 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return uint32(z >> 32)
}
