package process

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/allot-scheduler/allot/internal/testprocess"
	"github.com/allot-scheduler/allot/shims/mock"
	"github.com/allot-scheduler/allot/shims/mock/workload"
)

// run is a workload that has been played against a fresh core. Both programs are still up.
type run struct {
	mock.Summary
	core *core
	mock *testprocess.Process
	// note records a figure.
	note func(unit string, value float64)
}

// measure plays a workload once for each iteration, and reports the median of each figure.
// The time per operation is the mock's, which leaves out starting the programs and adding the nodes.
func measure(b *testing.B, then func(run), args ...string) {
	testprocess.Program(b, "cmd/allot")
	figures := map[string][]float64{}
	for b.Loop() {
		r := run{core: startCore(b), note: func(unit string, value float64) { figures[unit] = append(figures[unit], value) }}
		r.mock = startMock(b, r.core.grpc, append(args, "--stay")...)
		r.Summary = summaryOf(b, r.mock)
		r.note("ns/op", r.Seconds*1e9)
		r.note("placements/s", r.PlacementsPerSecond)
		r.note("core-MiB", peakMemory(b, r.core.PID()))
		r.note("core-cpu-s", cpuSeconds(b, r.core.PID()))
		r.note("mock-cpu-s", cpuSeconds(b, r.mock.PID()))
		then(r)
		r.mock.Kill()
		r.core.Kill()
	}
	for _, unit := range slices.Sorted(maps.Keys(figures)) {
		values := slices.Sorted(slices.Values(figures[unit]))
		b.ReportMetric(values[len(values)/2], unit)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

func peakMemory(b *testing.B, pid int) (mebibytes float64) {
	return float64(must(must(procfs.NewProc(pid))(b).NewStatus())(b).VmHWM) / (1 << 20)
}

func cpuSeconds(b *testing.B, pid int) float64 {
	return must(must(procfs.NewProc(pid))(b).Stat())(b).CPUTime()
}

// complete fails a benchmark whose figure would be for less work than its name says.
func complete(b *testing.B, name string) func(run) {
	return func(r run) {
		switch reclaims := name == "reclaim" || name == "reclaim-wide"; {
		case name != "backlog" && r.Waiting > 0:
			b.Fatalf("pods were left waiting: %+v", r.Reasons)
		case reclaims && r.Evicted != r.Placed, !reclaims && r.Evicted > 0:
			b.Fatalf("%d pods were evicted to place %d", r.Evicted, r.Placed)
		}
	}
}

func BenchmarkBuiltin(b *testing.B) {
	for _, w := range workload.Builtins {
		b.Run(w.Name, func(b *testing.B) { measure(b, complete(b, w.Name), w.Name) })
	}
}

func BenchmarkTenTimes(b *testing.B) {
	for _, name := range []string{"fill", "tenants", "backlog"} {
		b.Run(name, func(b *testing.B) { measure(b, complete(b, name), name, "--scale", "10") })
	}
}

func BenchmarkIdleUnderBacklog(b *testing.B) {
	const settle, window = 2 * time.Second, 5 * time.Second
	measure(b, func(r run) {
		time.Sleep(settle)
		before := cpuSeconds(b, r.core.PID())
		time.Sleep(window)
		r.note("idle-cores", (cpuSeconds(b, r.core.PID())-before)/window.Seconds())
	}, "backlog")
}

// BenchmarkResync kills the core, and times from then until a new one has the whole cluster.
func BenchmarkResync(b *testing.B) {
	for _, size := range []struct{ name, scale string }{{"5000-nodes-150000-pods", "1.25,3"}, {"50000-nodes-1000000-pods", "12.5,20"}} {
		b.Run(size.name, func(b *testing.B) {
			measure(b, func(r run) {
				complete(b, "fill")(r)
				began := time.Now()
				r.core.crash()
				r.mock.Await(`The core has the cluster.*"session": 2`)
				r.note("resync-s", time.Since(began).Seconds())
				r.note("resync-MiB", peakMemory(b, r.core.PID()))
			}, "fill", "--scale", size.scale)
		})
	}
}

// BenchmarkTrace has nothing to run without ALLOT_TRACE.
func BenchmarkTrace(b *testing.B) {
	dir := os.Getenv("ALLOT_TRACE")
	if dir == "" {
		return
	}
	for _, pods := range []string{"default", "gpuspec33"} {
		b.Run(pods, func(b *testing.B) {
			measure(b, func(r run) {
				r.note("answered-s", r.AnsweredSeconds)
				r.note("placed", float64(r.Placed))
			}, "--at-once", "--nodes", filepath.Join(dir, "openb_node_list_all_node.csv"), filepath.Join(dir, "openb_pod_list_"+pods+".csv"))
		})
	}
}

// BenchmarkNewJobs shows that what a new job costs does not depend on what runs or waits already.
func BenchmarkNewJobs(b *testing.B) {
	for _, scene := range []struct {
		name             string
		running, waiting int
	}{{"empty", 0, 0}, {"8000-running", 8000, 0}, {"50000-waiting-too", 8000, 50_000}} {
		b.Run(scene.name, func(b *testing.B) {
			measure(b, func(r run) {
				if r.Placed != 3000 || r.Waiting != scene.waiting {
					b.Fatalf("the outcome is %v", r.Counts)
				}
			}, writeFile(b, "jobs.yaml", fmt.Sprintf(`
nodes: [{count: 1000, resources: {cpu: 32, memory: 256Gi, pods: 110}}]
jobs:
  - {name: running, background: true, count: %d, resources: {cpu: 1, memory: 1Gi, pods: 1}}
  - {name: too-large, background: true, count: %d, resources: {cpu: 64, memory: 1Gi, pods: 1}}
  - {name: new, count: 3000, resources: {cpu: 1, memory: 1Gi, pods: 1}}
`, scene.running, scene.waiting)))
		})
	}
}
