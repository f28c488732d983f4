package config

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"
)

//go:embed defaults.yaml
var defaults []byte

// The names of the two schedulers that are compared unless others are named.
const (
	Allot         = "allot"
	KubeScheduler = corev1.DefaultSchedulerName
)

// Choice is what the command line overrides.
type Choice struct {
	// Scenarios to run. Without any, those of the file run, or else all.
	Scenarios []Scenario
	// Schedulers replace every name in the file.
	Schedulers []string
}

// Parse reads a file, which may be empty, fills in the defaults and checks the result.
func Parse(text []byte, choice Choice) (*Config, error) {
	var c Config
	var builtIn Scenarios
	if err := errors.Join(yaml.UnmarshalStrict(text, &c), yaml.UnmarshalStrict(defaults, &builtIn)); err != nil {
		return nil, err
	}
	if len(choice.Scenarios) == 0 && c.Scenarios == (Scenarios{}) {
		choice.Scenarios = all
	}
	l := loader{Choice: choice, common: &c.Common}
	l.completeCommon()
	s := &c.Scenarios
	s.Throughput = complete(&l, Throughput, s.Throughput, builtIn.Throughput, (*loader).completePods)
	s.NodeFairness = complete(&l, NodeFairness, s.NodeFairness, builtIn.NodeFairness, (*loader).completeNodeFairness)
	s.E2E = complete(&l, E2E, s.E2E, builtIn.E2E, (*loader).completePods)
	s.QueueFairness = complete(&l, QueueFairness, s.QueueFairness, builtIn.QueueFairness, (*loader).completeQueueFairness)
	return &c, errors.Join(l.problems...)
}

type loader struct {
	Choice
	common   *Common
	where    string
	problems []error
}

func (l *loader) require(holds bool, format string, args ...any) {
	if !holds {
		l.problems = append(l.problems, fmt.Errorf("%s: %s", l.where, fmt.Sprintf(format, args...)))
	}
}

// within gives a field that was left out its default, and checks its range.
func within[N int | float64](l *loader, name string, field *N, standard, least, most N) {
	*field = cmp.Or(*field, standard)
	l.require(*field >= least && *field <= most, "%s is %v, and must be from %v to %v", name, *field, least, most)
}

// MaxPods is the most pods that one case may have.
const MaxPods = 1_000_000

const day = 24 * 60 * 60

func (l *loader) completeCommon() {
	c := l.common
	l.where = "common"
	within(l, "maxwaitseconds", &c.MaxWaitSeconds, 600, 1, day)
	c.KubeconfigFile, c.OutputRootPath = os.ExpandEnv(c.KubeconfigFile), cmp.Or(os.ExpandEnv(c.OutputRootPath), ".")
	c.Queue, c.Namespace = cmp.Or(c.Queue, "root.default"), cmp.Or(c.Namespace, "allot")
	l.requireLabel("queue", c.Queue)
	l.require(len(validation.IsDNS1123Label(c.Namespace)) == 0 && len(c.Namespace) <= 32, "namespace %q must be a namespace's name of at most 32 characters", c.Namespace)
	_, err := labels.Parse(c.NodeSelector)
	l.require(err == nil, "nodeselector: %v", err)
}

func (l *loader) requireLabel(name, value string) {
	l.require(value != "" && len(validation.IsValidLabelValue(value)) == 0, "%s %q is not a valid label value", name, value)
}

func complete[Case any](l *loader, scenario Scenario, section, builtIn *Section[Case], completeCase func(*loader, *Case)) *Section[Case] {
	if len(l.Scenarios) > 0 && !slices.Contains(l.Scenarios, scenario) || len(l.Scenarios) == 0 && section == nil {
		return nil
	}
	section = cmp.Or(section, builtIn)
	if len(section.Cases) == 0 {
		section.Cases = builtIn.Cases
	}
	switch {
	case len(l.Schedulers) > 0:
		section.SchedulerNames = l.Schedulers
	case len(section.SchedulerNames) > 0:
	case l.common.SchedulerName != "":
		section.SchedulerNames = []string{l.common.SchedulerName}
	default:
		section.SchedulerNames = []string{Allot, KubeScheduler}
	}
	l.where = string(scenario)
	for _, name := range section.SchedulerNames {
		l.requireScheduler(name)
	}
	within(l, "cleanUpDelayMs", &section.CleanUpDelayMs, 0, 0, day*1000)
	within(l, "showNumOfLastTasks", &section.ShowNumOfLastTasks, 0, 0, MaxPods)
	for i := range section.Cases {
		l.where = fmt.Sprintf("%s, case %d", scenario, i)
		completeCase(l, &section.Cases[i])
	}
	return section
}

func (l *loader) requireScheduler(name string) {
	l.require(len(validation.IsDNS1123Subdomain(name)) == 0, "%q is not a valid scheduler name", name)
}

func (l *loader) completePods(c *PodsCase) {
	if len(l.Schedulers) > 0 {
		c.SchedulerName = ""
	} else if c.SchedulerName != "" {
		l.requireScheduler(c.SchedulerName)
	}
	l.require(len(c.RequestConfigs) > 0, "requestConfigs is empty")
	for i := range c.RequestConfigs {
		r := &c.RequestConfigs[i]
		within(l, "numPods", &r.NumPods, 0, 0, MaxPods)
		within(l, "numPodsPerNode", &r.NumPodsPerNode, 0, 0, 1000)
		within(l, "repeat", &r.Repeat, 1, 1, MaxPods)
		l.require((r.NumPods == 0) != (r.NumPodsPerNode == 0), "each of requestConfigs needs either numPods or numPodsPerNode")
	}
}

func (l *loader) completeNodeFairness(c *NodeFairnessCase) {
	within(l, "numPodsPerNode", &c.NumPodsPerNode, 5, 1, 1000)
	within(l, "allocatePercentage", &c.AllocatePercentage, 80, 1, 100)
	c.ResourceName = cmp.Or(c.ResourceName, corev1.ResourceCPU)
	c.Description = cmp.Or(c.Description, fmt.Sprintf("%d pods a node take %d%% of the free %s", c.NumPodsPerNode, c.AllocatePercentage, c.ResourceName))
}

func (l *loader) completeQueueFairness(c *QueueFairnessCase) {
	within(l, "numNodes", &c.NumNodes, 20, 1, 1000)
	within(l, "numPodsPerNode", &c.NumPodsPerNode, 10, 1, 100)
	within(l, "podSeconds", &c.PodSeconds, 3, 0.1, day)
	within(l, "durationSeconds", &c.DurationSeconds, 25, 0.1, day)
	c.ResourceName = cmp.Or(c.ResourceName, corev1.ResourceCPU)
	l.require(len(c.Queues) > 0, "queues is empty")
	for i := range c.Queues {
		q := &c.Queues[i]
		l.requireLabel("a queue's name", q.Name)
		l.require(!slices.ContainsFunc(c.Queues[:i], func(other Queue) bool { return other.Name == q.Name }), "the queue %s is listed twice", q.Name)
		within(l, "weight", &q.Weight, 1, 1, 1000)
		within(l, "demandPercentage", &q.DemandPercentage, 100, 1, 1000)
		within(l, "startSeconds", &q.StartSeconds, 0, 0, c.DurationSeconds)
	}
}
