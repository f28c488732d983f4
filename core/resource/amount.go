package resource

import (
	"math"
)

// Amount is a quantity of each resource. It is zero past its end.
type Amount []int64

// Amount converts q to a vector with no trailing zeros.
func (n *Names) Amount(q Named) Amount {
	n.learn(q)
	a := make(Amount, 0, Common)
	for name, v := range q {
		if i := n.index[name]; v != 0 {
			a.grow(i + 1)
			a[i] = v
		}
	}
	return a
}

// Named returns the non-zero quantities of a under the names from [Names.List].
func (a Amount) Named(names []string) Named {
	q := Named{}
	for i, v := range a {
		if v != 0 {
			q[names[i]] = v
		}
	}
	return q
}

// At returns the quantity at position i.
func (a Amount) At(i int) int64 {
	if i < len(a) {
		return a[i]
	}
	return 0
}

// Add adds b to a.
func (a *Amount) Add(b Amount) { a.AddTimes(b, 1) }

// Sub subtracts b from a.
func (a *Amount) Sub(b Amount) { a.AddTimes(b, -1) }

// AddTimes adds n times b to a.
func (a *Amount) AddTimes(b Amount, n int64) {
	a.grow(len(b))
	sum := (*a)[:len(b)]
	for i, v := range b {
		sum[i] += v * n
	}
}

// AddSaturating adds b, which must not be negative, and stops at the largest int64.
func (a *Amount) AddSaturating(b Amount) {
	a.grow(len(b))
	for i, v := range b {
		(*a)[i] += min(v, math.MaxInt64-(*a)[i])
	}
}

// Raise lifts each quantity of a to at least that of b, and reports whether any was below.
func (a *Amount) Raise(b Amount) (raised bool) {
	a.grow(len(b))
	for i, v := range *a {
		if w := b.At(i); w > v {
			(*a)[i], raised = w, true
		}
	}
	return raised
}

// Lower is the opposite of Raise.
func (a *Amount) Lower(b Amount) (lowered bool) {
	a.grow(len(b))
	for i, v := range *a {
		if w := b.At(i); w < v {
			(*a)[i], lowered = w, true
		}
	}
	return lowered
}

// Set makes a equal to b, reusing a's memory.
func (a *Amount) Set(b Amount) { *a = append((*a)[:0], b...) }

// FitsIn reports whether room covers a. Resources that a does not use are not
// looked at, so room may be negative in them.
func (a Amount) FitsIn(room Amount) bool {
	for i, v := range a {
		if v > 0 && v > room.At(i) {
			return false
		}
	}
	return true
}

// Paired returns how many thousandths of a core a has, if each must come with 4 MiB of memory.
// What fits in a has no more.
func (a Amount) Paired() int64 { return max(0, min(a.At(vcoreAt), a.At(memoryAt)>>22)) }

// Overlaps reports whether some resource is positive in both a and b.
func (a Amount) Overlaps(b Amount) bool {
	for i, v := range a {
		if v > 0 && b.At(i) > 0 {
			return true
		}
	}
	return false
}

// Beyond returns by how much a exceeds room, in the resources that a uses.
func (a Amount) Beyond(room Amount) Amount {
	short := make(Amount, len(a))
	for i, v := range a {
		if v > 0 {
			short[i] = max(0, v-room.At(i))
		}
	}
	return short
}

// Share returns the largest ratio of a to base over the resources that base has.
func (a Amount) Share(base Amount) float64 {
	share := 0.0
	for i, v := range a {
		if b := base.At(i); v > 0 && b > 0 {
			share = max(share, float64(v)/float64(b))
		}
	}
	return share
}

// IsZero reports whether every quantity is zero.
func (a Amount) IsZero() bool { return a.Equal(nil) }

// Equal reports whether a and b hold the same quantities.
func (a Amount) Equal(b Amount) bool {
	for i := range max(len(a), len(b)) {
		if a.At(i) != b.At(i) {
			return false
		}
	}
	return true
}

func (a *Amount) grow(n int) {
	if n > len(*a) {
		*a = append(*a, make(Amount, n-len(*a))...)
	}
}
