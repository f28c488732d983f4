package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/controlplane"
	"github.com/allot-scheduler/allot/internal/controlplane/objects"
)

// The benchmarks give each contender a fresh control plane with the same nodes and pods,
// and time it from its first bind to its last, as a watch sees them. One run of each is the
// measurement, whatever -benchtime says.
//
// ALLOT_BENCH_PODS sets their size, and jobs have 50. There is a node for every 5 pods, or ALLOT_BENCH_NODES.

const (
	podsPerNode, podsPerJob = 5, 50
	pools, zones            = 20, 3
	poolLabel               = "example.com/pool"
)

func benchPods(b *testing.B) int {
	pods, err := strconv.Atoi(cmp.Or(os.Getenv("ALLOT_BENCH_PODS"), "10000"))
	if err != nil || pods < podsPerJob || pods%podsPerJob != 0 {
		b.Fatalf("ALLOT_BENCH_PODS must be a multiple of %d", podsPerJob)
	}
	return pods
}

// workload changes the pods of one job, given the number of pools.
type workload func(job int, pods []*corev1.Pod, pools int)

func plain(int, []*corev1.Pod, int) {}

func gangs(_ int, pods []*corev1.Pod, _ int) {
	for _, pod := range pods {
		inGang(pod, "all", hard, fmt.Sprintf(`{"name":"all","minMember":%d,"minResource":{"cpu":"1","memory":"1Gi"}}`, len(pods)))
	}
}

// constrained sends each job to a pool. Half of them take one pod a host, and half spread over zones.
func constrained(job int, pods []*corev1.Pod, pools int) {
	for _, pod := range pods {
		peers := &metav1.LabelSelector{MatchLabels: map[string]string{"applicationId": pod.Labels["applicationId"]}}
		pod.Spec.NodeSelector = map[string]string{poolLabel: strconv.Itoa(job / 2 % pools)}
		if job%2 == 0 {
			pod.Spec.Affinity = onePerHost(peers)
		} else {
			pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
				{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: peers},
			}
		}
	}
}

// race is one contender's cluster.
type race struct {
	*site
	b     *testing.B
	nodes []*corev1.Node
	pods  []*corev1.Pod
}

func newRace(b *testing.B, podCount int, shape workload) *race {
	cp, err := controlplane.Start(b.Context(), controlplane.Options{})
	check(b, err)
	b.Cleanup(cp.Stop)
	r := &race{b: b, site: &site{plane: &plane{ControlPlane: cp}, t: b, ctx: b.Context(), name: "bench", partition: "default"}}
	r.createNamespace(r.name)
	nodeCount, err := strconv.Atoi(cmp.Or(os.Getenv("ALLOT_BENCH_NODES"), strconv.Itoa(podCount/podsPerNode)))
	check(b, err)
	poolCount := min(max(nodeCount/(2*podsPerJob), 1), pools) // A pool must have a host for each pod of a job.
	for i := range max(nodeCount, 2*podsPerJob) {
		r.nodes = append(r.nodes, objects.Node(fmt.Sprint("node-", i), "32", "256Gi",
			fmt.Sprint(poolLabel, "=", i%poolCount), fmt.Sprint(corev1.LabelTopologyZone, "=zone-", i/poolCount%zones)))
	}
	check(b, objects.CreateNodes(r.ctx, r.Client, r.nodes...))
	for job := range podCount / podsPerJob {
		pods := make([]*corev1.Pod, podsPerJob)
		for i := range pods {
			pods[i] = objects.Pod(r.name, fmt.Sprintf("job-%d-%d", job, i), r.name, "1", "1Gi", fmt.Sprint("applicationId=job-", job))
			pods[i].Annotations = map[string]string{}
		}
		shape(job, pods, poolCount)
		r.pods = append(r.pods, pods...)
	}
	return r
}

// contender starts to bind a race's pods, and returns the IDs of its processes.
type contender func(r *race) (pids []int)

var contenders = map[string]contender{"direct": direct, "kube-scheduler": kubeScheduler, "allot": allot}

func allot(r *race) []int {
	r.core = r.startCore()
	r.shim = r.startShim("--leader-elect")
	r.shim.awaitScheduling()
	return []int{r.core.PID(), r.shim.PID()}
}

func kubeScheduler(r *race) []int {
	process, err := r.StartScheduler(r.ctx, controlplane.SchedulerOptions{Configuration: "profiles: [{schedulerName: " + r.name + "}]"})
	check(r.b, err)
	return []int{process.PID()}
}

// direct decides nothing and watches nothing, so it shows the API server's limit.
func direct(r *race) []int {
	r.eachPod(r.bindDirectly)
	return nil
}

func (r *race) eachPod(request func(ctx context.Context, index int) error) {
	indexes := make([]int, len(r.pods))
	for i := range indexes {
		indexes[i] = i
	}
	check(r.b, objects.Each(r.ctx, indexes, request))
}

func (r *race) bindDirectly(ctx context.Context, i int) error {
	return r.Client.CoreV1().Pods(r.name).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: r.pods[i].Name, UID: r.pods[i].UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: r.nodes[i%len(r.nodes)].Name},
	}, metav1.CreateOptions{})
}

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

// BenchmarkArrival times plain pods that are created while the contender runs. The API server
// spends more on creating a pod than on binding it, and "direct" shows what that leaves.
func BenchmarkArrival(b *testing.B) {
	rates := map[string]float64{}
	b.Run("direct", func(b *testing.B) {
		r := newRace(b, benchPods(b), plain)
		measure := r.beginMeasuring()
		r.eachPod(func(ctx context.Context, i int) error {
			if err := objects.CreatePods(ctx, r.Client, r.pods[i]); err != nil {
				return err
			}
			return r.bindDirectly(ctx, i)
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
