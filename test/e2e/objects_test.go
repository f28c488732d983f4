package e2e

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/controlplane/objects"
)

// node builds the site's next node. Memory is ample.
func (s *site) node(cpu string, labels ...string) *corev1.Node {
	labels = append(labels, siteLabel+"="+s.name, partitionLabel+"="+s.partition)
	return objects.Node(fmt.Sprintf("%s-node%d", s.name, s.nodesMade.Add(1)), cpu, "1Ti", labels...)
}

// addNodes returns once a site that has started knows the nodes. Pods come by another watch, and could overtake them.
func (s *site) addNodes(count int, cpu string, labels ...string) []*corev1.Node {
	s.t.Helper()
	nodes := make([]*corev1.Node, count)
	for i := range nodes {
		nodes[i] = s.node(cpu, labels...)
	}
	check(s.t, objects.CreateNodes(s.ctx, s.Client, nodes...))
	if s.started {
		s.awaitKnown(nodes...)
	}
	return nodes
}

func (s *site) removeNodes(nodes ...*corev1.Node) {
	s.t.Helper()
	check(s.t, objects.Each(s.ctx, nodes, func(ctx context.Context, node *corev1.Node) error {
		return s.Client.CoreV1().Nodes().Delete(ctx, node.Name, metav1.DeleteOptions{})
	}))
}

// pod builds a pod of an application, for the site's scheduler.
func (s *site) pod(application, name, cpu string, labels ...string) *corev1.Pod {
	pod := objects.Pod(s.name, name, s.name, cpu, "", append(labels, "applicationId="+application, partitionLabel+"="+s.partition)...)
	pod.Annotations = map[string]string{}
	return pod
}

// job builds the alike pods of an application.
func (s *site) job(application string, count int, cpu string, labels ...string) []*corev1.Pod {
	pods := make([]*corev1.Pod, count)
	for i := range pods {
		pods[i] = s.pod(application, fmt.Sprint(application, "-", i), cpu, labels...)
	}
	return pods
}

// create creates pods, and returns once the tests' cache has seen them.
func (s *site) create(pods ...*corev1.Pod) []*corev1.Pod {
	s.t.Helper()
	check(s.t, objects.CreatePods(s.ctx, s.Client, pods...))
	eventually(s.t, func() error { return s.each(pods, func(*corev1.Pod) error { return nil }) })
	return pods
}

// remove deletes pods at once, and returns when the tests' cache has seen that.
func (s *site) remove(pods ...*corev1.Pod) {
	s.t.Helper()
	check(s.t, objects.Each(s.ctx, pods, func(ctx context.Context, pod *corev1.Pod) error {
		return s.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
	}))
	s.awaitGone(pods...)
}

// patch applies a strategic merge patch to a pod, or to a subresource of it.
func (s *site) patch(pod *corev1.Pod, patch string, subresource ...string) {
	s.t.Helper()
	_, err := s.Client.CoreV1().Pods(pod.Namespace).Patch(s.ctx, pod.Name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	check(s.t, err)
}

func (s *site) patchNode(node *corev1.Node, patch string) {
	s.t.Helper()
	_, err := s.Client.CoreV1().Nodes().Patch(s.ctx, node.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	check(s.t, err)
}

func (s *site) patchNamespace(name, patch string) {
	s.t.Helper()
	_, err := s.Client.CoreV1().Namespaces().Patch(s.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	check(s.t, err)
}

// succeed plays the kubelet of pods that have done their work.
func (s *site) succeed(pods ...*corev1.Pod) {
	s.t.Helper()
	for _, pod := range pods {
		s.patch(pod, `{"status":{"phase":"Succeeded"}}`, "status")
	}
}

func millicores(pod *corev1.Pod) int64 {
	return pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
}

func (s *site) listNodes() ([]corev1.Node, error) {
	nodes, err := s.Client.CoreV1().Nodes().List(s.ctx, metav1.ListOptions{LabelSelector: siteLabel + "=" + s.name})
	return nodes.Items, err
}
