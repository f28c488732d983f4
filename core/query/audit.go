package query

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/resource"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/internal/logging"
)

// audit is the results of recounting one state of a partition.
type audit struct {
	of     version
	checks []*allotv1.HealthCheck
}

// version tells one state of a partition from another.
type version struct{ session, changes uint64 }

// latestAudit is nil if there has been none in the partition's current session.
func (s *Service) latestAudit(p *server.Partition) *audit {
	if latest := s.audits.get(p); latest != nil && latest.of.session == p.Status().Counters.Sessions {
		return latest
	}
	return nil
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
	n, err := read(ctx, p, func(e *engine.Engine) {
		current.of = version{p.Status().Counters.Sessions, e.Changes()}
		if unchanged = previous != nil && previous.of == current.of; !unchanged {
			totals, violations = e.ViewPartition(), e.Check()
		}
	})
	if err != nil || unchanged {
		return err
	}
	var overcommitted []string
	if err := readEach(ctx, p, (*engine.Engine).ViewLoads, func(load *engine.NodeLoad, n names) {
		overcommitted = append(overcommitted, n.negatives("the room on "+load.Name, load.Available())...)
	}); err != nil {
		return err
	}
	slices.Sort(overcommitted)
	if len(violations) > 0 {
		logging.From(ctx).Named("core").Error("The engine's books do not add up", zap.String("partition", p.Name()),
			zap.Int("violations", len(violations)), zap.String("first", violations[0].Message))
	}
	current.checks = auditChecks(p.Name(), &totals, overcommitted, violations, n)
	s.audits.set(p, current)
	return nil
}

// auditChecks has YuniKorn's nine checks, by name and in order.
func auditChecks(partition string, totals *engine.PartitionView, overcommitted []string, violations []engine.Violation, n names) []*allotv1.HealthCheck {
	in := func(areas ...engine.Area) (findings []string) {
		for _, v := range violations {
			if slices.Contains(areas, v.Area) {
				findings = append(findings, v.Message)
			}
		}
		return findings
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
