package cluster

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"

	"github.com/allot-scheduler/allot/shims/k8s/translate"
)

// DefaultPartition has the nodes and pods that name no other.
const DefaultPartition = "default"

// Scope is the part of the cluster that one shim schedules.
type Scope struct {
	Scheduler, Partition string
	// PartitionLabel is the label whose value is a partition. Without it the shim has every node.
	PartitionLabel string
	Nodes          corelisters.NodeLister
}

// HasNode reports whether a node is in the partition.
func (s Scope) HasNode(node *corev1.Node) bool {
	return s.PartitionLabel == "" || cmp.Or(node.Labels[s.PartitionLabel], DefaultPartition) == s.Partition
}

// HasPod reports whether a pod is this shim's. A pod that is tied to one node goes with that
// node. Any other names its partition in its node selector or its labels.
func (s Scope) HasPod(pod *corev1.Pod) bool {
	if pod.Spec.SchedulerName != s.Scheduler {
		return false
	}
	if s.PartitionLabel == "" {
		return true
	}
	if name := translate.RequiredNode(pod); name != "" {
		if node, err := s.Nodes.Get(name); err == nil {
			return s.HasNode(node)
		}
	}
	return cmp.Or(pod.Spec.NodeSelector[s.PartitionLabel], pod.Labels[s.PartitionLabel], DefaultPartition) == s.Partition
}
