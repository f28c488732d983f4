package bench

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/allot-scheduler/allot/api/quantity"
	"github.com/allot-scheduler/allot/shims/k8s/translate"
)

// Node is a node with its amounts of one resource. CPU is in thousandths of a core.
type Node struct {
	Name           string
	Capacity, Used int64
	host           string
}

// Free is what no pod has asked for.
func (n Node) Free() int64 { return max(0, n.Capacity-n.Used) }

// Nodes lists the selected nodes that are ready and would take the configured pod, without their amounts.
func (b *Bench) Nodes(ctx context.Context) ([]Node, error) { return b.nodes(ctx, "") }

func (b *Bench) nodes(ctx context.Context, resource string) ([]Node, error) {
	list, err := b.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: b.common.NodeSelector})
	if err != nil {
		return nil, err
	}
	var nodes []Node
	pod := b.template()
	for i := range list.Items {
		node := &list.Items[i]
		ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
		if ready && translate.Suits(pod, node) == nil {
			nodes = append(nodes, Node{Name: node.Name, host: node.Labels[corev1.LabelHostname], Capacity: translate.Resources(node.Status.Allocatable)[resource]})
		}
	}
	if len(nodes) == 0 {
		return nil, errors.New("no ready node matches nodeselector and takes the pods; check their tolerations and node selector")
	}
	return nodes, nil
}

// NodesWith lists those of Nodes that have a resource, and counts what every pod on them uses of it.
func (b *Bench) NodesWith(ctx context.Context, name corev1.ResourceName) ([]Node, error) {
	resource := quantity.CanonicalName(string(name))
	nodes, err := b.nodes(ctx, resource)
	if err != nil {
		return nil, err
	}
	if nodes = slices.DeleteFunc(nodes, func(n Node) bool { return n.Capacity == 0 }); len(nodes) == 0 {
		return nil, errors.New("no node has any " + string(name))
	}
	used := map[string]int64{}
	pods := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return b.client.CoreV1().Pods("").List(ctx, options)
	})
	err = pods.EachListItem(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"}, func(object runtime.Object) error {
		pod := object.(*corev1.Pod)
		used[pod.Spec.NodeName] += translate.Size(pod)[resource]
		return nil
	})
	for i := range nodes {
		nodes[i].Used = used[nodes[i].Name]
	}
	return nodes, err
}
