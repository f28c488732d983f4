package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/shims/k8s/cluster"
)

const (
	unschedulable = corev1.PodReasonUnschedulable
	skipped       = "SchedulingSkipped"
)

// latest returns a pod as it is now, or nil if it is gone.
func (s *site) latest(pod *corev1.Pod) *corev1.Pod {
	now, err := s.pods.Pods(pod.Namespace).Get(pod.Name)
	if err != nil || now.UID != pod.UID {
		return nil
	}
	return now
}

// list returns the pods in the site's namespace that keep accepts.
func (s *site) list(keep func(*corev1.Pod) bool) []*corev1.Pod {
	pods, _ := s.pods.Pods(s.name).List(labels.Everything())
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !keep(pod) })
}

// where returns the latest state of those of the pods that keep accepts.
func (s *site) where(pods []*corev1.Pod, keep func(*corev1.Pod) bool) (kept []*corev1.Pod) {
	for _, pod := range pods {
		if now := s.latest(pod); now != nil && keep(now) {
			kept = append(kept, now)
		}
	}
	return kept
}

func bound(pod *corev1.Pod) bool   { return pod.Spec.NodeName != "" }
func pending(pod *corev1.Pod) bool { return cluster.Bindable(pod) }
func running(pod *corev1.Pod) bool { return bound(pod) && !cluster.Finished(pod) }
func leaving(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

// waitsWith accepts a pod whose condition has the reason, and the text in its message.
func waitsWith(reason, text string) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool {
		condition := cluster.ScheduledCondition(pod)
		return !bound(pod) && condition.Status == corev1.ConditionFalse && condition.Reason == reason && strings.Contains(condition.Message, text)
	}
}

func (s *site) each(pods []*corev1.Pod, expect func(*corev1.Pod) error) error {
	for _, pod := range pods {
		now := s.latest(pod)
		if now == nil {
			return fmt.Errorf("pod %s does not exist", pod.Name)
		}
		if err := expect(now); err != nil {
			return fmt.Errorf("pod %s: %w", pod.Name, err)
		}
	}
	return nil
}

// exactly is nil if is accepts that many of the pods.
func (s *site) exactly(want int, pods []*corev1.Pod, is func(*corev1.Pod) bool) error {
	got := len(s.where(pods, is))
	if got == want {
		return nil
	}
	states := map[string]int{}
	for _, pod := range pods {
		states[describe(s.latest(pod))]++
	}
	return fmt.Errorf("%d of %d pods are as expected, want %d; they are: %v", got, len(pods), want, states)
}

func describe(pod *corev1.Pod) string {
	switch {
	case pod == nil:
		return "gone"
	case leaving(pod):
		return "leaving"
	case bound(pod):
		return "bound"
	}
	condition := cluster.ScheduledCondition(pod)
	return fmt.Sprintf("%s (%s: %s)", pod.Status.Phase, condition.Reason, condition.Message)
}

func (s *site) await(count int, pods []*corev1.Pod, is func(*corev1.Pod) bool) []*corev1.Pod {
	s.t.Helper()
	eventually(s.t, func() error { return s.exactly(count, pods, is) })
	return s.where(pods, is)
}

func (s *site) awaitBound(pods ...*corev1.Pod) []*corev1.Pod {
	s.t.Helper()
	return s.await(len(pods), pods, bound)
}

func (s *site) awaitWaiting(reason, text string, pods ...*corev1.Pod) {
	s.t.Helper()
	s.await(len(pods), pods, waitsWith(reason, text))
}

func (s *site) awaitGone(pods ...*corev1.Pod) {
	s.t.Helper()
	s.await(0, pods, func(*corev1.Pod) bool { return true })
}

// awaitOn waits for pods to be bound, and requires that it be to the node.
func (s *site) awaitOn(node *corev1.Node, pods ...*corev1.Pod) {
	s.t.Helper()
	for _, pod := range s.awaitBound(pods...) {
		if pod.Spec.NodeName != node.Name {
			s.t.Fatalf("pod %s is on %s, want %s", pod.Name, pod.Spec.NodeName, node.Name)
		}
	}
}

// awaitEvent waits for an event in a namespace that has the reason, and the text in its note.
func (s *site) awaitEvent(namespace, reason, text string) {
	s.t.Helper()
	eventually(s.t, func() error {
		list, err := s.Client.EventsV1().Events(namespace).List(s.ctx, metav1.ListOptions{FieldSelector: "reason=" + reason})
		var notes []string
		for _, event := range list.Items {
			if strings.Contains(event.Note, text) {
				return nil
			}
			notes = append(notes, event.Note)
		}
		return errors.Join(err, fmt.Errorf("no %s event says %q; they say %q", reason, text, notes))
	})
}

func (s *site) queue(path string) (*allotv1.QueueInfo, error) {
	response, err := s.core.query.GetQueue(s.ctx, &allotv1.GetQueueRequest{Partition: s.partition, Queue: path})
	return response.GetQueue(), err
}

// awaitUsage waits until a queue's pods use that many millicores.
func (s *site) awaitUsage(path string, millicores int64) {
	s.t.Helper()
	eventually(s.t, func() error {
		queue, err := s.queue(path)
		if got := queue.GetAllocatedResource()["vcore"]; err == nil && got != millicores {
			return fmt.Errorf("%s uses %dm, want %dm", path, got, millicores)
		}
		return err
	})
}

// awaitAgreement waits until the core is healthy and counts what the API server has. It
// requires that no node be over its capacity.
func (s *site) awaitAgreement() {
	s.t.Helper()
	eventually(s.t, func() error {
		nodes, err := s.listNodes()
		if err != nil {
			return err
		}
		used, ours := map[string]int64{}, int64(0)
		for _, pod := range s.list(running) {
			cpu := millicores(pod)
			if used[pod.Spec.NodeName] += cpu; pod.Spec.SchedulerName == s.name {
				ours += cpu
			}
		}
		for _, node := range nodes {
			if capacity := node.Status.Allocatable.Cpu().MilliValue(); used[node.Name] > capacity {
				s.t.Fatalf("node %s has %dm and runs %dm", node.Name, capacity, used[node.Name])
			}
		}
		root, err := s.queue("root")
		if got := root.GetAllocatedResource()["vcore"]; err == nil && got != ours {
			return fmt.Errorf("the core counts %dm, and the API server %dm", got, ours)
		}
		return errors.Join(err, s.health())
	})
}

// health is nil if every check of the core passes.
func (s *site) health() error {
	health, err := s.core.query.GetHealth(s.ctx, &allotv1.GetHealthRequest{Partition: s.partition})
	for _, check := range health.GetChecks() {
		if !check.GetSucceeded() {
			err = errors.Join(err, fmt.Errorf("health check %q: %s", check.GetName(), check.GetDiagnosis()))
		}
	}
	return err
}

// knowsNode is nil once the core has heard of a node.
func (s *site) knowsNode(node *corev1.Node) error {
	_, err := s.core.query.GetNode(s.ctx, &allotv1.GetNodeRequest{Partition: s.partition, Node: node.Name})
	return err
}

func (s *site) awaitKnown(nodes ...*corev1.Node) {
	s.t.Helper()
	for _, node := range nodes {
		eventually(s.t, func() error { return s.knowsNode(node) })
	}
}

func (s *site) application(id string) (*allotv1.ApplicationInfo, error) {
	response, err := s.core.query.GetApplication(s.ctx, &allotv1.GetApplicationRequest{Partition: s.partition, Id: id})
	return response.GetApplication(), err
}
