package present

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/quantity"
)

// PodSlots is the resource of which Kubernetes charges each pod one.
const PodSlots = "pods"

// Resources lists the names in any of the amounts, the most telling first: cores, memory,
// devices, and then what nearly every node has and few pods run short of.
func Resources(amounts ...map[string]int64) []string {
	var names []string
	for _, amount := range amounts {
		for name := range amount {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, CompareResources)
	return slices.Compact(names)
}

// CompareResources is the order of [Resources].
func CompareResources(a, b string) int {
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
}

const routine = 3

func rank(resource string) int {
	switch {
	case resource == quantity.VCore:
		return 0
	case resource == quantity.Memory:
		return 1
	case resource == PodSlots, resource == "ephemeral-storage", strings.HasPrefix(resource, "hugepages-"):
		return routine
	default:
		return 2
	}
}

// Columns picks the few resources of a partition that get a column each in a table.
func Columns(capacity map[string]int64) []string {
	const most = 3
	names := slices.DeleteFunc(Resources(capacity), func(name string) bool { return capacity[name] == 0 })
	if telling := slices.IndexFunc(names, func(name string) bool { return rank(name) == routine }); telling > 0 {
		names = names[:telling]
	}
	if len(names) == 0 {
		return []string{quantity.VCore, quantity.Memory}
	}
	return names[:min(most, len(names))]
}

// Amounts writes "2 vcore, 4Gi memory". It leaves out the count of pods, unless that is all.
func Amounts(amounts map[string]int64) string {
	var parts []string
	for _, name := range Resources(amounts) {
		if name != PodSlots || len(parts) == 0 {
			parts = append(parts, quantity.Format(name, amounts[name])+" "+name)
		}
	}
	return strings.Join(parts, ", ")
}

// Gauge is the use of one resource, as a bar shows it: Used, Foreign and Held side by
// side, on a track that ends at Scale.
type Gauge struct {
	Resource            string
	Used, Foreign, Held int64
	Guaranteed, Pending int64
	Scale               int64
	// Limited says that Scale is the object's own limit, and not just the size of the partition.
	Limited bool
}

// PartitionGauge measures a partition against its nodes.
func PartitionGauge(p *allotv1.PartitionInfo, resource string) Gauge {
	g := limitGauge(resource, p.GetCapacity().GetUsedCapacity(), p.GetCapacity().GetCapacity(), nil)
	g.Held, g.Pending = p.GetHeldResource()[resource], p.GetPendingResource()[resource]
	return g
}

// QueueGauge measures a queue against its max or, if it has none, against the partition's capacity.
func QueueGauge(q *allotv1.QueueInfo, capacity map[string]int64, resource string) Gauge {
	g := limitGauge(resource, q.GetAllocatedResource(), q.GetMaxResource(), capacity)
	g.Held, g.Guaranteed, g.Pending = q.GetHeldResource()[resource], q.GetGuaranteedResource()[resource], q.GetPendingResource()[resource]
	return g
}

// QueueGauges has a gauge for each resource that the queue uses, asks for or has a quota of.
func QueueGauges(q *allotv1.QueueInfo, capacity map[string]int64) []Gauge {
	names := Resources(q.GetAllocatedResource(), q.GetPendingResource(), q.GetMaxResource(), q.GetGuaranteedResource())
	if len(names) == 0 {
		names = Columns(capacity)[:1]
	}
	return Gauges(names, func(name string) Gauge { return QueueGauge(q, capacity, name) })
}

// NodeGauge measures a node against its capacity.
func NodeGauge(n *allotv1.NodeInfo, resource string) Gauge {
	g := limitGauge(resource, n.GetAllocated(), n.GetCapacity(), nil)
	g.Foreign, g.Held = n.GetOccupied()[resource], n.GetHeld()[resource]
	return g
}

// NodeState is "Schedulable" or "Cordoned".
func NodeState(n *allotv1.NodeInfo) string {
	if n.GetSchedulable() {
		return "Schedulable"
	}
	return "Cordoned"
}

func limitGauge(resource string, used, limit, capacity map[string]int64) Gauge {
	g := Gauge{Resource: resource, Used: used[resource]}
	if g.Scale, g.Limited = limit[resource]; !g.Limited {
		g.Scale = capacity[resource]
	}
	return g
}

// Gauges measures each of the resources.
func Gauges(resources []string, measure func(resource string) Gauge) []Gauge {
	gauges := make([]Gauge, len(resources))
	for i, name := range resources {
		gauges[i] = measure(name)
	}
	return gauges
}

// Fullest returns the gauge that is nearest its end, or the first of several. There must be one.
func Fullest(gauges []Gauge) Gauge {
	return slices.MaxFunc(gauges, func(a, b Gauge) int { return cmp.Compare(a.ratio(a.Taken()), b.ratio(b.Taken())) })
}

// Taken is what pods of any scheduler use.
func (g Gauge) Taken() int64 { return plus(g.Used, g.Foreign) }

// plus adds amounts, and stops at the largest.
func plus(a, b int64) int64 { return a + min(b, math.MaxInt64-max(0, a)) }

// ratio counts any use of a limit of zero as filling it.
func (g Gauge) ratio(amount int64) float64 {
	if g.Scale <= 0 {
		return float64(min(1, max(0, amount)))
	}
	return float64(amount) / float64(g.Scale)
}

// Percent is the share that is taken, rounded down, so that 100 means full. It can be more.
func (g Gauge) Percent() int {
	const absurd, roundingError = 1e6, 1e-9
	return int(min(absurd, 100*g.ratio(g.Taken())+roundingError))
}

// Full says that a limit is reached.
func (g Gauge) Full() bool { return g.Limited && g.Taken() > 0 && g.Taken() >= g.Scale }

// Over says that a limit is passed, as after it has been lowered.
func (g Gauge) Over() bool { return g.Limited && g.Taken() > g.Scale }

// Absent says that there is nothing to show: no use, no demand and no quota, as on a node without the device.
func (g Gauge) Absent() bool {
	return !g.Limited && g.Taken() == 0 && g.Held == 0 && g.Pending == 0 && g.Guaranteed == 0
}

// Format writes an amount of the gauge's resource.
func (g Gauge) Format(amount int64) string { return quantity.Format(g.Resource, amount) }

// Marks are where the parts of a bar end, in steps from its start.
type Marks struct {
	Used, Foreign, Held, Guaranteed int
}

// Marks lays the gauge out on a bar of so many steps. Anything above nothing gets a step,
// and only what reaches the scale gets the last.
func (g Gauge) Marks(steps int) Marks {
	at := func(amount int64) int {
		switch ratio := g.ratio(amount); {
		case ratio <= 0:
			return 0
		case ratio >= 1:
			return steps
		default:
			return min(steps-1, max(1, int(math.Round(ratio*float64(steps)))))
		}
	}
	return Marks{Used: at(g.Used), Foreign: at(g.Taken()), Held: at(plus(g.Taken(), g.Held)), Guaranteed: at(g.Guaranteed)}
}
