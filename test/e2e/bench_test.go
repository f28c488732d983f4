package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/controlplane/objects"
)

// The benchmarks give each contender a fresh control plane with the same nodes and pods,
// and time it from its first bind to its last, as a watch sees them. One run of each is the
// measurement, whatever -benchtime says.
//
// ALLOT_BENCH_PODS sets their size, and jobs have 50. There is a node for every 5 pods, or ALLOT_BENCH_NODES.

// BenchmarkBind times pods that all wait before the contender starts.
func BenchmarkBind(b *testing.B) {
	for _, c := range []struct {
		name       string
		workload   workload
		contenders string
	}{
		{"plain", plain, "direct kube-scheduler allot"},
		{"gangs", gangs, "direct allot"},
		{"constrained", constrained, "direct kube-scheduler allot"},
	} {
		rates := map[string]float64{}
		for name := range strings.FieldsSeq(c.contenders) {
			b.Run(c.name+"/"+name, func(b *testing.B) {
				r := newRace(b, benchPods(b), c.workload)
				check(b, objects.CreatePods(r.ctx, r.Client, r.pods...))
				measure := r.beginMeasuring()
				rates[name] = measure.finish(contenders[name](r), rates)
			})
		}
	}
}

// BenchmarkArrival times plain pods that are created while the contender runs. Creating them
// takes much of the API server's time, and "direct" shows what that leaves.
func BenchmarkArrival(b *testing.B) {
	rates := map[string]float64{}
	b.Run("direct", func(b *testing.B) {
		r := newRace(b, benchPods(b), plain)
		measure := r.beginMeasuring()
		r.bindDirectly(func(bind func(*corev1.Pod)) {
			check(b, objects.Each(r.ctx, r.pods, func(ctx context.Context, pod *corev1.Pod) error {
				defer bind(pod)
				return objects.CreatePods(ctx, r.Client, pod)
			}))
		})
		rates["direct"] = measure.finish(nil, rates)
	})
	for _, name := range []string{"kube-scheduler", "allot"} {
		b.Run(name, func(b *testing.B) {
			r := newRace(b, benchPods(b), plain)
			pids := contenders[name](r)
			measure := r.beginMeasuring()
			check(b, objects.CreatePods(r.ctx, r.Client, r.pods...))
			rates[name] = measure.finish(pids, rates)
		})
	}
}

// BenchmarkUnschedulable times pods that no node can take, from the request that creates one to
// its condition. They come one after the other for as long as the binds of waiting pods last.
func BenchmarkUnschedulable(b *testing.B) {
	r := newRace(b, benchPods(b), plain)
	check(b, objects.CreatePods(r.ctx, r.Client, r.pods...))
	binds, marks := r.watchFor(bound), r.watchFor(waitsWith(unschedulable, ""))
	allot(r)
	r.next(binds)
	var times []time.Duration
	for len(times) == 0 || len(binds) < len(r.pods)-1 {
		name, started := fmt.Sprint("huge-", len(times)), time.Now()
		check(b, objects.CreatePods(r.ctx, r.Client, r.pod(name, name, "1000")))
		times = append(times, r.next(marks).Sub(started))
	}
	reportTimes(b, times)
}

// BenchmarkFirstPod times a new job's first pod on an idle cluster, from the request that creates it to its bind.
func BenchmarkFirstPod(b *testing.B) {
	const samples = 50
	r := newRace(b, benchPods(b), plain)
	allot(r)
	binds := r.watchFor(bound)
	var times []time.Duration
	for i := range samples {
		time.Sleep(20 * time.Millisecond)
		started := time.Now()
		check(b, objects.CreatePods(r.ctx, r.Client, r.pod(fmt.Sprint("first-", i), fmt.Sprint("first-", i), "1")))
		times = append(times, r.next(binds).Sub(started))
	}
	reportTimes(b, times)
}

// BenchmarkFailOver times the wait for a new pod's bind after the shim's start and after each failure, in a cluster where all the pods run.
func BenchmarkFailOver(b *testing.B) {
	const lease = 5 * time.Second
	r := newRace(b, benchPods(b), plain)
	for i, pod := range r.pods {
		pod.Spec.NodeName = r.nodes[i%len(r.nodes)].Name
	}
	check(b, objects.CreatePods(r.ctx, r.Client, r.pods...))
	active, spare := r.startCore(), r.startCore()
	var replicas [3]*shim
	join := func(i int, state string) {
		replicas[i] = r.startShim("--core", active.address+","+spare.address, "--leader-elect", "--lease-duration", lease.String())
		eventually(b, func() error { return replicas[i].says(state) })
	}
	binds := r.watchFor(bound)
	resume := func(name string, fail func()) time.Duration {
		started := time.Now()
		fail()
		check(b, objects.CreatePods(r.ctx, r.Client, r.pod(name, name, "1")))
		return r.next(binds).Sub(started)
	}
	b.ReportMetric(resume("start", func() { join(0, "scheduling") }).Seconds(), "s-after-start")
	_, memory := r.usage([]int{replicas[0].PID()})
	b.ReportMetric(memory/(1<<20), "shim-peak-MiB")
	join(1, "standing by")
	b.ReportMetric(resume("core", active.Kill).Seconds(), "s-after-core-death")
	b.ReportMetric(resume("stop", func() { replicas[0].Stop() }).Seconds(), "s-after-clean-stop")
	join(2, "standing by")
	b.ReportMetric((resume("shim", replicas[1].Kill) - lease).Seconds(), "s-past-lease-after-shim-death")
	b.ReportMetric(0, "ns/op")
}
