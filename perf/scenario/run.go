// Package scenario holds what allot-perf measures. Each scenario has a file with two
// halves: one makes a plan of pods from a case, and the other turns their times into a result.
package scenario

import (
	"cmp"
	"context"
	"fmt"
	"time"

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

// Host starts a scheduler, and what else a case needs, for the length of one run.
type Host func(ctx context.Context, scheduler string, needs Needs) (stop func(), err error)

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
	backlog    bool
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

// Check says why the suite cannot run, before anything is started.
func (s Suite) Check(local bool) error {
	for _, j := range s.jobs {
		if j.backlog && !local {
			return fmt.Errorf("%s, case %d: backlog needs --local, because it starts the scheduler late", j.Scenario, j.Index)
		}
		for _, name := range j.schedulers {
			if local && name != config.Allot && name != config.KubeScheduler {
				return fmt.Errorf("--local cannot run the scheduler %s; add --schedulers %s,%s", name, config.Allot, config.KubeScheduler)
			}
		}
	}
	return nil
}

// Run runs every case under each of its schedulers. A run that fails does not stop the others,
// unless its pods cannot be cleared away. host is nil where the schedulers run already.
func (s Suite) Run(ctx context.Context, b *bench.Bench, host Host) ([]Case, error) {
	var cases []Case
	for _, j := range s.jobs {
		cases = append(cases, j.Case)
		for _, scheduler := range j.schedulers {
			run, err := j.run(ctx, b, host, scheduler)
			last := &cases[len(cases)-1]
			last.Runs = append(last.Runs, run)
			if err := cmp.Or(ctx.Err(), err); err != nil {
				return cases, err
			}
		}
	}
	return cases, nil
}

func (j *job) run(ctx context.Context, b *bench.Bench, host Host, scheduler string) (run Run, cleanUp error) {
	run.Scheduler = scheduler
	p, err := j.plan(ctx, b)
	if err != nil {
		run.Error = err.Error()
		return run, nil
	}
	trial, err := b.Begin(ctx, fmt.Sprintf("%s, case %d, under %s", j.Scenario, j.Index, scheduler), scheduler, p.kinds)
	if err != nil {
		run.Error = err.Error()
		return run, nil
	}
	if err := p.perform(ctx, trial, host, scheduler); err != nil {
		run.Error = err.Error()
	}
	if pods := trial.Pods(); len(pods) > 0 {
		p.analyse(pods, &run)
	}
	sleep(ctx, j.linger)
	if err := trial.End(ctx); err != nil {
		return run, fmt.Errorf("cannot delete the pods of %s, case %d: %w", j.Scenario, j.Index, err)
	}
	return run, nil
}

func (p *plan) perform(ctx context.Context, trial *bench.Trial, host Host, scheduler string) error {
	if len(p.backlog) > 0 {
		if err := trial.Create(ctx, p.backlog); err != nil {
			return err
		}
	}
	if host != nil {
		stop, err := host(ctx, scheduler, p.needs)
		if err != nil {
			return err
		}
		defer stop()
	}
	return p.drive(ctx, trial)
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
