package mock

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strconv"
)

// roster holds the pods that exist. Each has a slot, whose number ends its key: that
// spares a hash table, which would take a tenth of the time that a benchmark measures.
type roster struct {
	slots []*pod
	free  []uint32
}

const slotDigits = 8

// add gives p a key like a Kubernetes UID. Keys are not seeded, since none is ever to be used again.
func (r *roster) add(p *pod) {
	if last := len(r.free) - 1; last >= 0 {
		p.slot, r.free = r.free[last], r.free[:last]
	} else {
		p.slot, r.slots = uint32(len(r.slots)), append(r.slots, nil)
	}
	r.slots[p.slot] = p
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:], rand.Uint64())
	binary.BigEndian.PutUint64(raw[8:], rand.Uint64()<<32|uint64(p.slot))
	uid := make([]byte, 0, 36)
	for _, part := range [][]byte{raw[:4], raw[4:6], raw[6:8], raw[8:10]} {
		uid = append(hex.AppendEncode(uid, part), '-')
	}
	p.key = string(hex.AppendEncode(uid, raw[10:]))
}

// get returns nil for a pod that is gone.
func (r *roster) get(key string) *pod {
	slot, err := strconv.ParseUint(key[max(0, len(key)-slotDigits):], 16, 32)
	if err != nil || slot >= uint64(len(r.slots)) || r.slots[slot] == nil || r.slots[slot].key != key {
		return nil
	}
	return r.slots[slot]
}

func (r *roster) remove(p *pod) {
	r.slots[p.slot], r.free = nil, append(r.free, p.slot)
}

func (r *roster) all(yield func(*pod) bool) {
	for _, p := range r.slots {
		if p != nil && !yield(p) {
			return
		}
	}
}
