package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/metrics"
	"github.com/allot-scheduler/allot/core/resource"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/internal/logging"
	"github.com/allot-scheduler/allot/internal/merge"
)

const (
	// sessionGrace is how long a partition may be without its shim, as in a restart, and count as healthy.
	sessionGrace = 30 * time.Second
	// maxFindings is how many findings a diagnosis spells out.
	maxFindings = 10
)

// GetHealth implements the query service. The checks that recount the engine's state
// are those of the latest audit; those of the configuration and the session are current.
func (s *Service) GetHealth(ctx context.Context, request *allotv1.GetHealthRequest) (*allotv1.GetHealthResponse, error) {
	if settings, _ := s.core.Settings(); settings.HealthInterval <= 0 {
		return nil, status.Error(codes.NotFound, "Health check is not available")
	}
	if request.GetPartition() == "" && len(s.core.Partitions()) == 0 {
		check := s.checkSession("", server.Status{}, s.core.Started())
		return &allotv1.GetHealthResponse{Healthy: check.GetSucceeded(), Checks: []*allotv1.HealthCheck{check}}, nil
	}
	return gather(s, request.GetPartition(), func(p *server.Partition) (*allotv1.GetHealthResponse, error) {
		if latest := s.audits.get(p); latest == nil || latest.of.session != p.Status().Counters.Sessions {
			if err := s.audit(ctx, p); err != nil && status.Code(err) != codes.Unavailable {
				return nil, err
			}
		}
		return &allotv1.GetHealthResponse{Checks: s.checks(p)}, nil
	})
}

func (s *Service) checks(p *server.Partition) []*allotv1.HealthCheck {
	var checks []*allotv1.HealthCheck
	if latest := s.audits.get(p); latest != nil {
		checks = slices.Clone(latest.checks)
	}
	state := p.Status()
	var refusals []string
	if why := cmp.Or(state.Refusal, state.Fallback); why != "" {
		refusals = append(refusals, why)
	}
	return append(checks,
		check(p.Name(), "Configuration", "The latest configuration is in force", refusals),
		s.checkSession(p.Name(), state, s.lastServed(p)))
}

// lastServed returns about when p last had a live session, or else when the wait for one began.
func (s *Service) lastServed(p *server.Partition) time.Time {
	return cmp.Or(s.timelines.get(p).served, p.Status().Since, s.core.Started())
}

func (s *Service) isOverdue(served time.Time) bool {
	return s.core.Clock().Now().Sub(served) >= sessionGrace
}

func (s *Service) checkSession(partition string, state server.Status, served time.Time) *allotv1.HealthCheck {
	c := check(partition, "Shim session", "A shim is connected and has synced, or was lately", nil)
	if state.Connected && state.Synced {
		return c
	}
	switch {
	case state.Connected:
		c.Diagnosis = fmt.Sprintf("%s: shim %s has not finished its snapshot", partition, state.Shim)
	case state.Since.IsZero():
		c.Diagnosis = strings.TrimPrefix(partition+": no shim has connected", ": ")
	default:
		c.Diagnosis = fmt.Sprintf("%s: shim %s has gone", partition, state.Shim)
	}
	c.Succeeded = !s.isOverdue(served)
	return c
}

// check succeeds if there are no findings.
func check(partition, name, description string, findings []string) *allotv1.HealthCheck {
	c := &allotv1.HealthCheck{Name: name, Description: description, Succeeded: len(findings) == 0, Diagnosis: "No fault found"}
	if !c.Succeeded {
		c.Diagnosis = partition + ": " + strings.Join(findings[:min(len(findings), maxFindings)], "; ")
	}
	if rest := len(findings) - maxFindings; rest > 0 {
		c.Diagnosis += fmt.Sprintf("; and %d more", rest)
	}
	return c
}

// audit is the results of recounting one state of a partition.
type audit struct {
	of     version
	checks []*allotv1.HealthCheck
}

func (s *Service) keepAuditing(ctx context.Context) {
	for last := s.core.Started(); ; {
		settings, changed := s.core.Settings()
		due := last.Add(settings.HealthInterval)
		if settings.HealthInterval <= 0 {
			due = s.core.Clock().Now().Add(time.Hour)
		}
		if !s.sleepUntil(ctx, due, changed) {
			return
		}
		if settings.HealthInterval <= 0 || s.core.Clock().Now().Before(due) {
			continue
		}
		last = s.core.Clock().Now()
		for _, p := range s.core.Partitions() {
			_ = s.audit(ctx, p) // one that cannot be read now has its turn next time
		}
	}
}

