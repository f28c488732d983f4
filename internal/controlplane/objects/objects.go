// Package objects builds the nodes and pods of a cluster that has no real machines.
package objects

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// Image is a container image that does nothing.
const Image = "registry.k8s.io/pause:3.10"

// Node builds a ready node with room for 110 pods. Labels are written "key=value",
// and the host name label is added to them.
func Node(name, cpu, memory string, labels ...string) *corev1.Node {
	room := resources(cpu, memory)
	room[corev1.ResourcePods] = resource.MustParse("110")
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: Labels(append([]string{corev1.LabelHostname + "=" + name}, labels...)...)},
		Status: corev1.NodeStatus{
			Capacity:    room,
			Allocatable: room.DeepCopy(),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

// Pod builds a pod of one container. An empty quantity is left out. The pod has no
// grace period, so deleting it needs no kubelet.
func Pod(namespace, name, scheduler, cpu, memory string, labels ...string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: Labels(labels...)},
		Spec: corev1.PodSpec{
			SchedulerName:                 scheduler,
			TerminationGracePeriodSeconds: new(int64),
			Containers: []corev1.Container{{
				Name: "main", Image: Image, Resources: corev1.ResourceRequirements{Requests: resources(cpu, memory)},
			}},
		},
	}
}

// Labels makes a map of "key=value" pairs.
func Labels(pairs ...string) map[string]string {
	labels := make(map[string]string, len(pairs))
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		labels[key] = value
	}
	return labels
}

func resources(cpu, memory string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, text := range map[corev1.ResourceName]string{corev1.ResourceCPU: cpu, corev1.ResourceMemory: memory} {
		if text != "" {
			list[name] = resource.MustParse(text)
		}
	}
	return list
}

// CreateNodes creates nodes in parallel, and overwrites each with what the API server stored.
func CreateNodes(ctx context.Context, client kubernetes.Interface, nodes ...*corev1.Node) error {
	return Each(ctx, nodes, func(ctx context.Context, node *corev1.Node) error {
		created, err := client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
		if err != nil {
			return fmt.Errorf("create node %s: %w", node.Name, err)
		}
		*node = *created
		return nil
	})
}

// CreatePods creates pods in parallel, and overwrites each with what the API server stored.
func CreatePods(ctx context.Context, client kubernetes.Interface, pods ...*corev1.Pod) error {
	return Each(ctx, pods, func(ctx context.Context, pod *corev1.Pod) error {
		created, err := client.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{})
		if err != nil {
			return fmt.Errorf("create pod %s: %w", pod.Name, err)
		}
		*pod = *created
		return nil
	})
}

// Each calls request for every item, with enough calls in flight to keep an API server
// busy. It stops at the first error.
func Each[T any](ctx context.Context, items []T, request func(context.Context, T) error) error {
	group, groupContext := errgroup.WithContext(ctx)
	group.SetLimit(32)
	for _, item := range items {
		if groupContext.Err() != nil {
			break
		}
		group.Go(func() error { return request(groupContext, item) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
