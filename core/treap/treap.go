// Package treap is a search tree whose subtrees each carry a summary, with which a
// search can skip them. It is kept balanced by being a heap by pseudo-random weights.
//
// A summary is a bound, and need not be tight: inserting widens the summaries above, and
// removing narrows none. A search that a summary has misled works it out afresh. The
// searches are the user's own, which is why the links are exported.
package treap

// Rank is a place in an order: the first number that differs decides, and lower goes first.
type Rank [4]int64

// Before reports whether r goes before s.
func (r *Rank) Before(s *Rank) bool {
	for i := range r {
		if r[i] != s[i] {
			return r[i] < s[i]
		}
	}
	return false
}

// Key is a rank, with a name that breaks ties.
type Key struct {
	Rank Rank
	Name string
}

// Before reports whether k goes before other.
func (k *Key) Before(other *Key) bool {
	for i := range k.Rank {
		if k.Rank[i] != other.Rank[i] {
			return k.Rank[i] < other.Rank[i]
		}
	}
	return k.Name < other.Name
}

// Summary is what an item knows of the subtree that it heads.
type Summary[T any] interface {
	// Cover widens the summary to include that of other, and reports whether it had to.
	Cover(other T) bool
	// Inherit makes the summary that of other.
	Inherit(other T)
}

// Branch is an item's place in a tree. Its Key must not change while it is in one.
type Branch[T Summary[T]] struct {
	Left, Right *Branch[T]
	Key
	Item   T
	parent *Branch[T]
	weight uint32
}

// Tree orders branches by their keys. The zero Tree is empty.
type Tree[T Summary[T]] struct {
	Root  *Branch[T]
	draws uint64
}

// Insert adds b, whose summary must be of itself alone.
func (t *Tree[T]) Insert(b *Branch[T]) {
	link := &t.Root
	for *link != nil {
		b.parent = *link
		if b.Before(&b.parent.Key) {
			link = &b.parent.Left
		} else {
			link = &b.parent.Right
		}
	}
	*link, b.weight = b, t.draw()
	b.Widened()
	for b.parent != nil && b.weight > b.parent.weight {
		t.rotateUp(b)
	}
}

// Widened passes on to its ancestors that the summary of b has been widened.
func (b *Branch[T]) Widened() {
	for b.parent != nil && b.parent.Item.Cover(b.Item) {
		b = b.parent
	}
}

// Remove takes out b, which is in t.
func (t *Tree[T]) Remove(b *Branch[T]) {
	for b.Left != nil && b.Right != nil {
		if b.Left.weight > b.Right.weight {
			t.rotateUp(b.Left)
		} else {
			t.rotateUp(b.Right)
		}
	}
	child := b.Left
	if child == nil {
		child = b.Right
	}
	t.replace(b, child)
	b.Left, b.Right, b.parent = nil, nil, nil
}

// Find returns the branch with a key, or nil.
func (t *Tree[T]) Find(key *Key) *Branch[T] {
	b := t.Root
	for b != nil && b.Key != *key {
		if key.Before(&b.Key) {
			b = b.Left
		} else {
			b = b.Right
		}
	}
	return b
}

// First returns the branch that is before all others, or nil.
func (t *Tree[T]) First() *Branch[T] {
	b := t.Root
	for b != nil && b.Left != nil {
		b = b.Left
	}
	return b
}

// rotateUp swaps b with its parent and keeps the order.
func (t *Tree[T]) rotateUp(b *Branch[T]) {
	parent := b.parent
	t.replace(parent, b)
	inner, outer := &b.Left, &parent.Right
	if parent.Left == b {
		inner, outer = &b.Right, &parent.Left
	}
	if *outer = *inner; *outer != nil {
		(*outer).parent = parent
	}
	*inner, parent.parent = parent, b
	b.Item.Inherit(parent.Item)
}

// replace hangs b, which may be nil, where old hangs.
func (t *Tree[T]) replace(old, b *Branch[T]) {
	switch parent := old.parent; {
	case parent == nil:
		t.Root = b
	case parent.Left == old:
		parent.Left = b
	default:
		parent.Right = b
	}
	if b != nil {
		b.parent = old.parent
	}
}

// draw returns the next of a repeatable series of weights (it is SplitMix64).
func (t *Tree[T]) draw() uint32 {
	t.draws += 0x9e3779b97f4a7c15
	z := t.draws
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return uint32(z >> 32)
}
