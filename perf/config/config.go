// Package config reads allot-perf's settings. The format is that of conf.yaml in YuniKorn's
// perf-tools, with a few more fields. Keys match without regard to case, as they must for
// that file's lower-case pod spec.
package config

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Config is a whole file.
type Config struct {
	Common    Common
	Scenarios Scenarios
}

// Common applies to every scenario.
type Common struct {
	KubeconfigFile string
	// SchedulerName is for scenarios that name none.
	SchedulerName  string
	MaxWaitSeconds int
	Queue          string
	// Namespace begins the name of the namespace that a run creates.
	Namespace      string
	OutputRootPath string
	// NodeSelector is a label selector for the nodes that are counted and analysed.
	NodeSelector    string
	PodTemplateSpec struct{ ObjectMeta, Metadata metav1.ObjectMeta }
	PodSpec         corev1.PodSpec
}

// Scenarios has nil for those that are not to run.
type Scenarios struct {
	Throughput    *Section[PodsCase]          `json:"throughput"`
	NodeFairness  *Section[NodeFairnessCase]  `json:"node_fairness"`
	E2E           *Section[PodsCase]          `json:"e2e_perf"`
	QueueFairness *Section[QueueFairnessCase] `json:"queue_fairness"`
}

// Section is one scenario. Each case runs once under each scheduler.
type Section[Case any] struct {
	SchedulerNames     []string
	CleanUpDelayMs     int
	ShowNumOfLastTasks int
	Cases              []Case
}

// PodsCase submits pods and times them.
type PodsCase struct {
	Description string
	// SchedulerName replaces the section's names for this case.
	SchedulerName string
	// Backlog creates all pods before the scheduler starts.
	Backlog        bool
	RequestConfigs []Request
}

// Request is Repeat groups of alike pods.
type Request struct {
	NumPods, NumPodsPerNode int
	Repeat                  int
	// SeparateApplications makes each group an application. Otherwise the case is one.
	SeparateApplications             bool
	PriorityClass                    string
	RequestResources, LimitResources corev1.ResourceList
}

// NodeFairnessCase takes a share of the free resource with equal pods.
type NodeFairnessCase struct {
	Description        string
	NumPodsPerNode     int
	AllocatePercentage int
	ResourceName       corev1.ResourceName
}

// QueueFairnessCase has queues compete for a few nodes with pods that keep ending.
type QueueFairnessCase struct {
	Description                 string
	NumNodes, NumPodsPerNode    int
	ResourceName                corev1.ResourceName
	PodSeconds, DurationSeconds float64
	Queues                      []Queue
}

// Queue keeps enough pods alive to use DemandPercentage of the nodes.
type Queue struct {
	Name             string
	Weight           int
	DemandPercentage int
	StartSeconds     float64
}

// Scenario is the name of a scenario.
type Scenario string

// The scenarios.
const (
	Throughput    Scenario = "throughput"
	NodeFairness  Scenario = "node-fairness"
	E2E           Scenario = "e2e"
	QueueFairness Scenario = "queue-fairness"
)

var all = []Scenario{Throughput, NodeFairness, E2E, QueueFairness}

// ParseScenario also takes perf-tools' spellings, node_fairness and e2e_perf.
func ParseScenario(name string) (Scenario, error) {
	scenario := Scenario(strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-"), "-perf"))
	if !slices.Contains(all, scenario) {
		return "", fmt.Errorf("there is no scenario %q; there are %v", name, all)
	}
	return scenario, nil
}
