// Package heap is a binary heap whose items know their place in it, so that any
// of them can be moved or removed in logarithmic time.
package heap

import "slices"

// Item is something that is in at most one heap at a time.
type Item[T any] interface {
	// Before is a total order. When an item's place in it changes, call
	// [Heap.Fix] before the place of another does.
	Before(other T) bool
	// Slot returns where the heap may note the item's position.
	Slot() *Slot
}

// Slot is an item's position in its heap. The zero Slot is in none.
type Slot int32

// Taken reports whether the item is in a heap.
func (s Slot) Taken() bool { return s != 0 }

// Heap keeps its first item at hand. The zero Heap is empty.
type Heap[T Item[T]] struct {
	items []T
}

// Len returns the number of items.
func (h *Heap[T]) Len() int { return len(h.items) }

// First returns the item that is before all others. The heap must not be empty.
func (h *Heap[T]) First() T { return h.items[0] }

// Items returns the items in no useful order. The slice is valid until the heap changes.
func (h *Heap[T]) Items() []T { return h.items }

// Sorted returns the items in order. The slice is valid until the heap changes.
func (h *Heap[T]) Sorted() []T {
	slices.SortFunc(h.items, Compare[T])
	for i, item := range h.items {
		h.put(i, item)
	}
	return h.items
}

// Push adds an item.
func (h *Heap[T]) Push(item T) {
	h.items = append(h.items, item)
	h.up(len(h.items)-1, item)
}

// Remove takes out an item that is in the heap.
func (h *Heap[T]) Remove(item T) {
	slot := item.Slot()
	i, last := int(*slot)-1, len(h.items)-1
	*slot = 0
	moved := h.items[last]
	clear(h.items[last:])
	h.items = h.items[:last]
	if i < last {
		h.settle(i, moved)
	}
}

// Fix restores the order after the place of one item in it has changed.
func (h *Heap[T]) Fix(item T) { h.settle(int(*item.Slot())-1, item) }

// Keep adds, fixes or removes item, so that it is in the heap if and only if wanted.
func (h *Heap[T]) Keep(item T, wanted bool) {
	switch present := item.Slot().Taken(); {
	case present && wanted:
		h.Fix(item)
	case present:
		h.Remove(item)
	case wanted:
		h.Push(item)
	}
}

// Compare is the order of a heap in the form that sorting wants.
func Compare[T Item[T]](a, b T) int {
	if a.Before(b) {
		return -1
	}
	if b.Before(a) {
		return 1
	}
	return 0
}

func (h *Heap[T]) settle(i int, item T) {
	if i > 0 && item.Before(h.items[(i-1)/2]) {
		h.up(i, item)
		return
	}
	for child := 2*i + 1; child < len(h.items); child = 2*i + 1 {
		if child+1 < len(h.items) && h.items[child+1].Before(h.items[child]) {
			child++
		}
		if !h.items[child].Before(item) {
			break
		}
		h.put(i, h.items[child])
		i = child
	}
	h.put(i, item)
}

func (h *Heap[T]) up(i int, item T) {
	for i > 0 && item.Before(h.items[(i-1)/2]) {
		h.put(i, h.items[(i-1)/2])
		i = (i - 1) / 2
	}
	h.put(i, item)
}

func (h *Heap[T]) put(i int, item T) {
	h.items[i] = item
	*item.Slot() = Slot(i + 1)
}
