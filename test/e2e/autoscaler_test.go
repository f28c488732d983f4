package e2e

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/controlplane/objects"
)

const scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// autoscaler stands in for the cluster autoscaler, and like it sees only the API. It fits
// the Unschedulable pods onto the nodes that exist, adds nodes for those that are left
// over, and removes nodes that nothing has needed for a while.
type autoscaler struct {
	site *site
	// cpu is the size of a new node.
	cpu string
	// unneededTime is how long a node must be unneeded to be removed.
	unneededTime  time.Duration
	unneededSince map[string]time.Time
}

func (s *site) startAutoscaler(cpu string, unneededTime time.Duration) {
	a := &autoscaler{site: s, cpu: cpu, unneededTime: unneededTime, unneededSince: map[string]time.Time{}}
	var running sync.WaitGroup
	s.t.Cleanup(running.Wait)
	running.Go(func() {
		for s.ctx.Err() == nil {
			if err := a.scan(s.ctx); err != nil && s.ctx.Err() == nil {
				s.t.Errorf("the autoscaler: %v", err)
			}
			time.Sleep(200 * time.Millisecond)
		}
	})
}

func millicores(pod *corev1.Pod) int64 {
	return pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
}

func (s *site) listNodes() ([]corev1.Node, error) {
	nodes, err := s.Client.CoreV1().Nodes().List(s.ctx, metav1.ListOptions{LabelSelector: siteLabel + "=" + s.name})
	return nodes.Items, err
}

func (a *autoscaler) scan(ctx context.Context) error {
	s := a.site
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
			added := s.node(a.cpu)
			if err := objects.CreateNodes(ctx, s.Client, added); err != nil {
				return err
			}
			at, nodes = len(nodes), append(nodes, *added)
		}
		used[nodes[at].Name] += millicores(pod)
	}
	for _, node := range nodes {
		since, unneeded := a.unneededSince[node.Name]
		switch {
		case used[node.Name] > 0 || node.Annotations[scaleDownDisabled] == "true":
			delete(a.unneededSince, node.Name)
		case !unneeded:
			a.unneededSince[node.Name] = time.Now()
		case time.Since(since) > a.unneededTime:
			if err := s.Client.CoreV1().Nodes().Delete(ctx, node.Name, metav1.DeleteOptions{}); err != nil {
				return err
			}
		}
	}
	return nil
}
