package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/server"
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
		if s.latestAudit(p) == nil && !request.GetNoRecount() {
			if err := s.audit(ctx, p); err != nil && status.Code(err) != codes.Unavailable {
				return nil, err
			}
		}
		health := &allotv1.GetHealthResponse{}
		merge.Into(health, &allotv1.GetHealthResponse{Checks: s.checks(p)})
		return health, nil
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
