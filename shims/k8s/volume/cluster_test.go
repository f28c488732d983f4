package volume_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	storagehelper "k8s.io/component-helpers/storage/volume"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/controlplane"
	"github.com/allot-scheduler/allot/internal/controlplane/objects"
	"github.com/allot-scheduler/allot/shims/k8s/translate"
	"github.com/allot-scheduler/allot/shims/k8s/volume"
)

const driver = "disks.example.com"

var (
	plane  *controlplane.ControlPlane
	client kubernetes.Interface
)

func TestMain(m *testing.M) {
	var err error
	if plane, err = controlplane.Start(context.Background(), controlplane.Options{}); err != nil {
		log.Fatal(err)
	}
	defer plane.Stop()
	client = plane.Client
	if _, err := plane.StartControllerManager(context.Background(), "persistentvolume-binder", "ephemeral-volume", "statefulset"); err != nil {
		log.Panic(err)
	}
	m.Run()
}

// cluster is one test's share of the control plane. Its name is that of its namespace,
// its StorageClass and its scheduler, and begins those of its nodes and volumes.
type cluster struct {
	*testing.T
	name string
}

var clusters atomic.Int32

func newCluster(t *testing.T, provisioner string) *cluster {
	t.Parallel()
	c := &cluster{t, fmt.Sprint("test", clusters.Add(1))}
	create(c, client.CoreV1().Namespaces().Create, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.name}})
	create(c, client.StorageV1().StorageClasses().Create, &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: c.name}, Provisioner: provisioner, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	})
	return c
}

func create[T any](c *cluster, post func(context.Context, *T, metav1.CreateOptions) (*T, error), object *T) *T {
	c.Helper()
	created, err := post(c.Context(), object, metav1.CreateOptions{})
	c.must(err)
	return created
}

func (c *cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) fails(err error, want string) {
	c.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		c.Fatalf("got %v, want an error with %q", err, want)
	}
}

func (c *cluster) eventually(what string, holds func() bool) {
	c.Helper()
	if wait.PollUntilContextTimeout(c.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		c.Fatalf("it never came true that %s", what)
	}
}

func (c *cluster) node(name string) *corev1.Node {
	return create(c, client.CoreV1().Nodes().Create, objects.Node(c.name+"-"+name, "8", "8Gi", "test="+c.name))
}

func storage(size string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}
}

func (c *cluster) pvcSpec() corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		StorageClassName: &c.name, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources: corev1.VolumeResourceRequirements{Requests: storage("1Gi")},
	}
}

func (c *cluster) pvc(name string) {
	create(c, client.CoreV1().PersistentVolumeClaims(c.name).Create, &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: c.pvcSpec()})
}

func (c *cluster) getPVC(name string) *corev1.PersistentVolumeClaim {
	pvc, err := client.CoreV1().PersistentVolumeClaims(c.name).Get(c.Context(), name, metav1.GetOptions{})
	c.must(err)
	return pvc
}

func (c *cluster) volumeOn(node, name, size string) *corev1.PersistentVolume {
	name = c.name + "-" + name
	return &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		StorageClassName: c.name, Capacity: storage(size), AccessModes: c.pvcSpec().AccessModes,
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name}},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
		}}}},
	}}
}

func (c *cluster) localVolume(node *corev1.Node, name, size string) string {
	return create(c, client.CoreV1().PersistentVolumes().Create, c.volumeOn(node.Name, name, size)).Name
}

// asked waits until the provisioner is asked for a volume.
func (c *cluster) asked(name string) (pvc *corev1.PersistentVolumeClaim) {
	c.eventually(name+" has a selected node", func() bool {
		pvc, _ = client.CoreV1().PersistentVolumeClaims(c.name).Get(c.Context(), name, metav1.GetOptions{})
		return pvc.Annotations[storagehelper.AnnSelectedNode] != ""
	})
	return pvc
}

// provision does what a CSI provisioner does, and returns the node that it was given.
func (c *cluster) provision(name string) (node string) {
	pvc := c.asked(name)
	node = pvc.Annotations[storagehelper.AnnSelectedNode]
	made := c.volumeOn(node, name, "1Gi")
	made.Spec.ClaimRef = &corev1.ObjectReference{Namespace: c.name, Name: name, UID: pvc.UID}
	create(c, client.CoreV1().PersistentVolumes().Create, made)
	return node
}

