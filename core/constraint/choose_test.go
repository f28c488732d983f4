package constraint

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/core/node"
	"github.com/allot-scheduler/allot/core/policy"
	"github.com/allot-scheduler/allot/core/resource"
)

// The engine's model checks what constraints mean, on a few nodes. This checks that the
// shortcuts which only a larger cluster brings into play find the node that a scan would.
func TestChooseAgreesWithCheckingEveryNode(t *testing.T) {
	for seed := range uint64(12) {
		w := newWorld(seed)
		for step := range 1500 {
			switch roll := w.IntN(100); {
			case roll == 0:
				w.relabel(w.all[w.IntN(len(w.all))])
			case roll < 25 && len(w.pods) > 0:
				i := w.IntN(len(w.pods))
				w.count(w.pods[i], -1)
				w.pods = slices.Delete(w.pods, i, i+1)
			default:
				k := w.kinds[w.IntN(len(w.kinds))]
				got, want := k.Choose(&k.probe, nil), w.scan(k)
				if got != want {
					t.Fatalf("seed %d, step %d: chose %v, want %v, for %+v", seed, step, got, want, k.rules.spec)
				}
				if got != nil {
					w.pods = append(w.pods, placedPod{k, got})
					w.count(placedPod{k, got}, 1)
				}
			}
		}
	}
}

type world struct {
	*rand.Rand
	*Cluster
	all   []*Host
	kinds []*testKind
	pods  []placedPod
}

type testKind struct {
	*Profile
	probe node.Probe
}

type placedPod struct {
	kind *testKind
	host *Host
}

func newWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 1))}
	w.Cluster = NewCluster(node.NewIndex(policy.ForNodes("binpacking"), []float64{1}))
	for i := range 200 {
		h := &Host{Node: node.Node{ID: uint(i), Name: fmt.Sprint("n", i), Capacity: resource.Amount{8}, Free: resource.Amount{8}}}
		w.all = append(w.all, h)
		w.relabel(h)
		w.index.Keep(&h.Node, true)
	}
	var rules []*Rules
	for range 5 {
		r, _ := w.Compile(w.spec())
		rules = append(rules, r)
	}
	for i, r := range rules {
		p := w.Profile(r, w.Match("", []string{fmt.Sprint("app=", i%3)}))
		w.kinds = append(w.kinds, &testKind{p, node.Probe{Size: resource.Amount{1}, Among: p.Nodes()}})
	}
	return w
}

func (w *world) spec() (s Spec) {
	for range 1 + w.IntN(2) {
		pods := PodSelector{AllNamespaces: true, Labels: []Requirement{{"app", In, []string{fmt.Sprint(w.IntN(3))}}}}
		topology, weight := []string{"host", "host", "rack", "zone"}[w.IntN(4)], w.Int32N(2)
		switch w.IntN(4) {
		case 0:
			s.Affinity = append(s.Affinity, AffinityTerm{pods, topology, weight})
		case 1:
			s.AntiAffinity = append(s.AntiAffinity, AffinityTerm{pods, topology, weight})
		case 2:
			s.Spread = append(s.Spread, Spread{Pods: pods, TopologyKey: topology, MaxSkew: 1, Preferred: weight > 0})
		default:
			s.Claims = append(s.Claims, Claim{Name: "port", Exclusive: weight > 0})
		}
	}
	return s
}

func (w *world) count(p placedPod, n int32) {
	p.kind.Count(p.host, Running, n)
	p.host.Free.AddTimes(p.kind.probe.Size, -int64(n))
	w.index.Changed(&p.host.Node)
}

func (w *world) relabel(h *Host) {
	labels := map[string]string{"host": h.Name, "rack": fmt.Sprint(w.IntN(40))}
	if w.IntN(10) > 0 {
		labels["zone"] = fmt.Sprint(w.IntN(3))
	}
	recount := func(n int32) {
		for _, p := range w.pods {
			if p.host == h {
				w.count(p, n)
			}
		}
	}
	recount(-1)
	w.Describe(h, Traits{Labels: labels})
	w.index.Changed(&h.Node)
	recount(1)
}

func (w *world) scan(k *testKind) *Host {
	fit := slices.DeleteFunc(slices.Clone(w.all), func(h *Host) bool { return h.Free[0] == 0 || k.Check(h) != Met })
	for i := range k.wishes {
		k.wishes[i].prepare()
		if kept := slices.DeleteFunc(slices.Clone(fit), func(h *Host) bool { return !k.wishes[i].allowsHost(h) }); len(kept) > 0 {
			fit = kept
		}
	}
	if len(fit) == 0 {
		return nil
	}
	return slices.MinFunc(fit, func(a, b *Host) int { return cmp.Or(cmp.Compare(a.Free[0], b.Free[0]), cmp.Compare(a.Name, b.Name)) })
}

func TestValidateNamesTheFault(t *testing.T) {
	selecting := func(r Requirement) Spec { return Spec{NodeSelectors: []NodeSelector{{{Labels: []Requirement{r}}}}} }
	for want, spec := range map[string]Spec{
		`"a" needs a value`:           selecting(Requirement{"a", In, nil}),
		`"a" takes no values`:         selecting(Requirement{"a", Exists, []string{"x"}}),
		`"a" needs an integer`:        selecting(Requirement{"a", GreaterThan, []string{"x"}}),
		`"a" needs exactly one value`: selecting(Requirement{"a", LessThan, nil}),
		`"a" has an unknown operator`: selecting(Requirement{Key: "a"}),
		"needs a topology key":        {Affinity: []AffinityTerm{{}}},
		"max skew of at least 1":      {Spread: []Spread{{TopologyKey: "zone"}}},
		"a claim needs a name":        {Claims: []Claim{{}}},
	} {
		if err := spec.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
