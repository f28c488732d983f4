// Package mock is a shim for a cluster that exists only in memory. It plays a
// workload against a real core, checks each decision against its own books, and
// reports what happened and how fast.
//
// One mutex guards a [Simulation]. The session's handlers (decisions.go) take it for
// each decision, and the loop in [Simulation.Run] takes it for each slice of what the
// agenda says is due: arrivals and endings (jobs.go), nodes that come and go (nodes.go).
package mock

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/allot-scheduler/allot/api/session"
	"github.com/allot-scheduler/allot/shims/mock/workload"
)

// Options say where and how a workload is played.
type Options struct {
	// Session says which core to talk to. The workload supplies the partition, unless it is set here.
	Session session.Options
	// Stay keeps the cluster in the core after the run, and waits for a core however long that takes.
	Stay bool
	// Started is called once, when the core first has the nodes. It must not call the simulation.
	Started func()
	// Finished is called once, when the run is over or has been interrupted.
	Finished func(Summary)
}

type phase uint8

const (
	connecting phase = iota
	// preparing places the background jobs.
	preparing
	playing
	over
)

// Simulation is one run of a workload.
type Simulation struct {
	workload *workload.Workload
	options  Options
	client   *session.Client
	log      *zap.Logger
	// wake gets the loop to look again at what is due.
	wake chan struct{}

	mu     sync.Mutex
	phase  phase
	err    error
	random *rand.Rand
	agenda agenda
	// origin is time 0 of the workload.
	origin time.Time
	nodes  map[string]*node
	jobs   map[string]*job
	pods   roster
	// budget is how many more pods this slice of the loop may submit.
	budget int
	// members is room to list new pods in.
	members []session.Member

	link     link
	binder   binder
	turnover turnover
	tally    tally
}

// New prepares a run.
func New(w *workload.Workload, options Options) *Simulation {
	if options.Session.Partition == "" {
		options.Session.Partition = w.Partition
	}
	if options.Session.Log == nil {
		options.Session.Log = zap.NewNop()
	}
	s := &Simulation{
		workload: w, options: options, log: options.Session.Log, wake: make(chan struct{}, 1),
		random: rand.New(rand.NewPCG(w.Seed, 0)), agenda: newAgenda(),
		nodes: map[string]*node{}, jobs: map[string]*job{},
		link: link{held: map[string]bool{}}, tally: tally{queues: map[string]*queueTally{}},
	}
	s.client = session.New(options.Session, s.handler())
	return s
}

// Run plays the workload until nothing more can happen or ctx ends. With Stay, only ctx ends it.
func (s *Simulation) Run(ctx context.Context) error {
	s.locked(s.setUp)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var client sync.WaitGroup
	client.Go(func() {
		if err := s.client.Run(ctx, 0); err != nil {
			s.locked(func() { s.fail(err) })
		}
	})
	sound := s.serve(ctx, func() bool { return s.phase == over })
	if sound {
		if s.options.Finished != nil {
			s.options.Finished(s.Summary())
		}
		sound = s.serve(ctx, func() bool { return !s.options.Stay })
	}
	if sound {
		s.client.Finish()
	} else {
		stop()
	}
	client.Wait()
	return errors.Join(s.err, s.tally.verdict())
}

func (s *Simulation) setUp() {
	s.configure(0)
	for i := range s.workload.Nodes {
		if n := &s.workload.Nodes[i]; n.Join == 0 {
			s.join(n)
		}
	}
	if !s.options.Stay {
		s.link.deadline = s.at(time.Now().Add(connectPatience), func() { s.fail(s.link.unreachable(s.options.Session.Cores)) })
	}
}

// serve follows the agenda until done or the end of ctx. It returns false if the run has failed.
func (s *Simulation) serve(ctx context.Context, done func() bool) bool {
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for s.client.Pace(ctx) == nil {
		var next time.Duration
		var failed, finished bool
		s.client.Batch(func() {
			s.locked(func() { next, failed, finished = s.slice(), s.err != nil, done() })
		})
		if failed || finished {
			return !failed
		}
		if next > 0 {
			alarm.Reset(next)
			select {
			case <-alarm.C:
			case <-s.wake:
			case <-ctx.Done():
			}
		}
	}
	return true
}

const (
	// sliceSize is how much the loop does before it lets decisions in and paces itself.
	sliceSize = 256
	// longestSleep lets the loop notice that nothing happens.
	longestSleep = heldPatience / 8
)

// slice does some of what is due, and returns the time until there is more.
func (s *Simulation) slice() time.Duration {
	now := time.Now()
	for s.budget = sliceSize; s.budget > 0; s.budget-- {
		e := s.agenda.takeDue(now)
		if e == nil {
			break
		}
		e.happen()
	}
	s.advance(now)
	return s.agenda.untilNext(now, longestSleep)
}

// advance moves to the next phase if this one is done.
func (s *Simulation) advance(now time.Time) {
	switch {
	// Background jobs are all due at once, so with nothing due, all have been submitted.
	case s.phase == preparing && s.tally.unexplained == 0 && s.agenda.untilNext(now, longestSleep) > 0:
		s.play(now)
	case s.phase != playing || !s.agenda.isEmpty():
	case s.workload.Turnover != nil && s.turnover.rounds == s.workload.Turnover.Rounds, s.isAtRest(now):
		s.phase = over
	}
}

// prepare submits the background jobs, once the core knows the nodes.
func (s *Simulation) prepare() {
	s.phase, s.origin = preparing, time.Now()
	if s.options.Started != nil {
		s.options.Started()
	}
	s.startSeries(true)
	s.poke()
}

// play starts the clock.
func (s *Simulation) play(now time.Time) {
	s.phase, s.origin = playing, now
	s.tally.startClock(now)
	s.startSeries(false)
	s.planNodes()
	for i, queues := range s.workload.Queues[1:] {
		s.after(s.origin, queues.At, func() { s.configure(i + 1) })
	}
	if s.workload.StopAt > 0 {
		s.agenda.limit = s.after(s.origin, s.workload.StopAt, func() {
			s.phase = over
			s.agenda.clear()
		})
	}
	if s.workload.Turnover != nil {
		s.at(now, s.release)
	}
	s.poke()
}

func (s *Simulation) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *Simulation) poke() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// fail ends the run, if err is not nil.
func (s *Simulation) fail(err error) {
	if err != nil && s.err == nil {
		s.err = err
		s.poke()
	}
}