// audit recounts a partition, unless nothing has changed since the last time.
func (s *Service) audit(ctx context.Context, p *server.Partition) error {
	if err := s.auditing.enter(ctx); err != nil {
		return err
	}
	defer s.auditing.leave()
	previous, current := s.audits.get(p), &audit{}
	var totals engine.PartitionView
	var violations []engine.Violation
	unchanged := false
	_, err := read(ctx, p, func(e *engine.Engine) {
		current.of = versionOf(p, e)
		if unchanged = previous != nil && previous.of == current.of; !unchanged {
			totals, violations = e.ViewPartition(), e.Check()
		}
	})
	if err != nil || unchanged {
		return err
	}
	loads, n, err := readLoads(ctx, p)
	if err != nil {
		return err
	}
	if len(violations) > 0 {
		logging.From(ctx).Named("core").Error("The engine's books do not add up", zap.String("partition", p.Name()),
			zap.Int("violations", len(violations)), zap.String("first", violations[0].Message))
	}
	current.checks = auditChecks(p.Name(), &totals, loads, violations, n)
	s.audits.set(p, current)
	return nil
}

// auditChecks has YuniKorn's nine checks, by name and in order.
func auditChecks(partition string, totals *engine.PartitionView, loads []engine.NodeLoad, violations []engine.Violation, n names) []*allotv1.HealthCheck {
	in := func(areas ...engine.Area) (findings []string) {
		for _, v := range violations {
			if slices.Contains(areas, v.Area) {
				findings = append(findings, v.Message)
			}
		}
		return findings
	}
	var overcommitted []string
	for i := range loads {
		overcommitted = append(overcommitted, n.negatives("the room on "+loads[i].Name, loads[i].Available())...)
	}
	// Pods outlive their node for a while as a matter of course, so this one only reports.
	absent := check(partition, "Failed nodes", "Counts the nodes that have gone while pods are still on them", nil)
	absent.Diagnosis = fmt.Sprintf("%s: %d such nodes", partition, totals.Absent)
	return []*allotv1.HealthCheck{
		check(partition, "Scheduling errors", "Each waiting pod stands in its line, and is parked only while it is blocked", in(engine.Lines)),
		absent,
		check(partition, "Negative resources", "No total of the partition is negative",
			slices.Concat(n.negatives("the use", totals.Allocated), n.negatives("the demand", totals.Pending), n.negatives("what is held", totals.Held))),
		check(partition, "Negative resources", "No node runs more than it has room for", overcommitted),
		check(partition, "Consistency of data", "The totals of the partition, queues, users and applications match a recount", in(engine.PartitionTotals)),
		check(partition, "Consistency of data", "The totals of each node match a recount", in(engine.NodeTotals)),
		check(partition, "Reservation check", "Each hold belongs to a waiting pod or a gang", in(engine.Holds, engine.Gangs)),
		check(partition, "Orphan allocation on node check", "Each pod on a node is known to be there", in(engine.NodePods)),
		check(partition, "Orphan allocation on app check", "Each placed pod of an application is on its node", in(engine.ApplicationPods)),
	}
}

func (n names) negatives(subject string, a resource.Amount) (findings []string) {
	for i, v := range a {
		if v < 0 {
			findings = append(findings, fmt.Sprintf("%s is %d %s", subject, v, n[i]))
		}
	}
	return findings
}

// GetMetrics implements the query service.
func (s *Service) GetMetrics(ctx context.Context, request *allotv1.GetMetricsRequest) (*allotv1.GetMetricsResponse, error) {
	var partitions []metrics.Partition
	for _, p := range among(s.core.Partitions(), request.GetPartitions()) {
		abandoned := !p.Status().Connected && s.isOverdue(s.lastServed(p))
		partitions = append(partitions, metrics.Partition{Partition: p, Checks: s.checks(p), Abandoned: abandoned})
	}
	families, err := s.metrics.Gather(ctx, partitions)
	if err != nil {
		return nil, status.FromContextError(err).Err()
	}
	return merge.Metrics(families)
}
