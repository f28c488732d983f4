package gateway_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/event"
	qt "github.com/allot-scheduler/allot/core/query/querytest"
	"github.com/allot-scheduler/allot/internal/testprocess"
)

func (s *site) discard(path string, headers ...string) {
	response := s.open(http.MethodGet, path, "", headers...)
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
		s.tb.Errorf("%s: status %d, error %v", path, response.StatusCode, err)
	}
}

// BenchmarkRead times each interface on each cluster. Pick with -bench Read/CLUSTER/INTERFACE.
func BenchmarkRead(b *testing.B) {
	for _, c := range clusters {
		b.Run(c.name, func(b *testing.B) {
			s := c.start(b)
			b.Run("grpc", func(b *testing.B) { benchmarkCalls(b, s, c) })
			b.Run("rest", func(b *testing.B) { benchmarkRoutes(b, s, c) })
			b.Run("ui", func(b *testing.B) { benchmarkPages(b, s, c) })
			b.Run("cli", func(b *testing.B) { benchmarkCommands(b, s, c) })
		})
	}
}

// measure reports the median and the slowest of the calls.
func measure(b *testing.B, name string, call func()) {
	b.Run(name, func(b *testing.B) {
		var times []time.Duration
		for b.Loop() {
			began := time.Now()
			call()
			times = append(times, time.Since(began))
		}
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
		b.ReportMetric(times[len(times)-1].Seconds()*1000, "worst-ms")
	})
}

func benchmarkCalls(b *testing.B, s *site, c cluster) {
	ctx, last := b.Context(), c.job(c.running+c.waiting-1)
	measure(b, "partitions", func() { qt.Must(s.Client.ListPartitions(ctx, &allotv1.ListPartitionsRequest{}))(b) })
	measure(b, "node", func() { qt.Must(s.Client.GetNode(ctx, &allotv1.GetNodeRequest{Node: "node-7"}))(b) })
	measure(b, "explain", func() { qt.Must(s.Client.Explain(ctx, &allotv1.ExplainRequest{Name: last.ID}))(b) })
	measure(b, "all-queues", func() { qt.Must(s.Client.GetQueueTree(ctx, &allotv1.GetQueueTreeRequest{}))(b) })
	measure(b, "all-nodes", func() { drain(b, qt.Must(s.Client.ListNodes(ctx, &allotv1.ListNodesRequest{}))(b)) })
}

func drain[T any](b *testing.B, stream grpc.ServerStreamingClient[T]) {
	for {
		if _, err := stream.Recv(); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			b.Fatal(err)
		}
	}
}

func benchmarkRoutes(b *testing.B, s *site, c cluster) {
	last := c.job(c.running + c.waiting - 1)
	for _, route := range [][]string{
		{"partitions", "/ws/v1/partitions"},
		{"queue", partition + "/queue/" + last.Queue},
		{"root", partition + "/queue/root"},
		{"application", partition + "/application/" + last.ID},
		{"node", partition + "/node/node-7"},
		{"user", partition + "/usage/user/user-7"},
		{"explain-application", partition + "/application/" + last.ID + "/explain"},
		{"explain-pod-by-name", partition + "/explain?pod=team/pod-" + last.ID + "-1"},
		{"utilizations", "/ws/v1/scheduler/node-utilizations"},
		{"events", "/ws/v1/events/batch?latest=true"},
		{"config", "/ws/v1/config"},
		{"metrics", "/ws/v1/metrics"},
		{"all-queues", partition + "/queues"},
		{"all-users", partition + "/usage/users"},
		{"all-nodes", partition + "/nodes"},
		{"all-nodes-gzip", partition + "/nodes", "Accept-Encoding", "gzip"},
		{"all-applications", partition + "/applications/active"},
		{"all-state", "/debug/fullstatedump"},
	} {
		measure(b, route[0], func() { s.discard(route[1], route[2:]...) })
	}
}

