package session

import "github.com/allot-scheduler/allot/internal/keyed"

// table is a map that keeps the order of insertion, so that a snapshot breaks ties
// between equals as the first session did. The zero value is empty.
type table[T any] struct {
	rows        keyed.Table[*row[T]]
	first, last *row[T]
}

type row[T any] struct {
	key        string
	value      T
	prev, next *row[T]
}

func (r *row[T]) Key() string { return r.key }

// get returns the value of key, or nil.
func (t *table[T]) get(key string) *T {
	if r := t.rows.Get(key); r != nil {
		return &r.value
	}
	return nil
}

// find is get for a key that is still on the wire, which it does not copy.
func (t *table[T]) find(key []byte) *T {
	if r := t.rows.GetBytes(key); r != nil {
		return &r.value
	}
	return nil
}

// put returns the value of key, which it adds as a zero value if need be.
func (t *table[T]) put(key string) (value *T, isNew bool) {
	if known := t.get(key); known != nil {
		return known, false
	}
	r := &row[T]{key: key, prev: t.last}
	if t.last == nil {
		t.first = r
	} else {
		t.last.next = r
	}
	t.last = r
	t.rows.Add(r)
	return &r.value, true
}

// remove returns the value that key had, or nil.
func (t *table[T]) remove(key string) *T {
	r := t.rows.Get(key)
	if r == nil {
		return nil
	}
	t.rows.Remove(r)
	if r.prev == nil {
		t.first = r.next
	} else {
		r.prev.next = r.next
	}
	if r.next == nil {
		t.last = r.prev
	} else {
		r.next.prev = r.prev
	}
	r.prev, r.next = nil, nil
	return &r.value
}

// all yields the values, oldest first. The loop may remove the one that it is at.
func (t *table[T]) all(yield func(*T) bool) {
	for r := t.first; r != nil; {
		next := r.next
		if !yield(&r.value) {
			return
		}
		r = next
	}
}
