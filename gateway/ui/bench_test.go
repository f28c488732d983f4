package ui_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkPages times each page over HTTP, on 5,000 nodes with 150,000 placed and 50,000
// waiting pods. Those are in 5,000 configured queues, of 2,000 users, and in 18,001
// applications, of which one has 20,000 pods.
func BenchmarkPages(b *testing.B) {
	c := startCore(b)
	c.mock(writeFile(b, largeCluster()))
	c.await("/ui/default/queue?name=root", "150,000 placed, 50,000 waiting")
	for _, page := range []string{
		"", "?range=day", "queues", "queues?page=100", "queues?search=q49", "queue?name=root.p7", "queue?name=root.p7.q4997",
		"applications", "applications?state=waiting", "applications?search=job-17&order=id", "applications?page=700",
		"application?id=large", "application?id=large&pods=placed&page=100", "application?id=job-18000", "explain?name=job-18000-worker-9", "explain?name=nothing",
		"nodes", "nodes?resource=vcore&bucket=9&page=90", "node?name=node-4000", "users", "user?name=user-7", "events", "events?object=nothing", "configuration", "health",
	} {
		b.Run(cmp.Or(page, "overview"), func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				start := time.Now()
				if _, code, body := get(b, c.url+"/ui/default/"+page); code != http.StatusOK {
					b.Fatalf("%d: %s", code, body)
				}
				times = append(times, time.Since(start))
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
			b.ReportMetric(times[len(times)-1].Seconds()*1000, "worst-ms")
		})
	}
}

func largeCluster() string {
	const parents, leaves = 10, 5000
	var queues strings.Builder
	var paths, users []string
	for p := range parents {
		fmt.Fprintf(&queues, "\n            - name: p%d\n              queues:", p)
		for q := p; q < leaves; q += parents {
			fmt.Fprintf(&queues, "\n                - {name: q%d, resources: {max: {vcore: 100000}}}", q)
			paths = append(paths, fmt.Sprintf("root.p%d.q%d", p, q))
		}
	}
	for u := range 2000 {
		users = append(users, fmt.Sprint("user-", u))
	}
	return fmt.Sprintf(`
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:%s
nodes: [{name: node, count: 5000, resources: {cpu: 30, memory: 256Gi, pods: 110}}]
jobs:
  - {name: large, queue: root.p0.q0, user: user-0, pods: 20000, resources: {cpu: 1, memory: 1Gi, pods: 1}}
  - {name: job, count: 18000, pods: 10, resources: {cpu: 1, memory: 1Gi, pods: 1}, queue: [%s], user: [%s]}
`, queues.String(), strings.Join(paths, ", "), strings.Join(users, ", "))
}
