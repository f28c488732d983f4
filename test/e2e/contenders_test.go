package e2e

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/controlplane"
	"github.com/allot-scheduler/allot/internal/controlplane/objects"
)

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
	r.bindDirectly(func(bind func(*corev1.Pod)) {
		for _, pod := range r.pods {
			bind(pod)
		}
	})
	return nil
}

// bindDirectly binds the pods that it is fed to one node after the other, with as many requests in flight as the shim has.
func (r *race) bindDirectly(feed func(bind func(*corev1.Pod))) {
	due := make(chan *corev1.Pod, len(r.pods))
	var workers errgroup.Group
	var turn atomic.Int64
	for range 64 {
		workers.Go(func() (err error) {
			for pod := range due {
				err = cmp.Or(err, r.Client.CoreV1().Pods(r.name).Bind(r.ctx, &corev1.Binding{
					ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
					Target:     corev1.ObjectReference{Kind: "Node", Name: r.nodes[int(turn.Add(1))%len(r.nodes)].Name},
				}, metav1.CreateOptions{}))
			}
			return err
		})
	}
	feed(func(pod *corev1.Pod) { due <- pod })
	close(due)
	check(r.b, workers.Wait())
}
