package keyed

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

type thing struct{ name string }

func (t *thing) Key() string { return t.name }

func TestATableAgreesWithAMap(t *testing.T) {
	for _, keys := range []int{3, 12, 1000} {
		var table Table[*thing]
		model, random := map[string]*thing{}, rand.New(rand.NewPCG(1, 1))
		for range 20_000 {
			key := strconv.Itoa(random.IntN(keys))
			want := model[key]
			if got, fromBytes := table.Get(key), table.GetBytes([]byte(key)); got != want || fromBytes != want {
				t.Fatalf("key %s gives %v and %v, and should give %v", key, got, fromBytes, want)
			}
			if want == nil {
				model[key] = &thing{key}
				table.Add(model[key])
			} else if random.IntN(3) == 0 {
				table.Remove(want)
				delete(model, key)
			}
		}
		if table.Len() != len(model) {
			t.Errorf("the table counts %d items of %d", table.Len(), len(model))
		}
		for item := range table.All {
			if model[item.name] != item {
				t.Errorf("%s is yielded twice, or after its removal", item.name)
			}
			delete(model, item.name)
		}
		if len(model) > 0 {
			t.Errorf("%d items are not yielded", len(model))
		}
	}
}
