package engine_test

import (
	"fmt"
	"math/rand/v2"
	"time"

	"pgregory.net/rapid"

	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/constraint"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/resource"
)

const (
	gpu       = "gpu"
	maxWeight = 3
)

var namespaces = []string{"x", "x", "y"}

// scope says which features random input uses, beyond queues, limits and holds.
type scope struct{ constraints, gangs, preemption bool }

// dice makes random input. Everything is small, so that things often meet. Rapid chooses
// the seed and the actions; the details are drawn evenly, since its own lean toward extremes.
type dice struct {
	scope
	rand *rand.Rand
}

func newDice(t *rapid.T, s scope) dice {
	return dice{s, rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), rapid.Uint64().Draw(t, "stream")))}
}

func (d dice) upTo(n int) int          { return d.rand.IntN(n + 1) }
func (d dice) chance(percent int) bool { return d.rand.IntN(100) < percent }
func (d dice) one(of ...int) int       { return pick(d, of...) }

func pick[T any](d dice, of ...T) T { return of[d.rand.IntN(len(of))] }

func (d dice) nodeName() string { return fmt.Sprint("n", d.upTo(4)) }
func (d dice) appID() string    { return fmt.Sprint("app", d.upTo(7)) }
func (d dice) labels() []string { return pick(d, nil, []string{"app=a"}, []string{"app=b", "tier=1"}) }

func (d dice) queuePath() string {
	return pick(d, "root.a", "root.b", "root.p.c", "root.p.d", "root.dynamic1", "root.dynamic2")
}

func (d dice) node() engine.Node {
	n := engine.Node{Name: d.nodeName(), Cordoned: d.chance(8)}
	n.Capacity = resource.Named{resource.VCore: int64(d.one(4, 6, 8)), resource.Memory: int64(d.one(6, 12)), gpu: int64(d.one(0, 0, 2))}
	if n.Labels = map[string]string{"host": n.Name}; d.chance(90) {
		n.Labels["zone"] = pick(d, "east", "west")
	}
	if d.chance(20) {
		n.Taints = []constraint.Taint{{Key: "team", Value: pick(d, "a", "b"), Effect: pick(d, constraint.NoSchedule, constraint.PreferNoSchedule)}}
	}
	return n
}

func (d dice) shape() engine.Shape {
	s := engine.Shape{Resources: resource.Named{resource.VCore: int64(d.one(1, 1, 2, 4)), resource.Memory: int64(d.one(0, 1, 3))}}
	if d.chance(10) {
		s.Resources[gpu] = 1
	}
	c := &s.Constraints
	if d.chance(15) {
		c.NodeSelectors = []constraint.NodeSelector{{d.nodeTerm(), d.nodeTerm()}}
	}
	if d.chance(40) {
		c.Tolerations = []constraint.Toleration{{Key: "team", Value: "a", AnyValue: d.chance(50)}}
	}
	if d.constraints {
		d.socialize(c)
	}
	return s
}

func (d dice) socialize(c *constraint.Spec) {
	term := func() constraint.AffinityTerm {
		return constraint.AffinityTerm{Pods: d.podSelector(), TopologyKey: pick(d, "host", "zone"), Weight: int32(d.one(0, 0, 1, maxWeight))}
	}
	for d.chance(20) {
		c.Affinity = append(c.Affinity, term())
	}
	for d.chance(25) {
		c.AntiAffinity = append(c.AntiAffinity, term())
	}
	if d.chance(25) {
		c.Spread = []constraint.Spread{{
			Pods: d.podSelector(), TopologyKey: pick(d, "host", "zone"), MaxSkew: int32(d.one(1, 2)), MinDomains: int32(d.one(0, 0, 3)),
			Preferred: d.chance(25), IgnoreNodeSelectors: d.chance(30), HonorTaints: d.chance(30),
		}}
	}
	if d.chance(20) {
		name := pick(d, "port", "volume")
		c.Claims = []constraint.Claim{{Name: name, Exclusive: d.chance(70), ClusterWide: name == "volume"}}
	}
	for d.chance(20) {
		c.NodePreferences = append(c.NodePreferences, constraint.NodePreference{Weight: int32(1 + d.upTo(maxWeight-1)), Term: d.nodeTerm()})
	}
}

