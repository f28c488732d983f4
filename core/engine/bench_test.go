package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/constraint"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/resource"
)

// These time the engine alone. The benchmarks in test/process time the whole core.

// rig is an engine with 32-core nodes, and an output that only lists the pods placed.
type rig struct {
	*shim
	began        time.Time
	leaves, jobs int
	placed       []string
}

func (r *rig) Place(p engine.Placement)   { r.placed = append(r.placed, p.Pod) }
func (*rig) Remember(string, engine.Memo) {}
func (*rig) Wait([]string, engine.Reason) {}
func (*rig) HoldNode(string, bool)        {}
func (*rig) EndApplication(string)        {}

func newRig(tb testing.TB, nodes, leaves int) *rig {
	r := &rig{shim: &shim{t: tb, now: start}, leaves: leaves, began: time.Now()}
	r.Engine = engine.New(engine.Options{Output: r, Events: event.NewRing(100_000), History: engine.NewHistory(), Now: start})
	r.Configure(r.queues(1000))
	for i := range nodes {
		name := fmt.Sprintf("node-%05d", i)
		r.must(r.UpdateNode(engine.Node{
			Name: name, Labels: map[string]string{"host": name, "zone": fmt.Sprint(3 * i * i / nodes / nodes)},
			Capacity: resource.Named{resource.VCore: 32_000, resource.Memory: 256 << 30, resource.Pods: 110},
		}))
	}
	r.Sync()
	return r
}

// queues has ten parents, with limits on every leaf and on its users.
func (r *rig) queues(maxCores int) *config.Partition {
	var text strings.Builder
	text.WriteString("partitions:\n- queues:\n  - name: root\n    submitacl: '*'\n    queues:\n")
	for parent := range 10 {
		fmt.Fprintf(&text, "    - name: p%d\n      queues:\n", parent)
		for leaf := parent; leaf < r.leaves; leaf += 10 {
			fmt.Fprintf(&text, "      - {name: q%d, resources: {max: {vcore: %dk}}, limits: [{users: ['*'], maxresources: {vcore: %[2]dk}}]}\n", leaf, maxCores)
		}
	}
	c, err := config.Parse([]byte(text.String()))
	r.must(err)
	return c.Partitions[0]
}

func (r *rig) define(id, millicores int, spec constraint.Spec) engine.ShapeID {
	size := resource.Named{resource.VCore: int64(millicores), resource.Memory: int64(millicores) << 21, resource.Pods: 1}
	r.must(r.DefineShape(engine.Shape{ID: engine.ShapeID(id), Resources: size, Constraints: spec}))
	return engine.ShapeID(id)
}

func (r *rig) submit(pods int, shape engine.ShapeID) {
	r.jobs++
	id, leaf := fmt.Sprint("job", r.jobs), r.jobs%r.leaves
	r.must(r.UpdateApplication(engine.Application{ID: id, Queue: fmt.Sprintf("root.p%d.q%d", leaf%10, leaf), User: access.User{Name: "ana"}}))
	labels := []string{"app=" + id}
	for i := range pods {
		r.must(r.UpdatePod(engine.Pod{Key: fmt.Sprint(id, "-", i), Application: id, Shape: shape, Labels: labels}))
	}
}

// settle schedules all that can be. The engine gets the real time, by which it paces its reviews.
func (r *rig) settle() {
	r.Advance(start.Add(time.Since(r.began)))
	for more := true; more; {
		more = r.Schedule(500)
	}
}

func reportRate(b *testing.B, placements int) {
	b.ReportMetric(float64(placements)/b.Elapsed().Seconds(), "placements/s")
}

