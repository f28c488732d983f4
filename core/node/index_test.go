package node

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allot-scheduler/allot/core/policy"
	"github.com/allot-scheduler/allot/core/resource"
)

type ban struct {
	remainder uint
	memory    Memory
}

func (b *ban) Passes(n *Node) bool { return n.ID%2 != b.remainder }
func (b *ban) Memory() *Memory     { return &b.memory }

// There are more probes than marks, and the nodes are fragmented, so that marks are
// earned, used and taken back.
func TestFirstAgreesWithAScanOfEveryNode(t *testing.T) {
	for seed, sort := range policy.NodeSorts() {
		r := rand.New(rand.NewPCG(uint64(seed), 1))
		x := NewIndex(policy.ForNodes(sort), []float64{1, 2})
		nodes := make([]*Node, 200)
		sets := []*Set{nil, {}, {}, {}, {}}
		shuffle := func(n *Node) {
			free := r.Int64N(10)
			n.Free = resource.Amount{free, (9 - free) << 22, r.Int64N(3) - 1}[:2+r.IntN(2)]
			for i, set := range sets[1:] {
				set.Put(n, r.IntN(2<<i) == 0)
			}
			x.Changed(n)
			x.Keep(n, r.IntN(10) > 0)
		}
		for i := range nodes {
			nodes[i] = &Node{ID: uint(i), Name: fmt.Sprint("n", i), Capacity: resource.Amount{10, 10 << 22}}
			shuffle(nodes[i])
		}
		probes := make([]*Probe, markCount+200)
		for i := range probes {
			probes[i] = &Probe{Size: resource.Amount{r.Int64N(8), r.Int64N(8) << 22, r.Int64N(5) / 4}, Among: sets[r.IntN(len(sets))]}
		}

		bans := make([]ban, 3)

		for step := range 30000 {
			if r.IntN(3) == 0 {
				shuffle(nodes[r.IntN(len(nodes))])
			}
			p, also, banned := probes[r.IntN(len(probes))], sets[1+r.IntN(3):][:r.IntN(3)], &bans[r.IntN(len(bans))]
			if r.IntN(500) == 0 {
				banned.remainder = uint(r.IntN(2))
				x.Forget(&banned.memory)
			}
			fit := slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool {
				return !x.Has(n) || !p.Among.Has(n) || !p.Size.FitsIn(n.Free) || !banned.Passes(n) ||
					len(also) > 0 && !slices.ContainsFunc(also, func(s *Set) bool { return s.Has(n) })
			})
			var want *Node
			if len(fit) > 0 {
				want = slices.MinFunc(fit, func(a, b *Node) int {
					return cmp.Or(cmp.Compare(x.score(a), x.score(b)), cmp.Compare(a.Name, b.Name))
				})
			}
			got := x.First(p, Filter{Unions: slices.Repeat([][]*Set{also}, min(1, len(also))), Tests: []Test{banned}})
			if got != want {
				t.Fatalf("%s, step %d: found %v, want %v", sort, step, got, want)
			}
			if got != nil && r.IntN(4) == 0 {
				got.Free.Sub(p.Size)
				x.Shrank(got)
			}
		}
		if x.marks.owners[markCount-1] == nil {
			t.Errorf("%s: the marks were never used up", sort)
		}
	}
}
