package differential

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/allot-scheduler/allot/internal/controlplane/objects"
)

const (
	nodesPerWorld   = 24
	runningPerWorld = 50
	probesPerWorld  = 200

	gpu     = corev1.ResourceName("example.com/gpu")
	sandbox = "sandbox" // A RuntimeClass with overhead.
)

// Few values, so that random choices often meet.
var (
	namespaceLabels = map[string][]string{"ns-a": {"team=red", "env=prod"}, "ns-b": {"team=red"}, "ns-c": {"team=blue"}}
	namespaces      = []string{"ns-a", "ns-b", "ns-c"}
	zones           = []string{"z1", "z2", "z3"}
	nodeLabels      = []label{{corev1.LabelTopologyZone, zones}, {"rack", []string{"r1", "r2", "r3", "r4", ""}}, {"generation", []string{"1", "2", "10", "new"}}}
	podLabels       = []label{{"app", []string{"web", "db", "cache", "queue"}}, {"tier", []string{"gold", "silver"}}}
	taintKeys       = []string{"dedicated", "spot"}
	taintValues     = []string{"", "yes"}
	taintEffects    = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
)

type label struct {
	key    string
	values []string
}

// world is a random cluster. Its probes are pending pods, each judged alone.
type world struct {
	*rand.Rand
	nodes           []*corev1.Node
	running, probes []*corev1.Pod
	storage
}

func newWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0))}
	for i := range nodesPerWorld {
		w.nodes = append(w.nodes, w.node(fmt.Sprintf("n%02d", i)))
	}
	w.makeStorage()
	for i := range runningPerWorld {
		w.running = append(w.running, w.runningPod(fmt.Sprintf("running-%02d", i)))
	}
	for i := range probesPerWorld {
		w.probes = append(w.probes, w.probe(fmt.Sprintf("probe-%03d", i)))
	}
	return w
}

func (w *world) percent(n int) bool { return w.IntN(100) < n }

func oneOf[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

// someOf picks between one and most different choices.
func someOf[T any](w *world, most int, choices ...T) []T {
	choices = slices.Clone(choices)
	w.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
	return choices[:1+w.IntN(min(most, len(choices)))]
}

// several makes one thing, and now and then more.
func several[T any](w *world, one func() T) []T {
	all := []T{one()}
	for len(all) < 3 && w.percent(30) {
		all = append(all, one())
	}
	return all
}

func (w *world) labels(from []label) []string {
	var pairs []string
	for _, l := range from {
		if w.percent(85) {
			pairs = append(pairs, l.key+"="+oneOf(w, l.values...))
		}
	}
	return pairs
}

func (w *world) nodeName() string { return oneOf(w, w.nodes...).Name }

func (w *world) node(name string) *corev1.Node {
	node := objects.Node(name, oneOf(w, "2", "4", "8"), oneOf(w, "4Gi", "16Gi"), w.labels(nodeLabels)...)
	node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse(oneOf(w, "3", "110", "110", "110", "110"))
	if w.percent(40) {
		node.Status.Allocatable[gpu] = resource.MustParse(oneOf(w, "0", "1", "4"))
	}
	switch w.IntN(12) {
	case 0:
		delete(node.Labels, corev1.LabelHostname)
	case 1:
		node.Labels[corev1.LabelFailureDomainBetaZone] = oneOf(w, zones...)
	case 2:
		node.Spec.Unschedulable = true
	}
	if w.percent(25) {
		for _, key := range someOf(w, 2, taintKeys...) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: oneOf(w, taintValues...), Effect: oneOf(w, taintEffects...)})
		}
	}
	return node
}

// prepare creates what all worlds share.
func prepare(t *testing.T, client kubernetes.Interface) {
	for name, labels := range namespaceLabels {
		_, err := client.CoreV1().Namespaces().Create(t.Context(),
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: objects.Labels(labels...)}}, metav1.CreateOptions{})
		must(t, err)
	}
	_, err := client.NodeV1().RuntimeClasses().Create(t.Context(), &nodev1.RuntimeClass{
		ObjectMeta: metav1.ObjectMeta{Name: sandbox}, Handler: sandbox,
		Overhead: &nodev1.Overhead{PodFixed: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("750m")}},
	}, metav1.CreateOptions{})
	must(t, err)
}

// create puts the world on the API server until the test ends.
func (w *world) create(t *testing.T, client kubernetes.Interface) {
	ctx := t.Context()
	t.Cleanup(func() { must(t, empty(context.WithoutCancel(ctx), client)) })
	must(t, objects.CreateNodes(ctx, client, w.nodes...))
	must(t, objects.CreatePods(ctx, client, w.probes...))
	must(t, objects.Each(ctx, w.running, func(ctx context.Context, pod *corev1.Pod) error {
		pods := client.CoreV1().Pods(pod.Namespace)
		created, err := pods.Create(ctx, pod, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		pod.UID = created.UID
		if len(pod.Status.ContainerStatuses) > 0 {
			created.Status.ContainerStatuses, created.Status.Conditions = pod.Status.ContainerStatuses, pod.Status.Conditions
			_, err = pods.UpdateStatus(ctx, created, metav1.UpdateOptions{})
		}
		if err == nil && *pod.Spec.TerminationGracePeriodSeconds > 0 {
			err = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{})
		}
		return err
	}))
	w.createStorage(t, client)
}

func empty(ctx context.Context, client kubernetes.Interface) error {
	now, all := *metav1.NewDeleteOptions(0), metav1.ListOptions{}
	core, storage := client.CoreV1(), client.StorageV1()
	errs := []error{
		core.Nodes().DeleteCollection(ctx, now, all), core.PersistentVolumes().DeleteCollection(ctx, now, all),
		storage.StorageClasses().DeleteCollection(ctx, now, all), storage.CSIDrivers().DeleteCollection(ctx, now, all),
		storage.CSINodes().DeleteCollection(ctx, now, all), storage.VolumeAttachments().DeleteCollection(ctx, now, all),
		storage.CSIStorageCapacities(namespaces[0]).DeleteCollection(ctx, now, all), liftFinalizers(ctx, client),
	}
	for _, namespace := range namespaces {
		errs = append(errs, core.Pods(namespace).DeleteCollection(ctx, now, all), core.PersistentVolumeClaims(namespace).DeleteCollection(ctx, now, all))
	}
	return errors.Join(errs...)
}
