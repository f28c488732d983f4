// Package keyed is a hash table of things that know their own keys.
//
// A map by the key would hash every key again each time that it grows, at a cache miss each,
// which is the largest cost of a burst of pods. This table keeps the hashes.
package keyed

import "hash/maphash"

// Item is a pointer to something whose key does not change.
type Item interface {
	comparable
	Key() string
}

// Table finds items by key. The zero Table is empty.
type Table[T Item] struct {
	// slots has a length that is a power of two. An item is in the first free slot from its hash on.
	slots []slot[T]
	count int
}

// slot is free if its hash is 0.
type slot[T Item] struct {
	hash uint64
	item T
}

var seed = maphash.MakeSeed()

func hashOf(key string) uint64 { return maphash.String(seed, key) | 1<<63 }

// Len returns the number of items.
func (t *Table[T]) Len() int { return t.count }

// Get returns the item of a key, or nil.
func (t *Table[T]) Get(key string) T { return find(t, hashOf(key), key) }

// GetBytes is Get for a key that is still on the wire, which it does not copy.
func (t *Table[T]) GetBytes(key []byte) T { return find(t, maphash.Bytes(seed, key)|1<<63, key) }

func find[T Item, K string | []byte](t *Table[T], hash uint64, key K) (item T) {
	if t.count == 0 {
		return item
	}
	for i := t.wrap(hash); t.slots[i].hash != 0; i = t.wrap(i + 1) {
		if s := &t.slots[i]; s.hash == hash && s.item.Key() == string(key) {
			return s.item
		}
	}
	return item
}

func (t *Table[T]) wrap(i uint64) uint64 { return i & uint64(len(t.slots)-1) }

// Add adds an item whose key no other has.
func (t *Table[T]) Add(item T) {
	if t.count++; t.count > len(t.slots)*3/4 {
		old := t.slots
		t.slots = make([]slot[T], max(8, 2*len(old)))
		for _, s := range old {
			if s.hash != 0 {
				t.put(s)
			}
		}
	}
	t.put(slot[T]{hashOf(item.Key()), item})
}

func (t *Table[T]) put(s slot[T]) {
	i := t.wrap(s.hash)
	for t.slots[i].hash != 0 {
		i = t.wrap(i + 1)
	}
	t.slots[i] = s
}

// Remove takes out an item that is in the table.
func (t *Table[T]) Remove(item T) {
	gap := t.wrap(hashOf(item.Key()))
	for t.slots[gap].item != item {
		gap = t.wrap(gap + 1)
	}
	// Later items move up, so that no search stops at the gap before it reaches them.
	for i := t.wrap(gap + 1); t.slots[i].hash != 0; i = t.wrap(i + 1) {
		if t.wrap(i-t.slots[i].hash) >= t.wrap(i-gap) {
			t.slots[gap], gap = t.slots[i], i
		}
	}
	t.slots[gap] = slot[T]{}
	t.count--
}

// All yields the items in no order. The table must not change meanwhile.
func (t *Table[T]) All(yield func(T) bool) {
	for _, s := range t.slots {
		if s.hash != 0 && !yield(s.item) {
			return
		}
	}
}
