package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"runtime/metrics"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/event"
	qt "github.com/allot-scheduler/allot/core/query/querytest"
	"github.com/allot-scheduler/allot/gateway"
)

// newLargeSite has 5,000 nodes that are full with 150,000 pods, and 50,000 that wait,
// in 4,000 jobs of 500 users in 100 queues.
func newLargeSite(b *testing.B) *site {
	b.Helper()
	const nodes, running, waiting, podsEach = 5000, 3000, 1000, 50
	var parents []string
	for p := range 10 {
		parents = append(parents, fmt.Sprintf("{name: p%d, queues: [{name: q%s}]}", p, strings.Join(strings.Split("0123456789", ""), "}, {name: q")))
	}
	s := newSite(b, gateway.Options{})
	s.shim = s.Connect(b, qt.OpenQueues(strings.Join(parents, ", ")))
	var batch []*allotv1.Update
	for n := range nodes {
		batch = append(batch, qt.Node(fmt.Sprintf("node-%04d", n), 30, "zone=a", "pool=batch")...)
	}
	s.shim.Send(batch)
	for j := range running + waiting {
		job := qt.Job{ID: fmt.Sprint("job-", j), Queue: fmt.Sprintf("root.p%d.q%d", j%10, j/10%10), User: fmt.Sprint("user", j%500), Pods: podsEach, Millicores: 1000}
		if j >= running {
			qt.Eventually(b, "the nodes are full", func() bool { return s.shim.Placements() == running*podsEach })
			job.Millicores += uint64(j % 25)
		}
		updates := job.Updates()
		for i, update := range updates[2:] {
			update.GetPod().Key = fmt.Sprintf("%08d-0000-4000-8000-%012d", j, i)
		}
		s.shim.Send(updates)
	}
	s.shim.Pass(time.Second)
	return s
}

func (s *site) discard(path string, headers ...string) int64 {
	response := s.open(http.MethodGet, path, "", headers...)
	defer response.Body.Close()
	size, err := io.Copy(io.Discard, response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		s.tb.Errorf("%s: status %d, error %v", path, response.StatusCode, err)
	}
	return size
}

// BenchmarkRoutes reports, beside the time, the body's size and the most that the live heap grew by.
func BenchmarkRoutes(b *testing.B) {
	s := newLargeSite(b)
	for _, route := range [][]string{
		{"partitions", "/ws/v1/partitions"},
		{"queues", partition + "/queues"},
		{"application", partition + "/application/job-3999"},
		{"node", partition + "/node/node-2500"},
		{"user", partition + "/usage/user/user7"},
		{"explain-application", partition + "/application/job-3999/explain"},
		{"explain-pod-by-name", partition + "/explain?pod=team/pod-job-3999-50"},
		{"page-of-applications", partition + "/applications/active?waiting=true&limit=50&max_pods=0&explain=true"},
		{"page-of-nodes", partition + "/nodes?offset=4000&limit=50&max_pods=0"},
		{"utilizations", "/ws/v1/scheduler/node-utilizations"},
		{"events", "/ws/v1/events/batch?latest=true"},
		{"metrics", "/ws/v1/metrics"},
		{"all-users", partition + "/usage/users"},
		{"all-nodes", partition + "/nodes"},
		{"all-nodes-gzip", partition + "/nodes", "Accept-Encoding", "gzip"},
		{"all-applications", partition + "/applications/active"},
		{"dump", "/debug/fullstatedump"},
	} {
		b.Run(route[0], func(b *testing.B) {
			growth := watchHeap()
			var size int64
			for b.Loop() {
				size = s.discard(route[1], route[2:]...)
			}
			b.ReportMetric(float64(size)/(1<<20), "body-MiB")
			b.ReportMetric(growth()/(1<<20), "heap-MiB")
		})
	}
}

// watchHeap returns a function that ends the watch, and gives the live heap's highest rise.
func watchHeap() func() float64 {
	live := func() float64 {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		return float64(sample[0].Value.Uint64())
	}
	runtime.GC()
	before, rise := live(), make(chan float64)
	go func() {
		for highest := 0.0; ; highest = max(highest, live()-before) {
			select {
			case rise <- highest:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	}()
	return func() float64 { return <-rise }
}

// BenchmarkPolling has four clients poll the largest lists while jobs come and go. It reports the
// share of the engine's goroutine that they take, and the slowest answer about a queue.
func BenchmarkPolling(b *testing.B) {
	s := newLargeSite(b)
	done := make(chan struct{})
	var clients sync.WaitGroup
	var slowest time.Duration
	repeat := func(call func()) {
		clients.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
					call()
				}
			}
		})
	}
	for _, list := range []string{"/nodes", "/nodes", "/applications/active", "/applications/active"} {
		repeat(func() { s.discard(partition + list) })
	}
	repeat(func() {
		began := time.Now()
		s.discard(partition + "/queue/root.p0")
		slowest = max(slowest, time.Since(began))
		time.Sleep(100 * time.Millisecond)
	})
	p, _ := s.Partition("default")
	before := p.Status().Counters.ReadTime
	for b.Loop() {
		job := qt.Job{ID: "passing", Queue: "root.p0.q0", Pods: 50, Millicores: 1000}
		for until := time.Now().Add(time.Second); time.Now().Before(until); {
			s.shim.Send(job.Updates(), job.End())
		}
	}
	share := float64(p.Status().Counters.ReadTime-before) / float64(b.Elapsed())
	close(done)
	clients.Wait()
	b.ReportMetric(100*share, "%-of-engine")
	b.ReportMetric(float64(slowest.Milliseconds()), "slowest-queue-ms")
}

// BenchmarkHealthCheck reports how long the recount holds up the engine.
func BenchmarkHealthCheck(b *testing.B) {
	s := newLargeSite(b)
	p, _ := s.Partition("default")
	for b.Loop() {
		if err := p.Read(b.Context(), func(e *engine.Engine, _ *event.Ring) { e.Check() }); err != nil {
			b.Fatal(err)
		}
	}
}
