package workload

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/quantity"
)

// Builtin is a workload for measuring speed.
type Builtin struct {
	Name, About string
	build       func(Scale) *Workload
}

// Builtins are the built-in workloads: first the plain ones, then inputs chosen to be hard.
var Builtins = []Builtin{
	{"fill", "4,000 nodes; 10 jobs of 5,000 alike asks", fill},
	{"tenants", "5,000 nodes; 5,000 jobs of 10 asks, in 25 shapes", tenants},
	{"backlog", "2,000 full nodes and 50,000 waiting asks; 100 pods end at a time", backlog},
	{"policy", "tenants with 5,000 dynamic queues, 2,000 users under limits and 10 priorities", policy},
	{"gangs", "tenants with every job a gang", gangs},
	{"reclaim", "1,000 full nodes; a queue takes back its guarantee of 2,000 cores", reclaim(1)},
	{"constrained", "20,000 nodes; 100,000 asks with pools, anti-affinity and spread", constrained},
	{"reclaim-wide", "reclaim with the victims in 4,000 queues", reclaim(4000)},
	{"shapes", "tenants with every ask a different shape", distinctShapes},
	{"fragmented", "cores are free on some nodes and memory on others; the rest sort last", fragmented},
	{"singles", "tenants with one job per pod", singles},
	{"deep", "tenants in a binary tree of queues, 12 levels deep", deep},
	{"wide", "tenants in 5,000 sibling queues", wide},
	{"labels", "tenants with a label per node; each job selects 5 nodes", labelPerNode},
	{"taints", "tenants with a taint per node; each job tolerates 5", taintPerNode},
	{"churn", "tenants on 200 nodes, with pods that end within 20 ms", churning(tenants)},
	{"churn-shapes", "churn with cores and memory drawn at random for each ask", churning(scattered(tenants))},
	{"churn-wide", "churn-shapes in 5,000 sibling queues", churning(scattered(wide))},
	{"churn-quota", "churn-shapes, bound by the maximums of its queues", churning(scattered(capped))},
	{"churn-labels", "churn with each job selecting 5 nodes", churning(labelPerNode)},
	{"churn-gangs", "churn with every job a gang", churning(gangs)},
	{"churn-constrained", "constrained on 800 nodes, with pods that end within 20 ms", churning(constrained)},
	{"churn-singles", "churn with one job per pod", churning(singles)},
	{"churn-unique", "churn-shapes with one job per pod", churning(scattered(singles))},
	{"churn-deep", "churn in the queues of deep", churning(deep)},
	{"churn-policy", "churn with the queues and users of policy", churning(policy)},
}

// Build returns the workload at the given scale.
func (b Builtin) Build(scale Scale) *Workload {
	w := b.build(scale)
	w.Name, w.TimeScale = b.Name, 1
	return w
}

// Scale multiplies the nodes and the asks of a built-in workload. It is a flag value: "10", or "12.5,20".
type Scale struct {
	Nodes, Asks float64
}

const maxScale = 100

// Set parses one factor for both, or one for each.
func (s *Scale) Set(text string) error {
	nodes, asks, two := strings.Cut(text, ",")
	if !two {
		asks = nodes
	}
	for factor, text := range map[*float64]string{&s.Nodes: nodes, &s.Asks: asks} {
		value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if inRange := value > 0 && value <= maxScale; err != nil || !inRange {
			return fmt.Errorf("give a factor above 0 and up to %d, or two as NODES,ASKS", maxScale)
		}
		*factor = value
	}
	return nil
}

func (s *Scale) String() string {
	if s.Nodes == s.Asks {
		return fmt.Sprint(s.Nodes)
	}
	return fmt.Sprintf("%v,%v", s.Nodes, s.Asks)
}

// Type names the flag's value in help.
func (s *Scale) Type() string { return "N[,M]" }

func times(n int, factor float64) int {
	return max(1, int(math.Round(float64(n)*factor)))
}

