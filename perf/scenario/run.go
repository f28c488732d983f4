// Package scenario holds what allot-perf measures. Each scenario has a file with two
// halves: one makes a plan of pods from a case, and the other turns their times into a result.
package scenario

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/allot-scheduler/allot/perf/bench"
	"github.com/allot-scheduler/allot/perf/config"
)

// Case is how the schedulers did at one case.
type Case struct {
	Scenario    config.Scenario `json:"scenario"`
	Index       int             `json:"index"`
	Description string          `json:"description"`
	Runs        []Run           `json:"runs"`
}

// Run is how one scheduler did. It has the result of its scenario, unless it failed before any pod was created.
type Run struct {
	Scheduler string `json:"scheduler"`
	Error     string `json:"error,omitempty"`

	Throughput    *Throughput    `json:"throughput,omitempty"`
	NodeFairness  *NodeFairness  `json:"node_fairness,omitempty"`
	E2E           *E2E           `json:"e2e,omitempty"`
	QueueFairness *QueueFairness `json:"queue_fairness,omitempty"`
}

// Host is a cluster that the tool runs itself.
type Host interface {
	// Serve starts a scheduler, and what else a case needs, for the length of one run. It calls crashed if one of them ends early.
	Serve(ctx context.Context, scheduler string, needs Needs, crashed func(error)) (stop func(), err error)
	// Renew replaces the cluster by one like it that has never had a pod.
	Renew(ctx context.Context) (kubernetes.Interface, error)
}

// manyPods is the size of a run after which a Host's cluster is renewed. That is quicker than
// deleting the pods, and the next scheduler does not inherit an API server slowed by their history.
const manyPods = 2000

// Needs is what a case asks of its cluster beyond a scheduler.
type Needs struct {
	// Kubelets are needed where pods must start, and not only be bound.
	Kubelets bool
	// Contest has the queues that are compared, if any are.
	Contest config.QueueFairnessCase
}

// plan is one run of a case.
type plan struct {
	kinds   []*bench.Kind // Enough to show that the cluster admits all.
	needs   Needs
	backlog []*bench.Kind // Pods to create before the scheduler starts.
	drive   func(context.Context, *bench.Trial) error
	analyse func([]bench.Pod, *Run)
}

// job is a case of any scenario.
type job struct {
	Case
	schedulers []string
	linger     time.Duration
	plan       func(context.Context, *bench.Bench) (*plan, error)
}

func jobsOf[C any](scenario config.Scenario, section *config.Section[C], describe func(C, *job)) []job {
	if section == nil {
		return nil
	}
	jobs := make([]job, len(section.Cases))
	for i, c := range section.Cases {
		jobs[i] = job{Case: Case{Scenario: scenario, Index: i}, schedulers: section.SchedulerNames, linger: time.Duration(section.CleanUpDelayMs) * time.Millisecond}
		describe(c, &jobs[i])
	}
	return jobs
}

// Suite is the cases to run, in order.
type Suite struct{ jobs []job }

// NewSuite lists the cases of a configuration.
func NewSuite(s config.Scenarios) Suite {
	jobs := jobsOf(config.Throughput, s.Throughput, throughputJob)
	jobs = append(jobs, jobsOf(config.NodeFairness, s.NodeFairness, nodeFairnessJob)...)
	jobs = append(jobs, jobsOf(config.E2E, s.E2E, func(c config.PodsCase, j *job) { e2eJob(c, s.E2E.ShowNumOfLastTasks, j) })...)
	return Suite{append(jobs, jobsOf(config.QueueFairness, s.QueueFairness, queueFairnessJob)...)}
}

// Run runs every case under each of its schedulers. A run that fails does not stop the others,
// unless its pods cannot be cleared away. host is nil where the schedulers run already.
func (s Suite) Run(ctx context.Context, b *bench.Bench, host Host) ([]Case, error) {
	r := runner{bench: b, host: host}
	var cases []Case
	for _, j := range s.jobs {
		cases = append(cases, j.Case)
		for _, scheduler := range j.schedulers {
			run := Run{Scheduler: scheduler}
			failure, fatal := r.run(ctx, &j, &run)
			if failure != nil && ctx.Err() != nil {
				run.Error = "interrupted"
			} else if failure != nil {
				run.Error = failure.Error()
			}
			last := &cases[len(cases)-1]
			last.Runs = append(last.Runs, run)
			if err := cmp.Or(ctx.Err(), fatal); err != nil {
				return cases, err
			}
		}
	}
	return cases, nil
}

// runner is the state that one run leaves to the next.
type runner struct {
	bench *bench.Bench
	host  Host
	// spent says that the host's cluster still has the pods of a run.
	spent bool
}

// run fills in the result. It returns why this run failed, and why no other can follow.
func (r *runner) run(ctx context.Context, j *job, result *Run) (failure, fatal error) {
	if err := r.renew(ctx); err != nil {
		return err, err
	}
	p, err := j.plan(ctx, r.bench)
	if err != nil {
		return err, nil
	}
	trial, err := r.bench.Begin(ctx, fmt.Sprintf("%s, case %d, under %s", j.Scenario, j.Index, result.Scheduler), result.Scheduler, p.kinds)
	if err != nil {
		return err, nil
	}
	defer trial.End()
	failure = p.perform(ctx, trial, r.host, result.Scheduler)
	pods := trial.Pods()
	if len(pods) > 0 {
		p.analyse(pods, result)
	}
	sleep(ctx, j.linger)
	if r.spent = r.host != nil && len(pods) >= manyPods; r.spent {
		return failure, nil
	}
	if err := trial.Clear(ctx); err != nil {
		return failure, fmt.Errorf("cannot delete the pods of %s, case %d: %w", j.Scenario, j.Index, err)
	}
	return failure, nil
}

func (r *runner) renew(ctx context.Context) error {
	if !r.spent {
		return nil
	}
	client, err := r.host.Renew(ctx)
	if err != nil {
		return err
	}
	r.spent = false
	return r.bench.MoveTo(ctx, client)
}

func (p *plan) perform(ctx context.Context, trial *bench.Trial, host Host, scheduler string) error {
	if len(p.backlog) > 0 {
		if err := trial.Create(ctx, p.backlog); err != nil {
			return err
		}
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	if host != nil {
		stop, err := host.Serve(ctx, scheduler, p.needs, end)
		if err != nil {
			return err
		}
		defer stop()
	}
	err := p.drive(ctx, trial)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// submit is the plan of most scenarios: create the pods, and wait until all reach a stage.
func submit(pods []*bench.Kind, until bench.Stage) func(context.Context, *bench.Trial) error {
	return func(ctx context.Context, trial *bench.Trial) error {
		if err := trial.Create(ctx, pods); err != nil {
			return err
		}
		return trial.Await(ctx, until)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
