package translate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// Node describes a node. Readiness acts through its taints alone. Its claim limits
// come from package volume.
func Node(node *corev1.Node, instanceTypeLabel string) *allotv1.Node {
	return &allotv1.Node{
		Name:         node.Name,
		Capacity:     Resources(node.Status.Allocatable),
		Labels:       node.Labels,
		Taints:       taints(node.Spec.Taints),
		Cordoned:     node.Spec.Unschedulable,
		InstanceType: node.Labels[instanceTypeLabel],
	}
}

// Suits says why a pod may not be bound to a node, or is nil if it may. A node can
// change while a placement is on its way, and a kubelet fails a pod that no longer
// matches. Rules about other pods are left to the core, which alone knows of them all.
func Suits(pod *corev1.Pod, node *corev1.Node) error {
	if node.Spec.Unschedulable && RequiredNode(pod) != node.Name {
		return fmt.Errorf("node %s is cordoned", node.Name)
	}
	taint, found := schedulinghelper.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, pod.Spec.Tolerations, repels, false)
	if found {
		return fmt.Errorf("node %s has the taint %s, which the pod does not tolerate", node.Name, taint.ToString())
	}
	// An error only tells of terms that match nothing.
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); !matches {
		return fmt.Errorf("node %s does not match the pod's node selector or affinity", node.Name)
	}
	return nil
}

func repels(taint *corev1.Taint) bool {
	return taint.Effect == corev1.TaintEffectNoSchedule || taint.Effect == corev1.TaintEffectNoExecute
}