const (
	core = 1000
	gib  = 1 << 30

	nodeCores = 32
	fanOut    = 10
)

func size(milliCores, bytes int64) map[string]int64 {
	return map[string]int64{quantity.VCore: milliCores, quantity.Memory: bytes, "pods": 1}
}

func nodeName(i int) string { return fmt.Sprintf("node-%05d", i) }

// cluster has standard nodes, and 10 parents of 10 leaves for queues. labels may be nil.
func cluster(nodes int, labels func(i int) map[string]string) *Workload {
	w := &Workload{Queues: queuesUnderRoot("", repeat(fanOut, func(p int) string {
		return fmt.Sprintf("{name: p%d, queues: [%s]}", p, repeat(fanOut, func(l int) string { return fmt.Sprintf("{name: l%d}", l) }))
	}))}
	capacity := map[string]int64{quantity.VCore: nodeCores * core, quantity.Memory: 256 * gib, "pods": 110}
	for i := range nodes {
		var own map[string]string
		if labels != nil {
			own = labels(i)
		}
		w.Nodes = append(w.Nodes, newNode(nodeName(i), capacity, own))
	}
	return w
}

// queuesUnderRoot writes a queues.yaml. more holds further lines for the partition.
func queuesUnderRoot(more, children string) []Queues {
	return []Queues{{Text: fmt.Sprintf(`partitions:
  - name: default
    %s
    queues:
      - name: root
        submitacl: "*"
        queues: [%s]
`, more, children)}}
}

func repeat(n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ", ")
}

// dealt returns the i-th job of those that are dealt round the standard queues.
func dealt(prefix string, i, pods int, shape *Shape) *Job {
	parent, leaf := strconv.Itoa(i%fanOut), strconv.Itoa(i/fanOut%fanOut)
	return &Job{
		ID: prefix + "-" + strconv.Itoa(i), Queue: "root.p" + parent + ".l" + leaf, Namespace: "tenant-" + parent,
		User: "user-" + parent + leaf, Groups: []string{"tenant-" + parent},
		Tasks: []*Task{{Name: "worker", Pods: pods, MinMembers: pods, Shape: shape, RunFor: Exactly(Never)}},
	}
}

func fill(s Scale) *Workload {
	w, shape := cluster(times(4000, s.Nodes), nil), newShape(size(core, gib), nil)
	jobs := times(10, s.Asks)
	pods := times(50_000, s.Asks) / jobs
	w.Series = []Series{{Count: jobs, Job: func(i int) *Job { return dealt("fill", i, pods, shape) }}}
	return w
}

// tenantSize goes through the 25 sizes from 0.25 to 4 cores and 0.5 to 8Gi. It shifts
// with each round of the queues, so that every queue sees every size.
func tenantSize(job int) int { return (job + job/(fanOut*fanOut)) % 25 }

func sizeNumber(n int) map[string]int64 { return size(core/4<<(n%5), gib/2<<(n/5)) }

func tenants(s Scale) *Workload {
	w := cluster(times(5000, s.Nodes), nil)
	var shapes [25]*Shape
	for n := range shapes {
		shapes[n] = newShape(sizeNumber(n), nil)
	}
	w.Series = []Series{{Count: times(5000, s.Asks), Job: func(i int) *Job { return dealt("job", i, 10, shapes[tenantSize(i)]) }}}
	return w
}

// tenantsWith changes each job of tenants.
func tenantsWith(s Scale, change func(i int, job *Job)) *Workload {
	w := tenants(s)
	plain := w.Series[0].Job
	w.Series[0].Job = func(i int) *Job {
		job := plain(i)
		change(i, job)
		return job
	}
	return w
}

