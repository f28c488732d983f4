package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/constraint"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/resource"
)

// The model's worlds are too small for the trees of a lot to have any depth. Here hundreds of
// sizes wait at every kind of gate. Time stands still, so no review gives out holds.
func TestADeepBacklogIsServedAsIfEveryLineWereTried(t *testing.T) {
	queues, err := config.Parse([]byte(`
partitions:
- placementrules: [{name: provided, create: true}]
  queues:
  - name: root
    submitacl: "*"
    queues:
    - {name: open, parent: true, childtemplate: {properties: {application.sort.policy: fair}}}
    - {name: capped, parent: true, resources: {max: {vcore: 40, memory: 320Gi}}, childtemplate: {resources: {max: {vcore: 16}}}}
    - {name: limited, parent: true, limits: [{users: ["*"], maxresources: {vcore: 12, memory: 96Gi}, maxapplications: 20}]}
`))
	if err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(2) {
		r, d := newRig(t, 6, 0), dice{rand: rand.New(rand.NewPCG(seed, 1))}
		r.Configure(queues.Partitions[0])
		r.Schedule(1) // The first review is due at once.
		asks := 0
		ask := func() {
			job := d.upTo(80)
			app := engine.Application{ID: fmt.Sprint("job", job), User: access.User{Name: fmt.Sprint("user", job%2)}}
			app.Queue = fmt.Sprintf("root.%s.q%d", []string{"open", "open", "capped", "limited"}[job%4], job%7)
			asks++
			shape := engine.Shape{ID: engine.ShapeID(asks), Resources: resource.Named{resource.VCore: int64(1+d.upTo(80)) * 100, resource.Memory: int64(1+d.upTo(64)) << 30}}
			if d.chance(5) {
				shape.Constraints.NodeSelectors = []constraint.NodeSelector{{{Labels: []constraint.Requirement{{Key: "zone", Operator: constraint.In, Values: []string{"0"}}}}}}
			}
			r.must(r.UpdateApplication(app))
			r.must(r.DefineShape(shape))
			r.must(r.UpdatePod(engine.Pod{Key: fmt.Sprint("p", asks), Application: app.ID, Shape: shape.ID, Priority: int32(d.one(0, 0, 0, 1))}))
		}
		for range 400 {
			ask()
		}
		for round := range 400 {
			// Some rounds are cut short, so that pods also end while there is work to do.
			for range d.one(2, 1000) {
				want, before := r.SeeNextToFit(), len(r.placed)
				for more := true; more && len(r.placed) == before; {
					more = r.Schedule(1)
				}
				if got := r.placed[before:]; len(got) == 0 && want == "" {
					break
				} else if !slices.Equal(got, []string{want}) {
					t.Fatalf("seed %d, round %d: placed %q, and it was the turn of %q", seed, round, got, want)
				}
				ask()
			}
			for range min(len(r.placed), d.one(1, 1, 5)) {
				i := d.upTo(len(r.placed) - 1)
				r.RemovePod(r.placed[i])
				r.placed = slices.Delete(r.placed, i, i+1)
			}
		}
		if violations := r.Check(); len(violations) > 0 || asks < 1000 {
			t.Errorf("seed %d: %d asks were made, and the checker found %v", seed, asks, violations)
		}
	}
}
