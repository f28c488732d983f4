package event

import (
	"slices"

	"github.com/allot-scheduler/allot/core/resource"
)

// firstReserve is how many events a ring makes room for at its first.
const firstReserve = 1 << 17

// Ring holds the latest events of a partition, numbered from 0. It outlives
// sessions, and belongs to the goroutine that runs the partition's engine.
type Ring struct {
	// Names are the resource names of the partition. Each of its engines uses
	// these, so that the amounts in older events keep their meaning.
	Names *resource.Names

	events   []Event
	capacity int
	oldest   int // position in events of the oldest, once it is full
	next     uint64
}

// NewRing returns a ring that keeps up to capacity events. With 0 it keeps none.
func NewRing(capacity int) *Ring {
	return &Ring{Names: resource.NewNames(), capacity: capacity}
}

// Record adds an event, over the oldest if the ring is full.
func (r *Ring) Record(e Event) {
	switch {
	case r.capacity == 0:
		return
	case len(r.events) < r.capacity:
		// All at once: untouched pages cost nothing, and growing by steps would copy in mid-burst.
		r.events = slices.Grow(r.events, min(r.capacity, firstReserve)-min(len(r.events), firstReserve))
		r.events = append(r.events, e)
	default:
		r.events[r.oldest] = e
		if r.oldest++; r.oldest == r.capacity {
			r.oldest = 0
		}
	}
	r.next++
}

// Bounds returns the number of the oldest event kept, and the number that the next will get.
func (r *Ring) Bounds() (first, next uint64) { return r.next - uint64(len(r.events)), r.next }

// At returns the event with a number within [Ring.Bounds]. It is good until the next is recorded.
func (r *Ring) At(number uint64) *Event {
	first, _ := r.Bounds()
	return &r.events[(r.oldest+int(number-first))%len(r.events)]
}

// Read copies up to count events from number start on. It returns none if start is not kept.
func (r *Ring) Read(start uint64, count int) []Event {
	first, next := r.Bounds()
	if start < first || start >= next {
		return nil
	}
	page := make([]Event, min(count, int(next-start)))
	from := (r.oldest + int(start-first)) % len(r.events)
	copied := copy(page, r.events[from:])
	copy(page[copied:], r.events)
	return page
}

// Resize changes the capacity, and keeps the latest events that fit.
func (r *Ring) Resize(capacity int) {
	if capacity == r.capacity {
		return
	}
	keep := min(capacity, len(r.events))
	r.events, r.oldest, r.capacity = r.Read(r.next-uint64(keep), keep), 0, capacity
}
