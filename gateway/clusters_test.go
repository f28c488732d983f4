package gateway_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	qt "github.com/allot-scheduler/allot/core/query/querytest"
	"github.com/allot-scheduler/allot/gateway"
)

// cluster is a state for benchmarks to read. Its nodes are full, and each has a label of its own.
type cluster struct {
	name         string
	nodes, users int
	// fanout is how many children each queue has, level by level.
	fanout []int
	// running and waiting count jobs.
	running, waiting, podsEach int
}

var (
	small    = cluster{name: "small", nodes: 50, users: 10, fanout: []int{2, 5}, running: 50, waiting: 25, podsEach: 10}
	standard = cluster{name: "standard", nodes: 5000, users: 500, fanout: []int{10, 10}, running: 3000, waiting: 1000, podsEach: 50}
	wide     = cluster{name: "wide", nodes: 5000, users: 2000, fanout: []int{10, 500}, running: 15_000, waiting: 5000, podsEach: 10}
	clusters = []cluster{
		small, standard, wide,
		{name: "deep", nodes: 5000, users: 500, fanout: []int{2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2}, running: 3000, waiting: 1000, podsEach: 50},
		{name: "job-per-pod", nodes: 5000, users: 500, fanout: []int{10, 10}, running: 150_000, waiting: 50_000, podsEach: 1},
		{name: "50000-nodes", nodes: 50_000, users: 500, fanout: []int{10, 10}, running: 3000, waiting: 1000, podsEach: 50},
	}
)

func (c cluster) queuesYAML() string {
	var text strings.Builder
	text.WriteString("partitions:\n- queues:\n  - name: root\n    submitacl: '*'\n")
	var children func(indent string, fanout []int)
	children = func(indent string, fanout []int) {
		text.WriteString(indent + "queues:\n")
		for i := range fanout[0] {
			if fmt.Fprintf(&text, "%s- name: q%d\n", indent, i); len(fanout) > 1 {
				children(indent+"  ", fanout[1:])
			} else {
				text.WriteString(indent + "  resources: {guaranteed: {vcore: 4, memory: 16Gi}, max: {vcore: 100000, memory: 400Ti}}\n")
			}
		}
	}
	children("    ", c.fanout)
	return text.String()
}

// job spreads the jobs over the leaves and the users. Those that wait come in 25 sizes.
func (c cluster) job(number int) qt.Job {
	job := qt.Job{ID: fmt.Sprint("job-", number), Queue: "root", User: fmt.Sprint("user-", number%c.users), Pods: c.podsEach, Millicores: 1000}
	if number >= c.running {
		job.Millicores += uint64(number % 25)
	}
	for _, children := range c.fanout {
		job.Queue, number = fmt.Sprint(job.Queue, ".q", number%children), number/children
	}
	return job
}

func (c cluster) start(b *testing.B) *site {
	b.Helper()
	s := newSite(b, gateway.Options{})
	s.shim = s.Connect(b, c.queuesYAML())
	var batch []*allotv1.Update
	add := func(updates []*allotv1.Update, flush bool) {
		if batch = append(batch, updates...); flush || len(batch) >= 2000 {
			s.shim.Send(batch)
			s.Clock.Advance(time.Millisecond)
			batch = nil
		}
	}
	for n := range c.nodes {
		name := fmt.Sprint("node-", n)
		add(qt.Node(name, int64(c.running*c.podsEach/c.nodes), "zone=a", "kubernetes.io/hostname="+name), false)
	}
	for j := range c.running + c.waiting {
		updates := c.job(j).Updates()
		for i, update := range updates[2:] {
			update.GetPod().Key = fmt.Sprintf("%08d-0000-4000-8000-%012d", j, i)
		}
		if add(updates, j == c.running-1); j == c.running-1 {
			qt.Eventually(b, "the nodes are full", func() bool { return s.shim.Placements() == c.running*c.podsEach })
		}
	}
	add(nil, true)
	s.shim.Pass(time.Second)
	return s
}