// giveUp does what a provisioner does when it cannot serve the node.
func (c *cluster) giveUp(name string) {
	c.asked(name)
	_, err := client.CoreV1().PersistentVolumeClaims(c.name).Patch(c.Context(), name, types.MergePatchType,
		fmt.Appendf(nil, `{"metadata": {"annotations": {%q: null}}}`, storagehelper.AnnSelectedNode), metav1.PatchOptions{})
	c.must(err)
}

func (c *cluster) pod(name string, pvcs ...string) *corev1.Pod {
	pod := objects.Pod(c.name, name, c.name, "100m", "")
	pod.Spec.NodeSelector = objects.Labels("test=" + c.name)
	for _, pvc := range pvcs {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: pvc, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pvc},
		}})
	}
	return pod
}

// observer is a manager whose caller, like the shim, looks again only when it is told to.
type observer struct {
	*cluster
	*volume.Manager

	mu    sync.Mutex
	stale map[string]bool // By the name of a pod or node.
}

func (c *cluster) observe() *observer {
	o := &observer{cluster: c, stale: map[string]bool{}}
	mark := func(name string) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.stale[name] = true
	}
	factory := informers.NewSharedInformerFactory(client, 0)
	var err error
	o.Manager, err = volume.New(client, factory, volume.Listener{PodChanged: func(_, name string) { mark(name) }, NodeChanged: mark})
	c.must(err)
	// A node that arrives after its volumes is looked at for its own sake.
	_, err = factory.Core().V1().Nodes().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(node any) { mark(node.(*corev1.Node).Name) },
	})
	c.must(err)
	factory.Start(c.Context().Done())
	c.Cleanup(factory.Shutdown)
	factory.WaitForCacheSync(c.Context().Done())
	return o
}

// until looks once, and then each time that it is told of a change.
func (o *observer) until(name, what string, holds func() bool) {
	o.Helper()
	first := true
	o.eventually(name+" "+what, func() bool {
		o.mu.Lock()
		look := first || o.stale[name]
		first, o.stale[name] = false, false
		o.mu.Unlock()
		return look && holds()
	})
}

func (o *observer) add(pod *corev1.Pod) (*allotv1.Constraints, string) {
	pod.UID = types.UID(pod.Name)
	shape := translate.Shape(pod, nil)
	return shape.GetConstraints(), o.Add(pod, shape)
}

func (o *observer) untilBlocked(pod *corev1.Pod, want string) {
	o.Helper()
	o.until(pod.Name, "is blocked by "+want, func() bool { _, why := o.add(pod); return strings.Contains(why, want) })
}

// untilAllowed waits for the pod to be free to go to exactly these hosts, or anywhere if there are none.
func (o *observer) untilAllowed(pod *corev1.Pod, hosts ...string) {
	o.Helper()
	o.until(pod.Name, fmt.Sprint("may go to ", hosts), func() bool {
		constraints, why := o.add(pod)
		var got []string
		for _, selector := range constraints.GetVolumeSelectors() {
			for _, term := range selector.GetTerms() {
				got = append(got, slices.Concat(term.GetLabels(), term.GetNames())[0].GetValues()...)
			}
		}
		return why == "" && slices.Equal(got, hosts)
	})
}

func (o *observer) untilLimit(node *corev1.Node, pool string, want int32) {
	o.Helper()
	o.until(node.Name, fmt.Sprint("has ", want, " ", pool), func() bool { got, ok := o.ClaimLimits(node)[pool]; return ok && got == want })
}

func (o *observer) reserve(pod *corev1.Pod, node *corev1.Node) *volume.Reservation {
	o.Helper()
	reservation, err := o.Reserve(pod, node)
	o.must(err)
	return reservation
}

func (o *observer) ready(reservation *volume.Reservation) <-chan error {
	result := make(chan error, 1)
	ctx, cancel := context.WithTimeout(o.Context(), time.Minute)
	go func() { defer cancel(); result <- reservation.Ready(ctx) }()
	return result
}