func BenchmarkBurst(b *testing.B) {
	own := func(r *rig) constraint.PodSelector { return podsOf(fmt.Sprint("job", r.jobs+1)) }
	for _, c := range []struct {
		name       string
		jobs, pods int
		spec       func(*rig) constraint.Spec
	}{
		{"plain", 5000, 10, func(*rig) constraint.Spec { return constraint.Spec{} }},
		{"one per host", 10, 5000, func(r *rig) constraint.Spec {
			return constraint.Spec{AntiAffinity: []constraint.AffinityTerm{{Pods: own(r), TopologyKey: "host"}}}
		}},
		{"spread over uneven zones", 100, 500, func(r *rig) constraint.Spec {
			return constraint.Spec{Spread: []constraint.Spread{{Pods: own(r), TopologyKey: "zone", MaxSkew: 1}}}
		}},
		{"together on a host", 5000, 10, func(r *rig) constraint.Spec {
			return constraint.Spec{Affinity: []constraint.AffinityTerm{{Pods: own(r), TopologyKey: "host", Weight: 1}}}
		}},
		{"together in a zone", 1000, 50, func(r *rig) constraint.Spec {
			return constraint.Spec{Affinity: []constraint.AffinityTerm{{Pods: own(r), TopologyKey: "zone"}}}
		}},
		{"rather one per zone", 5000, 10, func(r *rig) constraint.Spec {
			return constraint.Spec{AntiAffinity: []constraint.AffinityTerm{{Pods: own(r), TopologyKey: "zone", Weight: 1}}}
		}},
	} {
		for _, sort := range []string{"fair", "binpacking"} {
			b.Run(c.name+"/"+sort, func(b *testing.B) {
				placements := 0
				for b.Loop() {
					b.StopTimer()
					r := newRig(b, 5000, 100)
					p := r.queues(1000)
					p.NodeSort = sort
					r.Configure(p)
					b.StartTimer()
					for job := range c.jobs {
						id := job + 1
						if c.name == "plain" {
							id = job%25 + 1
						}
						if r.submit(c.pods, r.define(id, 100*(1+job%25)/5+250, c.spec(r))); job%100 == 99 {
							r.settle()
						}
					}
					r.settle()
					placements += len(r.placed)
				}
				reportRate(b, placements)
			})
		}
	}
}

// BenchmarkTurnover ends pods at random in a full cluster, with 50,000 asks of mixed sizes waiting.
func BenchmarkTurnover(b *testing.B) {
	for _, c := range []struct{ shapes, leaves, podsPerJob, atOnce int }{
		{1, 100, 50, 100}, {25, 100, 50, 100}, {25, 100, 50, 1}, {25, 5000, 10, 100}, {25, 100, 1, 100}, {4000, 100, 10, 100},
	} {
		b.Run(fmt.Sprintf("%+v", c), func(b *testing.B) {
			r, random := newRig(b, 2000, c.leaves), rand.New(rand.NewPCG(1, 1))
			for i := range c.shapes {
				r.define(i+1, 4000+4000*i/c.shapes, constraint.Spec{})
			}
			submit := func() { r.submit(c.podsPerJob, engine.ShapeID(1+random.IntN(c.shapes))) }
			for range 65_000 / c.podsPerJob {
				submit()
			}
			r.settle()
			ended, before := 0, len(r.placed)
			for b.Loop() {
				for range c.atOnce {
					i, last := random.IntN(len(r.placed)), len(r.placed)-1
					r.RemovePod(r.placed[i])
					r.placed[i], r.placed = r.placed[last], r.placed[:last]
					if ended++; ended%c.podsPerJob == 0 {
						submit()
					}
				}
				r.settle()
			}
			reportRate(b, len(r.placed)+ended-before)
		})
	}
}

// BenchmarkReload is how long scheduling pauses for a reload of 5,000 queues under 100,000 allocations.
func BenchmarkReload(b *testing.B) {
	for _, podsPerJob := range []int{10, 1} {
		b.Run(fmt.Sprint(podsPerJob, " pods a job"), func(b *testing.B) {
			r := newRig(b, 5000, 5000)
			shape := r.define(1, 1000, constraint.Spec{})
			for range 100_000 / podsPerJob {
				r.submit(podsPerJob, shape)
			}
			r.settle()
			versions, i := []*config.Partition{r.queues(500), r.queues(1000)}, 0
			for b.Loop() {
				r.Configure(versions[i%2])
				r.settle()
				i++
			}
		})
	}
}
