package e2e

import (
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/controlplane/objects"
)

const scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// startAutoscaler stands in for the cluster autoscaler, and like it sees only the API.
func (s *site) startAutoscaler(cpu string) {
	var running sync.WaitGroup
	s.t.Cleanup(running.Wait)
	running.Go(func() {
		for s.ctx.Err() == nil {
			if err := s.scaleUp(cpu); err != nil && s.ctx.Err() == nil {
				s.t.Errorf("the autoscaler: %v", err)
			}
			time.Sleep(200 * time.Millisecond)
		}
	})
}

// scaleUp fits the Unschedulable pods onto the nodes that exist, and adds nodes of one size for those that are left over.
func (s *site) scaleUp(cpu string) error {
	nodes, err := s.listNodes()
	if err != nil {
		return err
	}
	used := map[string]int64{}
	for _, pod := range s.list(running) {
		used[pod.Spec.NodeName] += millicores(pod)
	}
	for _, pod := range s.list(waitsWith(unschedulable, "")) {
		if !pending(pod) || pod.Status.NominatedNodeName != "" {
			continue
		}
		at := slices.IndexFunc(nodes, func(node corev1.Node) bool {
			return used[node.Name]+millicores(pod) <= node.Status.Allocatable.Cpu().MilliValue()
		})
		if at < 0 {
			added := s.node(cpu)
			if err := objects.CreateNodes(s.ctx, s.Client, added); err != nil {
				return err
			}
			at, nodes = len(nodes), append(nodes, *added)
		}
		used[nodes[at].Name] += millicores(pod)
	}
	return nil
}

// scaleDown removes the nodes that are empty and not marked, once there are as many as wanted. The
// real autoscaler waits ten minutes instead, so a test calls this where so long a time could pass.
func (s *site) scaleDown(want int) {
	s.t.Helper()
	var unneeded []*corev1.Node
	eventually(s.t, func() error {
		nodes, err := s.listNodes()
		unneeded = nil
		for _, node := range nodes {
			used := slices.ContainsFunc(s.list(running), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node.Name })
			if !used && node.Annotations[scaleDownDisabled] != "true" {
				unneeded = append(unneeded, &node)
			}
		}
		if err == nil && len(unneeded) != want {
			return fmt.Errorf("an autoscaler would remove %d nodes, want %d", len(unneeded), want)
		}
		return err
	})
	s.removeNodes(unneeded...)
}