func benchmarkPages(b *testing.B, s *site, c cluster) {
	last := c.job(c.running + c.waiting - 1)
	for _, page := range [][2]string{
		{"overview", ""},
		{"queues", "queues"},
		{"queue-search", "queues?search=q4"},
		{"root", "queue?name=root"},
		{"leaf", "queue?name=" + last.Queue},
		{"applications", "applications"},
		{"waiting", "applications?state=waiting"},
		{"application-search", "applications?search=job-17&order=id"},
		{"last-applications", fmt.Sprint("applications?page=", (c.running+c.waiting)/25)},
		{"application", "application?id=" + last.ID},
		{"explain", "explain?name=pod-" + last.ID + "-1"},
		{"explain-nothing", "explain?name=nothing"},
		{"nodes", "nodes"},
		{"last-nodes", fmt.Sprint("nodes?resource=vcore&bucket=9&page=", c.nodes/50)},
		{"node", "node?name=node-7"},
		{"users", "users"},
		{"user", "user?name=user-7"},
		{"events", "events"},
		{"event-search", "events?object=nothing"},
		{"configuration", "configuration"},
		{"health", "health"},
	} {
		measure(b, page[0], func() { s.discard("/ui/default/" + page[1]) })
	}
}

// benchmarkCommands includes the start of the process.
func benchmarkCommands(b *testing.B, s *site, c cluster) {
	allot := testprocess.Program(b, "cmd/allot")
	for _, command := range [][2]string{
		{"partitions", "get partitions"},
		{"explain", "explain " + c.job(c.running+c.waiting-1).ID},
		{"all-queues", "get queues"},
		{"all-applications", "get apps"},
		{"all-nodes", "get nodes"},
		{"all-users", "get users"},
		{"all-nodes-json", "get nodes -o json"},
		{"all-nodes-yaml", "get nodes -o yaml"},
	} {
		measure(b, command[0], func() {
			if err := exec.Command(allot, append(strings.Fields(command[1]), "--core", s.Addr)...).Run(); err != nil {
				b.Fatal(command[1], ": ", err)
			}
		})
	}
}

// BenchmarkStart times a core from its launch to its first answer.
func BenchmarkStart(b *testing.B) {
	allot := testprocess.Program(b, "cmd/allot")
	for _, c := range []cluster{small, wide} {
		file := filepath.Join(b.TempDir(), "queues.yaml")
		if err := os.WriteFile(file, []byte(c.queuesYAML()), 0o600); err != nil {
			b.Fatal(err)
		}
		measure(b, c.name+"/core", func() {
			core := testprocess.Start(b, allot, "core", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--config", file)
			defer core.Kill()
			(&site{tb: b, url: core.Await(`http://[\d.]+:\d+`)[0], http: http.DefaultClient}).discard(partition + "/placementrules")
		})
		measure(b, c.name+"/validate", func() {
			if err := exec.Command(allot, "validate", file).Run(); err != nil {
				b.Fatal(err)
			}
		})
	}
}

// BenchmarkPolling has four clients poll the largest lists while jobs come and go. It reports the
// share of the engine's goroutine that they take, the most that the live heap grew by, and the slowest answer about a queue.
func BenchmarkPolling(b *testing.B) {
	s := standard.start(b)
	growth := watchHeap()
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
		s.discard(partition + "/queue/root.q0")
		slowest = max(slowest, time.Since(began))
		time.Sleep(100 * time.Millisecond)
	})
	p, _ := s.Partition("default")
	before := p.Status().Counters.ReadTime
	for b.Loop() {
		job := qt.Job{ID: "passing", Queue: "root.q0.q0", Pods: 50, Millicores: 1000}
		for until := time.Now().Add(time.Second); time.Now().Before(until); {
			s.shim.Send(job.Updates(), job.End())
		}
	}
	share := float64(p.Status().Counters.ReadTime-before) / float64(b.Elapsed())
	close(done)
	clients.Wait()
	b.ReportMetric(100*share, "%-of-engine")
	b.ReportMetric(float64(slowest.Milliseconds()), "slowest-queue-ms")
	b.ReportMetric(growth()/(1<<20), "heap-MiB")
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

// BenchmarkHealthCheck reports how long the recount holds up the engine.
func BenchmarkHealthCheck(b *testing.B) {
	s := standard.start(b)
	p, _ := s.Partition("default")
	for b.Loop() {
		if err := p.Read(b.Context(), func(e *engine.Engine, _ *event.Ring) { e.Check() }); err != nil {
			b.Fatal(err)
		}
	}
}
