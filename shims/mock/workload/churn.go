package workload

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"
)

// These built-in workloads keep a cluster full, so that what waits is of many kinds and each
// pod that ends has room for only some of them.

// leastNodes is a scale at which every pool and zone of constrained has nodes.
const leastNodes = 0.003

// churning plays the jobs of a workload on a twenty-fifth of its nodes, with pods that end within 20 ms.
func churning(build func(Scale) *Workload) func(Scale) *Workload {
	return func(s Scale) *Workload {
		w := build(Scale{Nodes: max(s.Nodes/25, leastNodes), Asks: s.Asks})
		lasting := w.Series[0].Job
		w.Series[0].Job = func(i int) *Job {
			job := lasting(i)
			for _, task := range job.Tasks {
				task.RunFor = Range{0, 20 * time.Millisecond}
			}
			return job
		}
		return w
	}
}

// scattered gives each ask a size of its own, with cores and memory drawn apart, so that some nodes run out of each.
func scattered(build func(Scale) *Workload) func(Scale) *Workload {
	return func(s Scale) *Workload {
		w := build(s)
		alike := w.Series[0].Job
		w.Series[0].Job = func(i int) *Job {
			job, random := alike(i), rand.New(rand.NewPCG(uint64(i), 0))
			splitTask(job, func(int) *Shape { return newShape(size(core/4+random.Int64N(4*core), gib+random.Int64N(32*gib)), nil) })
			return job
		}
		return w
	}
}

// capped has room on its nodes, but each parent queue may use only a twentieth of them.
func capped(s Scale) *Workload {
	s.Nodes *= 2
	w := tenants(s)
	leaves := repeat(fanOut, func(l int) string { return "{name: l" + strconv.Itoa(l) + "}" })
	w.Queues = queuesUnderRoot("", repeat(fanOut, func(p int) string {
		return fmt.Sprintf("{name: p%d, resources: {max: {vcore: %d}}, queues: [%s]}", p, max(5, len(w.Nodes)*nodeCores/20), leaves)
	}))
	return w
}
