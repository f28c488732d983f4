package heap

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

type item struct {
	key, id int
	slot    Slot
}

func (a *item) Before(b *item) bool { return a.key < b.key || a.key == b.key && a.id < b.id }
func (a *item) Slot() *Slot         { return &a.slot }

func TestFirstIsTheLeastAfterAnyChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var h Heap[*item]
		items := make([]*item, 20)
		for i := range items {
			items[i] = &item{id: i}
		}
		present := map[*item]bool{}
		for range 100 {
			it := rapid.SampledFrom(items).Draw(t, "item")
			it.key, present[it] = rapid.IntRange(0, 9).Draw(t, "key"), rapid.Bool().Draw(t, "wanted")
			h.Keep(it, present[it])

			want := slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return !present[it] })
			slices.SortFunc(want, Compare)
			if h.Len() != len(want) || len(want) > 0 && h.First() != want[0] {
				t.Fatalf("heap is %v, want first of %v", h.Items(), want)
			}
			if it.key == 0 && !slices.Equal(h.Sorted(), want) {
				t.Fatalf("sorted is %v, want %v", h.Items(), want)
			}
		}
	})
}