func (d dice) nodeTerm() constraint.NodeTerm {
	return constraint.NodeTerm{Labels: []constraint.Requirement{pick(d,
		constraint.Requirement{Key: "zone", Operator: constraint.In, Values: []string{"east"}},
		constraint.Requirement{Key: "host", Operator: constraint.In, Values: []string{d.nodeName(), d.nodeName()}},
		constraint.Requirement{Key: "host", Operator: constraint.NotIn, Values: []string{d.nodeName()}},
		constraint.Requirement{Key: "zone", Operator: constraint.DoesNotExist},
	)}}
}

func (d dice) podSelector() constraint.PodSelector {
	return constraint.PodSelector{Namespaces: []string{"x"}, AllNamespaces: d.chance(50), Labels: []constraint.Requirement{pick(d,
		constraint.Requirement{Key: "app", Operator: constraint.In, Values: []string{"a"}},
		constraint.Requirement{Key: "app", Operator: constraint.In, Values: []string{"a", "b"}},
		constraint.Requirement{Key: "tier", Operator: constraint.In, Values: []string{"1"}},
		constraint.Requirement{Key: "tier", Operator: constraint.Exists},
	)}}
}

func (d dice) gang(shapes int) *engine.Gang {
	g := &engine.Gang{Hard: d.chance(50), Timeout: time.Duration(d.one(5, 60, 0)) * time.Second}
	for _, name := range []string{"workers", "head"}[:d.one(1, 2)] {
		g.Groups = append(g.Groups, engine.TaskGroup{
			Name: name, Min: d.one(0, 1, 2, 2, 4), Shape: engine.ShapeID(1 + d.upTo(shapes-1)), Namespace: "x", Labels: d.labels(),
		})
	}
	return g
}

// openPartition has the rules and the ACL of every random one: any queue may be asked for, and is made if need be.
var openPartition = func() *config.Partition {
	c, err := config.Parse([]byte(`partitions: [{name: default, placementrules: [{name: provided, create: true}], queues: [{name: root, submitacl: "*"}]}]`))
	if err != nil {
		panic(err)
	}
	return c.Partitions[0]
}()

// partitionConfig does not keep to what validation demands: the engine must make sense of any quotas.
func (d dice) partitionConfig() *config.Partition {
	p, root, template := *openPartition, *openPartition.Root, d.settings()
	p.Root, root.Template, root.Limits = &root, &template, d.limits()
	p.NodeSort, p.QuotaPreemption = pick(d, "fair", "binpacking"), true
	p.NodeWeights = pick(d, p.NodeWeights, map[string]float64{resource.VCore: 3, gpu: 1})
	queue := func(path, name string, children ...*config.Queue) *config.Queue {
		return &config.Queue{Name: name, Path: path + name, Parent: children != nil, Children: children, Settings: d.settings(), Limits: d.limits()}
	}
	root.Children = []*config.Queue{queue("root.", "a"), queue("root.", "b"), queue("root.", "p", queue("root.p.", "c"), queue("root.p.", "d"))}
	return &p
}

func (d dice) settings() config.Settings {
	quotas := func(percent int, values ...int) config.Quotas {
		q := config.Quotas{}
		for name, chance := range []int{percent, percent / 4} {
			if key := []string{resource.VCore, resource.Memory}[name]; d.chance(chance / 4) {
				q[key] = config.Quota{Value: int64(d.one(30, 50, 80)) * config.Whole / 100, Relative: true}
			} else if d.chance(chance) {
				q[key] = config.Quota{Value: int64(d.one(values...))}
			}
		}
		return q
	}
	s := config.Settings{Max: quotas(30, 4, 8, 12), Guaranteed: quotas(50, 2, 4, 8), MaxApplications: d.one(0, 0, 0, 0, 1, 2)}
	s.Properties = map[string]string{"preemption.delay": "1s"}
	for _, property := range [][2]string{
		{"application.sort.policy", "fair"}, {"application.sort.policy", "fair"}, {"application.sort.priority", "disabled"},
		{"priority.policy", "fence"}, {"priority.offset", pick(d, "-2", "3")}, {"quota.preemption.delay", "2s"},
		{"preemption.policy", pick(d, "fence", "disabled")},
	} {
		if d.chance(15) {
			s.Properties[property[0]] = property[1]
		}
	}
	return s
}

func (d dice) limits() []config.Limit {
	var limits []config.Limit
	for _, limit := range []config.Limit{{Users: []string{"ana"}}, {Users: []string{"*"}}, {Groups: []string{"dev"}}, {Groups: []string{"*"}}} {
		if d.chance(10) {
			limit.MaxResources, limit.MaxApplications = resource.Named{resource.VCore: int64(d.one(4, 10))}, d.one(0, 0, 2)
			limits = append(limits, limit)
		}
	}
	return limits
}
