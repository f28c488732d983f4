package node

import (
	"fmt"
	"testing"

	"github.com/allot-scheduler/allot/core/policy"
	"github.com/allot-scheduler/allot/core/resource"
)

type never struct{ m Memory }

func (*never) Passes(*Node) bool { return false }
func (t *never) Memory() *Memory { return &t.m }

func TestAMarkThatIsTakenBackHidesNoNode(t *testing.T) {
	x, pool := NewIndex(policy.ForNodes("fair"), []float64{1}), &Set{}
	nodes := make([]*Node, 1000)
	for i := range nodes {
		n := &Node{Name: fmt.Sprintf("n%04d", i), ID: uint(i), Capacity: resource.Amount{10, 10}, Free: resource.Amount{10, 10}}
		if i >= 600 && i%2 == 1 {
			n.Free[1] = 0
			pool.Put(n, true)
		}
		nodes[i] = n
		x.Keep(n, true)
	}
	small, p := &Probe{Size: resource.Amount{1}, Among: pool}, &Probe{Size: resource.Amount{1, 1}, Among: pool}
	for range 3 {
		x.First(small, Filter{}) // The pool gets a mark.
	}
	for range 5 {
		x.First(p, Filter{}) // Then the probe does.
	}
	for pool.memory.slot != 0 { // Other searches, until the pool's mark is taken back.
		other := &never{}
		for other.m.slot == 0 {
			x.First(&Probe{}, Filter{Tests: []Test{other}})
		}
	}
	pool.Put(nodes[300], true)
	x.Changed(nodes[300])
	if got := x.First(p, Filter{}); got != nodes[300] {
		t.Fatalf("n0300 is in the pool and has room, but First found %v", got)
	}
}
