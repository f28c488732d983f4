// Package workload describes what the mock shim simulates: a cluster, its queues,
// and the jobs that come to it. A Workload comes from a YAML file, from a trace, or
// from the built-in ones that the benchmarks use.
//
// All times are in the workload's own time, which runs TimeScale times as fast as the clock.
package workload

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/session"
)

const (
	// Never is the time of what does not happen, and the run time of a pod that does not end.
	Never time.Duration = math.MaxInt64
	// Endless is the count of a series without an end.
	Endless = math.MaxInt

	// HostLabel is on every node, with the node's name.
	HostLabel = "kubernetes.io/hostname"
	// JobLabel is on every pod, with its job's ID.
	JobLabel = "applicationId"
)

// Workload is one simulation.
type Workload struct {
	Name      string
	Partition string
	// Queues holds the configuration at the start, and then each reload.
	Queues []Queues
	Nodes  []Node
	Series []Series

	TimeScale float64
	Seed      uint64
	// StopAt ends the run even if more could happen. It is 0 for no limit.
	StopAt time.Duration
	// BindsPerSecond, by the clock, is how fast placements are acted on. It is 0 for at once.
	BindsPerSecond float64
	// RefusedShare of the binds fail.
	RefusedShare float64
	Turnover     *Turnover
}

// Queues is the text of a queues.yaml that applies from some time on.
type Queues struct {
	At   time.Duration
	Text string
	// source and sourceLine say where each line of the text came from.
	source     string
	sourceLine func(line int) int
}

// Node is a node and its life.
type Node struct {
	*allotv1.Node
	Join, Cordon, Leave time.Duration
}

// Series is a run of jobs that arrive at even intervals.
type Series struct {
	Count     int
	At, Every time.Duration
	// Background jobs set the scene: the clock starts once each of their pods is placed or has a reason to wait.
	Background bool
	// Job makes the i-th job.
	Job func(i int) *Job
}

// Turnover keeps a full cluster turning over: in each round the oldest pods end, and
// the time until as many have been placed is measured. Between rounds, new jobs make
// up for the pods that no longer wait.
type Turnover struct {
	Rounds, Pods int
	// Job makes the i-th new job.
	Job func(i int) *Job
}

// Job is an application and its pods.
type Job struct {
	ID, Queue, Namespace string
	User                 string
	Groups               []string
	// Tasks has at least one entry. If any comes Later, the first is the job's driver.
	Tasks []*Task
	Gang  *Gang
	// GiveUpAfter withdraws a job of which no pod has started. It is 0 for never.
	GiveUpAfter time.Duration
}

// Gang makes each task of a job a task group.
type Gang struct {
	Hard    bool
	Timeout time.Duration
}

// Task is a number of alike pods.
type Task struct {
	Name       string
	Pods       int
	MinMembers int
	Shape      *Shape
	// Labels are "key=value", beside those that every pod gets.
	Labels   []string
	Priority int32
	RunFor   Range
	// Later pods are made by the driver, Delay after it has started.
	Later bool
	Delay time.Duration

	RequiredNode                   string
	AvoidPreemption, NeverPreempts bool
	// Grace is how long an evicted pod takes to end.
	Grace time.Duration
	// Recreate replaces a pod that is evicted or loses its node.
	Recreate bool
}

// HasDriver says whether the job's first task makes the pods of others.
func (j *Job) HasDriver() bool {
	return slices.ContainsFunc(j.Tasks, func(t *Task) bool { return t.Later })
}

// Range is a duration that is drawn anew for each use.
type Range struct {
	Min, Max time.Duration
}

// Exactly returns the range of one duration.
func Exactly(d time.Duration) Range { return Range{d, d} }

// Draw picks evenly from the range.
func (r Range) Draw(random *rand.Rand) time.Duration {
	if r.Min == r.Max {
		return r.Min
	}
	return r.Min + time.Duration(random.Int64N(int64(r.Max-r.Min)))
}

// Amount is so much of one resource.
type Amount struct {
	Name  string
	Value int64
}

// Amounts lists resources in the order of their names.
func Amounts(resources map[string]int64) []Amount {
	amounts := make([]Amount, 0, len(resources))
	for name, value := range resources {
		amounts = append(amounts, Amount{name, value})
	}
	slices.SortFunc(amounts, func(a, b Amount) int { return strings.Compare(a.Name, b.Name) })
	return amounts
}

// Shape is a pod's size and constraints, with the size in a form for the mock's own books.
type Shape struct {
	session.Shape
	Needs []Amount
	// Err says why the shape cannot be sent. Shapes are made as their jobs arrive, too late for the file's reader to say.
	Err error
}

func newShape(resources map[string]int64, constraints *allotv1.Constraints) *Shape {
	shape, err := session.NewShape(resources, constraints)
	return &Shape{Shape: shape, Needs: Amounts(resources), Err: err}
}

func newNode(name string, capacity map[string]int64, labels map[string]string) Node {
	all := map[string]string{HostLabel: name}
	maps.Copy(all, labels)
	return Node{Node: &allotv1.Node{Name: name, Capacity: capacity, Labels: all}, Cordon: Never, Leave: Never}
}

func in(key string, values ...string) *allotv1.Requirement {
	return &allotv1.Requirement{Key: key, Operator: allotv1.Operator_OPERATOR_IN, Values: values}
}

// onNodes requires a node that meets all the requirements.
func onNodes(requirements ...*allotv1.Requirement) []*allotv1.NodeSelector {
	return []*allotv1.NodeSelector{{Terms: []*allotv1.NodeSelectorTerm{{Labels: requirements}}}}
}

// podsOf selects the job's own pods.
func podsOf(job *Job) *allotv1.PodSelector {
	return &allotv1.PodSelector{Namespaces: []string{job.Namespace}, Labels: []*allotv1.Requirement{in(JobLabel, job.ID)}}
}
