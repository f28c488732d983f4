package engine

import "hash/maphash"

// podTable finds pods by key. A map by the key itself would hash every key again each
// time that it grows, at a cache miss each, which was the largest cost of a burst.
type podTable struct {
	seed   maphash.Seed
	byHash map[uint64]*pod
	// collided has the pods whose hash was taken when they came.
	collided map[string]*pod
	count    int
}

func newPodTable() podTable {
	return podTable{seed: maphash.MakeSeed(), byHash: map[uint64]*pod{}, collided: map[string]*pod{}}
}

func (t *podTable) get(key string) *pod {
	if p := t.byHash[maphash.String(t.seed, key)]; p != nil && p.key == key {
		return p
	}
	return t.collided[key]
}

func (t *podTable) add(p *pod) {
	t.count++
	if hash := maphash.String(t.seed, p.key); t.byHash[hash] == nil {
		t.byHash[hash] = p
	} else {
		t.collided[p.key] = p
	}
}

func (t *podTable) remove(p *pod) {
	t.count--
	if t.collided[p.key] == p {
		delete(t.collided, p.key)
	} else {
		delete(t.byHash, maphash.String(t.seed, p.key))
	}
}

// all yields the pods in no order.
func (t *podTable) all(yield func(*pod) bool) {
	for _, p := range t.byHash {
		if !yield(p) {
			return
		}
	}
	for _, p := range t.collided {
		if !yield(p) {
			return
		}
	}
}
