package differential

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/session"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/core/server/servertest"
	"github.com/allot-scheduler/allot/shims/k8s/translate"
	"github.com/allot-scheduler/allot/shims/k8s/volume"
)

// allot is a real core, told of the cluster by the parts with which the shim does so.
type allot struct {
	namespaces corelisters.NamespaceLister
	nodes      corelisters.NodeLister
	pods       corelisters.PodLister
	volumes    *volume.Manager
	client     *session.Client
	app        *session.Application
	answers    chan answer
}

// answer has the node of a placement, or else the message of a wait.
type answer struct{ pod, node, why string }

func startAllot(t *testing.T, client kubernetes.Interface) *allot {
	ctx, cancel := context.WithCancel(t.Context())
	factory := informers.NewSharedInformerFactory(client, 0)
	var running sync.WaitGroup
	core := servertest.Start(t, server.Options{})
	t.Cleanup(func() { cancel(); factory.Shutdown(); running.Wait() })

	api := factory.Core().V1()
	a := &allot{namespaces: api.Namespaces().Lister(), nodes: api.Nodes().Lister(), pods: api.Pods().Lister(), answers: make(chan answer, 64)}
	must(t, api.Pods().Informer().SetTransform(translate.TrimPod))
	must(t, api.Nodes().Informer().SetTransform(translate.TrimNode))
	var err error
	a.volumes, err = volume.New(client, factory, volume.Listener{PodChanged: func(_, _ string) {}, NodeChanged: func(string) {}})
	must(t, err)
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())

	a.client = session.New(session.Options{Cores: []string{core.Addr}}, session.Handler{
		Place: func(p session.Placement) { a.client.Begin(p); a.answers <- answer{pod: p.Pod, node: p.Node} },
		Wait: func(w *allotv1.Wait) {
			if w.GetReason() != allotv1.WaitReason_WAIT_REASON_TURN {
				a.answers <- answer{pod: w.GetPodKeys()[0], why: w.GetMessage()}
			}
		},
		Rejection: func(r *allotv1.Rejection) { t.Errorf("the core rejected an update: %v", r) },
	})
	a.describeCluster(t)
	running.Go(func() {
		if err := a.client.Run(ctx, 0); err != nil {
			t.Error(err)
		}
	})
	return a
}

func (a *allot) describeCluster(t *testing.T) {
	pods, err := a.pods.List(labels.Everything())
	must(t, err)
	for _, pod := range pods {
		if pod.Spec.NodeName != "" {
			a.send(t, describePod(pod, pod.Name), nil, a.runningShape(pod))
		}
	}
	nodes, err := a.nodes.List(labels.Everything())
	must(t, err)
	for _, node := range nodes {
		must(t, a.client.SetNode(a.describeNode(node)))
	}
	a.app, err = a.client.SetApplication(&allotv1.Application{Id: "probes", User: "tester", Tags: map[string]string{"namespace": "probes"}})
	must(t, err)
}

func describePod(pod *corev1.Pod, key string) *allotv1.Pod {
	description := &allotv1.Pod{
		Key: key, Name: pod.Name, Namespace: pod.Namespace, Labels: translate.Labels(pod.Labels),
		Node: pod.Spec.NodeName, RequiredNode: translate.RequiredNode(pod),
	}
	if pod.DeletionTimestamp != nil {
		description.LeaveTime = pod.DeletionTimestamp.UnixNano()
	}
	return description
}

func (a *allot) send(t *testing.T, pod *allotv1.Pod, app *session.Application, shape *allotv1.Shape) {
	encoded, err := session.NewShape(shape.GetResources(), shape.GetConstraints())
	must(t, err)
	must(t, a.client.SetPod(pod, app, encoded))
}

func (a *allot) ask(t *testing.T, probe *corev1.Pod) verdict {
	pod, err := a.pods.Pods(probe.Namespace).Get(probe.Name)
	must(t, err)
	defer a.volumes.Forget(pod.UID)
	var nodes []string
	for {
		answer := a.place(t, pod, nodes)
		if answer.node == "" {
			return verdict{nodes: slices.Sorted(slices.Values(nodes)), why: answer.why}
		}
		if slices.Contains(nodes, answer.node) {
			t.Fatalf("%s went to %s, from which it was barred", pod.Name, answer.node)
		}
		nodes = append(nodes, answer.node)
		a.checkBeforeBind(t, pod, answer.node)
	}
}

// place bars nodes with a volume selector, which does not change what topology spread counts.
func (a *allot) place(t *testing.T, pod *corev1.Pod, barred []string) answer {
	shape := translate.Shape(pod, a.namespaces)
	description := describePod(pod, fmt.Sprint(pod.Name, "/", len(barred)))
	description.BlockedReason = cmp.Or(translate.Unsupported(pod), a.volumes.Add(pod, shape))
	if len(barred) > 0 {
		shape.Constraints.VolumeSelectors = append(shape.Constraints.VolumeSelectors, &allotv1.NodeSelector{
			Terms: []*allotv1.NodeSelectorTerm{{Names: []*allotv1.Requirement{{Operator: allotv1.Operator_OPERATOR_NOT_IN, Values: barred}}}},
		})
	}
	a.send(t, description, a.app, shape)
	defer a.client.RemovePod(description.GetKey())
	for timeout := time.After(time.Minute); ; {
		select {
		case answer := <-a.answers:
			if answer.pod == description.GetKey() {
				return answer
			}
		case <-timeout:
			t.Fatalf("the core neither placed %s nor said why not", description.GetKey())
		}
	}
}

// checkBeforeBind makes sure that the shim would not hand the placement back.
func (a *allot) checkBeforeBind(t *testing.T, pod *corev1.Pod, name string) {
	node, err := a.nodes.Get(name)
	must(t, err)
	reservation, err := a.volumes.Reserve(pod, node)
	reservation.Release()
	if err := cmp.Or(err, translate.Suits(pod, node)); err != nil {
		t.Errorf("the core put %s on %s, but: %v", pod.Name, name, err)
	}
}

// disputed shows the nodes that only one verdict allows, with their pods, as the core was told of them.
func (a *allot) disputed(one, other verdict) string {
	var text strings.Builder
	pods, _ := a.pods.List(labels.Everything())
	for name := range sets.New(one.nodes...).SymmetricDifference(sets.New(other.nodes...)) {
		node, _ := a.nodes.Get(name)
		fmt.Fprintln(&text, a.describeNode(node))
		for _, pod := range pods {
			if pod.Spec.NodeName == name {
				fmt.Fprintln(&text, " ", describePod(pod, pod.Name), a.runningShape(pod))
			}
		}
	}
	return text.String()
}

func (a *allot) describeNode(node *corev1.Node) *allotv1.Node {
	description := translate.Node(node, "")
	description.ClaimLimits = a.volumes.ClaimLimits(node)
	return description
}

func (a *allot) runningShape(pod *corev1.Pod) *allotv1.Shape {
	shape := translate.RunningShape(pod, a.namespaces)
	a.volumes.Add(pod, shape)
	return shape
}
