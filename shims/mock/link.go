package mock

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
)

const (
	// connectPatience is how long the first core may take to appear.
	connectPatience = 10 * time.Second
	// heldPatience is how long the mock waits on a core that only holds room. Such a core
	// moves its holds now and then, and so is never idle. It is above the default preemption delay.
	heldPatience = 40 * time.Second
)

// link is what the simulation knows of its core.
type link struct {
	sessions    int
	connectedAt time.Time
	// syncTime is what the latest snapshot took, and is 0 without a session that is ready.
	syncTime time.Duration
	deadline *event
	cause    error

	// idle says that the core will decide nothing more by itself.
	idle bool
	// quietSince is when the loop first saw that nothing happens.
	quietSince  time.Time
	held        map[string]bool
	gangTimeout time.Duration
}

// stir notes that something has happened, on either side.
func (l *link) stir() { l.idle, l.quietSince = false, time.Time{} }

func (l *link) unreachable(cores []string) error {
	return fmt.Errorf("no core answers at %s; start one with `allot core`, or give --core (%s)",
		strings.Join(cores, ", "), status.Convert(l.cause).Message())
}

// isAtRest says whether nothing more will happen, given that the agenda is empty.
func (s *Simulation) isAtRest(now time.Time) bool {
	l := &s.link
	if l.quietSince.IsZero() {
		l.quietSince = now
	}
	onlyHolds := len(l.held) > 0 && s.tally.unexplained == 0 && now.Sub(l.quietSince) > heldPatience+l.gangTimeout
	return l.syncTime > 0 && (s.tally.Waiting == 0 || l.idle || onlyHolds)
}

func (s *Simulation) connected(string) {
	s.agenda.cancel(s.link.deadline)
	s.link.sessions++
	s.link.connectedAt = time.Now()
	clear(s.link.held)
	for p := range s.pods.all {
		s.explain(p, nil, s.link.connectedAt)
	}
}

func (s *Simulation) ready() {
	s.link.syncTime = max(1, time.Since(s.link.connectedAt))
	s.log.Info("The core has the cluster", zap.Int("session", s.link.sessions), zap.Int("nodes", len(s.nodes)),
		zap.Int("pods", s.tally.Running+s.tally.Waiting), zap.Duration("took", s.link.syncTime))
	if s.phase == connecting {
		s.prepare()
	}
	s.poke()
}

func (s *Simulation) idle() {
	s.link.idle = true
	s.poke()
}

// disconnected gives up where trying again would not help, or would fight another shim for the partition.
func (s *Simulation) disconnected(cause error) {
	s.link.syncTime, s.link.cause = 0, cause
	switch status.Code(cause) {
	case codes.Aborted, codes.FailedPrecondition, codes.InvalidArgument, codes.Unauthenticated, codes.PermissionDenied, codes.Unimplemented:
		s.fail(fmt.Errorf("the core ended the session: %s", status.Convert(cause).Message()))
	}
}

func (s *Simulation) nodeHold(hold *allotv1.NodeHold) {
	if hold.Held {
		s.link.held[hold.Node] = true
	} else {
		delete(s.link.held, hold.Node)
	}
}

func (s *Simulation) configure(revision int) {
	s.fail(s.client.Configure(&allotv1.Configuration{QueuesYaml: s.workload.Queues[revision].Text, Revision: strconv.Itoa(revision)}))
	s.link.stir()
}

func (s *Simulation) configured(result *allotv1.ConfigurationResult) {
	revision, err := strconv.Atoi(result.Revision)
	if err != nil || revision < 0 || revision >= len(s.workload.Queues) {
		s.tally.fault("the core answered configuration %q, which was never sent", result.Revision)
		return
	}
	queues := s.workload.Queues[revision]
	if result.Overruled && queues.Text != "" {
		s.log.Warn("The core has a configuration file, so the workload's queues are not used")
	}
	for _, warning := range result.Warnings {
		s.log.Warn("The queues may not say what was meant", zap.String("warning", queues.Locate(warning)))
	}
	if result.Error != "" {
		s.fail(fmt.Errorf("the core refused the queues:\n%s", queues.Locate(result.Error)))
	}
}
