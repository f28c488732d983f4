package bench

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Stage is a point in a pod's life.
type Stage int

// The stages, in order. A pod may be Gone without having passed the others.
const (
	Created Stage = iota
	Scheduled
	Started
	Initialized
	ContainersReady
	Ready
	Gone
	stages
)

func (s Stage) String() string {
	return [stages]string{"PodCreated", "PodScheduled", "PodStarted", "Initialized", "ContainersReady", "Ready", "Gone"}[s]
}

// Pod is what the watch has shown of one pod.
type Pod struct {
	Name string
	Kind *Kind
	Node string
	// At is when each stage was first seen, from the trial's start. It is 0 until then.
	At [stages]time.Duration
	// Trouble is the latest word on why the pod waits, or on why it failed.
	Trouble string
	failed  bool
}

// Reached reports whether the pod has been seen at a stage.
func (p *Pod) Reached(stage Stage) bool { return p.At[stage] > 0 }

// stageOf is the furthest stage that a pod shows. The watch can skip those before it.
func stageOf(pod *corev1.Pod) Stage {
	stage := Created
	if pod.Spec.NodeName != "" {
		stage = Scheduled
	}
	if pod.Status.StartTime != nil {
		stage = Started
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			stage = max(stage, conditionStages[condition.Type])
		}
	}
	return stage
}

var conditionStages = map[corev1.PodConditionType]Stage{
	corev1.PodInitialized: Initialized, corev1.ContainersReady: ContainersReady, corev1.PodReady: Ready,
}

func troubleOf(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return condition.Message
		}
	}
	for _, container := range pod.Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting != nil {
			return waiting.Reason
		}
	}
	return pod.Status.Message
}
