package workload

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/quantity"
)

// These built-in workloads each defeat one shortcut that the plain ones allow.

func distinctShapes(s Scale) *Workload {
	return tenantsWith(s, func(i int, job *Job) {
		pods := job.Tasks[0].Pods
		splitTask(job, func(n int) *Shape {
			serial, resources := int64(i*pods+n), sizeNumber(tenantSize(i))
			resources[quantity.VCore] += serial % 97
			resources[quantity.Memory] += serial << 10
			return newShape(resources, nil)
		})
	})
}

// splitTask replaces the one task of a job with a task for each of its pods.
func splitTask(job *Job, shape func(pod int) *Shape) {
	template := *job.Tasks[0]
	job.Tasks = make([]*Task, template.Pods)
	for n := range job.Tasks {
		task := template
		task.Pods, task.Shape = 1, shape(n)
		job.Tasks[n] = &task
	}
}

// fragmented puts one large pod on each node. The two thirds of the nodes that look
// emptiest lack either cores or memory, so only the rest can take the asks.
func fragmented(s Scale) *Workload {
	kinds := []map[string]int64{size(31*core+750, gib), size(core/4, 255*gib), size(17*core, 140*gib)}
	perKind := times(2000, s.Nodes)
	w := cluster(perKind*len(kinds), func(i int) map[string]string { return map[string]string{"kind": strconv.Itoa(i % len(kinds))} })
	small := newShape(size(core/2, 2*gib), nil)
	w.Series = []Series{
		{Count: len(kinds), Background: true, Job: func(i int) *Job {
			return dealt("large", i, perKind, newShape(kinds[i], &allotv1.Constraints{NodeSelectors: onNodes(in("kind", strconv.Itoa(i)))}))
		}},
		{Count: times(5000, s.Asks), Job: func(i int) *Job { return dealt("job", i, 10, small) }},
	}
	return w
}

func singles(s Scale) *Workload {
	w := tenantsWith(s, func(_ int, job *Job) { job.Tasks[0].Pods = 1 })
	w.Series[0].Count *= 10
	return w
}

func deep(s Scale) *Workload {
	const levels = 12
	w := tenantsWith(s, func(i int, job *Job) {
		var path strings.Builder
		path.WriteString("root")
		for level := range levels {
			path.WriteString([]string{".q0", ".q1"}[i>>level&1])
		}
		job.Queue = path.String()
	})
	tree := "{name: q0}, {name: q1}"
	for range levels - 1 {
		tree = fmt.Sprintf("{name: q0, queues: [%s]}, {name: q1, queues: [%[1]s]}", tree)
	}
	w.Queues = queuesUnderRoot("", tree)
	return w
}

func wide(s Scale) *Workload {
	const queues = 5000
	w := tenantsWith(s, func(i int, job *Job) { job.Queue = "root.q" + strconv.Itoa(i%queues) })
	w.Queues = queuesUnderRoot("", repeat(queues, func(q int) string { return fmt.Sprintf("{name: q%d}", q) }))
	return w
}

// tenantsOnOwnNodes gives each job rules that admit five nodes from across the cluster.
func tenantsOnOwnNodes(s Scale, mark func(node *allotv1.Node), admit func(names []string) *allotv1.Constraints) *Workload {
	nodes := times(5000, s.Nodes)
	w := tenantsWith(s, func(i int, job *Job) {
		names := make([]string, 5)
		for n := range names {
			names[n] = nodeName((i + n*(nodes/len(names)+1)) % nodes)
		}
		job.Tasks[0].Shape = newShape(sizeNumber(tenantSize(i)), admit(names))
	})
	for _, node := range w.Nodes {
		mark(node.Node)
	}
	return w
}

func labelPerNode(s Scale) *Workload {
	return tenantsOnOwnNodes(s,
		func(node *allotv1.Node) { node.Labels["slot"] = node.Name },
		func(names []string) *allotv1.Constraints {
			return &allotv1.Constraints{NodeSelectors: onNodes(in("slot", names...))}
		})
}

func taintPerNode(s Scale) *Workload {
	return tenantsOnOwnNodes(s,
		func(node *allotv1.Node) {
			node.Taints = []*allotv1.Taint{{Key: "dedicated", Value: node.Name, Effect: allotv1.TaintEffect_TAINT_EFFECT_NO_SCHEDULE}}
		},
		func(names []string) *allotv1.Constraints {
			rules := &allotv1.Constraints{}
			for _, name := range names {
				rules.Tolerations = append(rules.Tolerations, &allotv1.Toleration{Key: "dedicated", Value: name})
			}
			return rules
		})
}
