package resource

import (
	"slices"
)

// Limit bounds some resources and leaves the others unlimited. The zero Limit bounds none.
type Limit struct {
	bounds []int64
}

const unbounded = -1

// Limit converts q, whose quantities must not be negative. A zero is a bound like any other.
func (n *Names) Limit(q Named) Limit {
	var l Limit
	n.learn(q)
	for name, bound := range q {
		l.Set(n.index[name], bound)
	}
	return l
}

// Named returns the bounds under the names from [Names.List].
func (l Limit) Named(names []string) Named {
	q := Named{}
	for i, bound := range l.All {
		q[names[i]] = bound
	}
	return q
}

// At returns the bound at position i, if there is one.
func (l Limit) At(i int) (bound int64, ok bool) {
	if i >= len(l.bounds) || l.bounds[i] == unbounded {
		return 0, false
	}
	return l.bounds[i], true
}

// All yields each position that has a bound, with the bound.
func (l Limit) All(yield func(int, int64) bool) {
	for i, bound := range l.bounds {
		if bound != unbounded && !yield(i, bound) {
			return
		}
	}
}

// Set bounds position i. Copies of l share its memory; see [Limit.Clone].
func (l *Limit) Set(i int, bound int64) {
	for len(l.bounds) <= i {
		l.bounds = append(l.bounds, unbounded)
	}
	l.bounds[i] = bound
}

// Clone returns a copy that shares no memory with l.
func (l Limit) Clone() Limit { return Limit{slices.Clone(l.bounds)} }

// Equal reports whether l and m are the same bounds.
func (l Limit) Equal(m Limit) bool { return slices.Equal(l.bounds, m.bounds) }

// IsUnlimited reports whether l bounds nothing.
func (l Limit) IsUnlimited() bool { return len(l.bounds) == 0 }

// Admits reports whether size can be added to used. Only the resources that size
// uses are looked at.
func (l Limit) Admits(used, size Amount) bool {
	for i, bound := range l.bounds {
		if v := size.At(i); v > 0 && bound != unbounded && v > bound-used.At(i) {
			return false
		}
	}
	return true
}

// Excess returns by how much used is above l.
func (l Limit) Excess(used Amount) Amount {
	over := make(Amount, len(l.bounds))
	for i, bound := range l.All {
		over[i] = max(0, used.At(i)-bound)
	}
	return over
}

// Share returns the largest ratio of used to its bound. Any use of a resource
// that is bounded at zero counts as 1.
func (l Limit) Share(used Amount) float64 {
	share := 0.0
	for i, bound := range l.bounds {
		switch v := used.At(i); {
		case v <= 0 || bound == unbounded:
		case bound == 0:
			share = max(share, 1)
		default:
			share = max(share, float64(v)/float64(bound))
		}
	}
	return share
}

// Amount returns the bounds, with zero where there is none.
func (l Limit) Amount() Amount {
	a := make(Amount, len(l.bounds))
	for i, bound := range l.All {
		a[i] = bound
	}
	return a
}

// Shortfall returns what l lacks to admit size on top of used. It is zero if l admits it.
func (l Limit) Shortfall(used, size Amount) Amount {
	short := make(Amount, len(size))
	for i, bound := range l.All {
		if v := size.At(i); v > 0 {
			short[i] = max(0, v-(bound-used.At(i)))
		}
	}
	return short
}
