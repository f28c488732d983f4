package config

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

//go:embed defaults.yaml
var defaults []byte

// The names of the two schedulers that are compared unless others are named.
const (
	Allot         = "allot"
	KubeScheduler = corev1.DefaultSchedulerName
)

// Choice is what the command line says.
type Choice struct {
	// Scenarios to run. Without any, those of the file run, or else all.
	Scenarios []Scenario
	// Schedulers replace every name in the file.
	Schedulers []string
	// Local says that the tool starts the cluster, and each scheduler in it.
	Local bool
}

// Parse reads a file, which may be empty, fills in the defaults and checks the result.
func Parse(text []byte, choice Choice) (*Config, error) {
	var c Config
	var builtIn Scenarios
	l := loader{decoder: decode(text, &c), Choice: choice, common: &c.Common}
	if err := errors.Join(l.err(), decode(defaults, &builtIn).err()); err != nil {
		return nil, err
	}
	if len(l.Scenarios) == 0 && c.Scenarios == (Scenarios{}) {
		l.Scenarios = all
	}
	l.completeCommon()
	s := &c.Scenarios
	s.Throughput = complete(&l, Throughput, s.Throughput, builtIn.Throughput, (*loader).completePods)
	s.NodeFairness = complete(&l, NodeFairness, s.NodeFairness, builtIn.NodeFairness, (*loader).completeNodeFairness)
	s.E2E = complete(&l, E2E, s.E2E, builtIn.E2E, (*loader).completePods)
	s.QueueFairness = complete(&l, QueueFairness, s.QueueFairness, builtIn.QueueFairness, (*loader).completeQueueFairness)
	return &c, l.err()
}

type loader struct {
	*decoder
	Choice
	common *Common
}

// require notes a problem unless something holds. at is the address of the value to blame.
func (l *loader) require(holds bool, at any, format string, args ...any) {
	if !holds {
		l.fail(l.lines[at], format, args...)
	}
}

// within gives a field that was left out its default, and checks its range.
func within[N int | float64](l *loader, name string, field *N, standard, least, most N) {
	if l.lines[field] == 0 && *field == 0 {
		*field = standard
		return
	}
	l.require(*field >= least && *field <= most, field, "%s is %v, and must be from %v to %v", name, *field, least, most)
}

// MaxPods is the most pods that one case may have.
const MaxPods = 1_000_000

const day = 24 * 60 * 60

func (l *loader) completeCommon() {
	c := l.common
	within(l, "maxwaitseconds", &c.MaxWaitSeconds, 600, 1, day)
	c.KubeconfigFile, c.OutputRootPath = expand(c.KubeconfigFile), cmp.Or(expand(c.OutputRootPath), ".")
	c.Queue, c.Namespace = cmp.Or(c.Queue, "root.default"), cmp.Or(c.Namespace, "allot")
	l.requireQueue(&c.Queue)
	l.require(len(validation.IsDNS1123Label(c.Namespace)) == 0 && len(c.Namespace) <= 32, &c.Namespace,
		"namespace %.80q must be a namespace's name of at most 32 characters", c.Namespace)
	_, err := labels.Parse(c.NodeSelector)
	l.require(err == nil, &c.NodeSelector, "nodeselector: %v", err)
}

// expand reads a path as a shell would.
func expand(path string) string {
	if strings.HasPrefix(path, "~/") {
		path = "$HOME" + path[1:]
	}
	return os.ExpandEnv(path)
}

func (l *loader) requireQueue(name *string) {
	l.require(len(validation.IsValidLabelValue(*name)) == 0, name, "the queue %.80q is not a valid label value", *name)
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
		l.lines[&section.SchedulerNames[0]] = l.lines[&l.common.SchedulerName]
	default:
		section.SchedulerNames = []string{Allot, KubeScheduler}
	}
	within(l, "cleanUpDelayMs", &section.CleanUpDelayMs, 0, 0, day*1000)
	within(l, "showNumOfLastTasks", &section.ShowNumOfLastTasks, 0, 0, MaxPods)
	namesAreUsed := false
	for i := range section.Cases {
		completeCase(l, &section.Cases[i])
		pods, _ := any(section.Cases[i]).(PodsCase)
		namesAreUsed = namesAreUsed || pods.SchedulerName == ""
	}
	if namesAreUsed {
		for i, name := range section.SchedulerNames {
			l.requireScheduler(&section.SchedulerNames[i])
			l.require(!slices.Contains(section.SchedulerNames[:i], name), &section.SchedulerNames[i], "the scheduler %s is listed twice", name)
		}
	}
	return section
}

func (l *loader) requireScheduler(name *string) {
	valid := len(validation.IsDNS1123Subdomain(*name)) == 0
	l.require(valid, name, "%.80q is not a valid scheduler name", *name)
	l.require(!valid || !l.Local || *name == Allot || *name == KubeScheduler, name,
		"--local cannot run the scheduler %s; use --schedulers %s,%s", *name, Allot, KubeScheduler)
}

func (l *loader) completePods(c *PodsCase) {
	if len(l.Schedulers) > 0 {
		c.SchedulerName = ""
	} else if c.SchedulerName != "" {
		l.requireScheduler(&c.SchedulerName)
	}
	l.require(!c.Backlog || l.Local, &c.Backlog, "backlog needs --local, because it starts the scheduler late")
	l.require(len(c.RequestConfigs) > 0, c, "the case has no requestConfigs")
	pods := 0
	for i := range c.RequestConfigs {
		r := &c.RequestConfigs[i]
		within(l, "numPods", &r.NumPods, 0, 0, MaxPods)
		within(l, "numPodsPerNode", &r.NumPodsPerNode, 0, 0, 1000)
		within(l, "repeat", &r.Repeat, 1, 1, MaxPods)
		l.require((r.NumPods == 0) != (r.NumPodsPerNode == 0), r, "each of requestConfigs needs either numPods or numPodsPerNode")
		pods += min(r.NumPods, MaxPods) * min(r.Repeat, MaxPods)
	}
	l.require(pods <= MaxPods, c, "the case has %d pods, and may have %d", pods, MaxPods)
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
	l.require(len(c.Queues) > 0, c, "the case has no queues")
	for i := range c.Queues {
		q := &c.Queues[i]
		l.require(q.Name != "", q, "the queue has no name")
		l.requireQueue(&q.Name)
		l.require(!slices.ContainsFunc(c.Queues[:i], func(other Queue) bool { return strings.EqualFold(other.Name, q.Name) }), &q.Name, "the queue %s is listed twice", q.Name)
		leaf, belowRoot := strings.CutPrefix(q.Name, "root.")
		l.require(!l.Local || q.Name == "" || belowRoot && !strings.Contains(leaf, "."), &q.Name, "with --local, a queue's name must have the form root.NAME, unlike %s", q.Name)
		within(l, "weight", &q.Weight, 1, 1, 1000)
		within(l, "demandPercentage", &q.DemandPercentage, 100, 1, 1000)
		within(l, "startSeconds", &q.StartSeconds, 0, 0, c.DurationSeconds)
	}
}