func backlog(s Scale) *Workload {
	const podsPerJob, podCores, podsPerRound = 50, 4, 100
	nodes := times(2000, s.Nodes)
	w, shape := cluster(nodes, nil), newShape(size(podCores*core, 4*gib), nil)
	running, waiting := nodes*nodeCores/podCores, times(50_000, s.Asks)
	jobs := (running + waiting + podsPerJob - 1) / podsPerJob
	w.Series = []Series{{Count: jobs, Background: true, Job: func(i int) *Job { return dealt("job", i, podsPerJob, shape) }}}
	w.Turnover = &Turnover{
		Rounds: times(500, min(1, s.Asks)), Pods: min(podsPerRound, running, waiting),
		Job: func(i int) *Job { return dealt("job", jobs+i, podsPerJob, shape) },
	}
	return w
}

func policy(s Scale) *Workload {
	const groups = 20
	users := times(2000, s.Asks)
	w := tenantsWith(s, func(i int, job *Job) {
		job.Queue = fmt.Sprintf("root.p%d.team-%d", i%fanOut, i)
		job.User, job.Groups = "user-"+strconv.Itoa(i%users), []string{"group-" + strconv.Itoa(i%users%groups)}
		job.Tasks[0].Priority = int32(i / fanOut % 10)
	})
	// The limits are checked for every ask, and leave room for all of them.
	limits := fmt.Sprintf(`[{groups: [%s], maxresources: {vcore: %d}}, {users: ["*"], maxresources: {vcore: 200, memory: 400Gi}, maxapplications: 10}]`,
		repeat(groups, func(g int) string { return "group-" + strconv.Itoa(g) }), 200+times(12_000, s.Asks))
	w.Queues = queuesUnderRoot("placementrules: [{name: provided, create: true}]",
		repeat(fanOut, func(p int) string { return fmt.Sprintf("{name: p%d, parent: true, limits: %s}", p, limits) }))
	return w
}

func gangs(s Scale) *Workload {
	gang := &Gang{Hard: true}
	return tenantsWith(s, func(_ int, job *Job) { job.Gang = gang })
}

func reclaim(victimQueues int) func(Scale) *Workload {
	const podCores = 4
	return func(s Scale) *Workload {
		nodes, asks := times(1000, s.Nodes), times(500, s.Asks)
		w, shape := cluster(nodes, nil), newShape(size(podCores*core, 4*gib), nil)
		running := nodes * nodeCores / podCores
		queues := min(victimQueues, running)
		w.Queues = queuesUnderRoot("", fmt.Sprintf("{name: high, resources: {guaranteed: {vcore: %d}}, properties: {preemption.delay: 1ms}}, %s",
			asks*podCores, repeat(queues, func(q int) string { return fmt.Sprintf("{name: low%d}", q) })))
		w.Series = []Series{
			{Count: queues, Background: true, Job: func(i int) *Job {
				job := dealt("low", i, (running+i)/queues, shape)
				job.Queue = "root.low" + strconv.Itoa(i)
				return job
			}},
			{Count: 1, Job: func(i int) *Job {
				job := dealt("high", i, asks, shape)
				job.Queue = "root.high"
				return job
			}},
		}
		return w
	}
}

func constrained(s Scale) *Workload {
	const pools, zones, zoneLabel = 20, 3, "topology.kubernetes.io/zone"
	pool := func(i int) string { return "pool-" + strconv.Itoa(i%pools) }
	w := cluster(times(20_000, s.Nodes), func(i int) map[string]string {
		return map[string]string{"pool": pool(i), zoneLabel: "zone-" + strconv.Itoa(i%zones)}
	})
	w.Series = []Series{{Count: times(2000, s.Asks), Job: func(i int) *Job {
		job := dealt("job", i, 50, nil)
		rules := &allotv1.Constraints{NodeSelectors: onNodes(in("pool", pool(i/2)))}
		if i%2 == 0 {
			rules.AntiAffinity = []*allotv1.PodAffinityTerm{{Pods: podsOf(job), TopologyKey: HostLabel}}
		} else {
			rules.Spread = []*allotv1.TopologySpread{{Pods: podsOf(job), TopologyKey: zoneLabel, MaxSkew: 1}}
		}
		job.Tasks[0].Shape = newShape(size(core, gib), rules)
		return job
	}}}
	return w
}
