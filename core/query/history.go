package query

import (
	"context"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/internal/merge"
)

// There is a day of samples by the minute, and a quarter of an hour at a finer step.
const (
	daySamples    = int(24 * time.Hour / merge.SampleInterval)
	recentStep    = 2 * time.Second
	recentSamples = int(15 * time.Minute / recentStep)
)

type sample struct{ time, applications, containers, waiting int64 }

// timeline is what has been seen of a partition. Its samples are oldest first, and never change.
type timeline struct {
	day, recent []sample
	// served is the latest time at which the partition had a live session that had synced.
	served time.Time
}

func (s *Service) keepHistory(ctx context.Context) {
	for last := s.core.Started(); ; {
		if !s.sleepUntil(ctx, last.Truncate(recentStep).Add(recentStep), nil) {
			return
		}
		now := s.core.Clock().Now()
		for _, p := range s.core.Partitions() {
			s.takeSample(ctx, p, last, now)
		}
		last = now
	}
}

func (s *Service) takeSample(ctx context.Context, p *server.Partition, last, now time.Time) {
	if !hasSynced(p.Status()) {
		return
	}
	var view engine.PartitionView
	if _, err := read(ctx, p, func(e *engine.Engine) { view = e.ViewPartition() }); err != nil {
		return
	}
	t := s.timelines.get(p)
	latest := sample{now.Truncate(recentStep).UnixNano(), int64(view.Live[engine.Running]), int64(view.Placed), int64(view.Waiting)}
	t.recent = appendCapped(t.recent, latest, recentSamples)
	if minute := now.Truncate(merge.SampleInterval); minute.After(last) {
		latest.time = minute.UnixNano()
		t.day = appendCapped(t.day, latest, daySamples)
	}
	if p.Status().Connected {
		t.served = now
	}
	s.timelines.set(p, t)
}

func appendCapped(samples []sample, latest sample, most int) []sample {
	return append(samples[max(0, len(samples)+1-most):], latest)
}

// sleepUntil waits for a time on the core's clock, or for sooner to be closed. It reports false if ctx ends.
func (s *Service) sleepUntil(ctx context.Context, due time.Time, sooner <-chan struct{}) bool {
	clock, rung := s.core.Clock(), make(chan struct{})
	stop := clock.AfterFunc(due.Sub(clock.Now()), func() { close(rung) })
	defer stop()
	// The clock may have jumped while the timer was being set.
	if clock.Now().Before(due) {
		select {
		case <-rung:
		case <-sooner:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// GetApplicationHistory implements the query service.
func (s *Service) GetApplicationHistory(_ context.Context, request *allotv1.GetApplicationHistoryRequest) (*allotv1.GetApplicationHistoryResponse, error) {
	return gather(s, request.GetPartition(), func(p *server.Partition) (*allotv1.GetApplicationHistoryResponse, error) {
		response := &allotv1.GetApplicationHistoryResponse{}
		for _, at := range s.timelines.get(p).day {
			response.Samples = append(response.Samples, &allotv1.ApplicationSample{Time: at.time, Applications: at.applications})
		}
		return response, nil
	})
}

// GetContainerHistory implements the query service.
func (s *Service) GetContainerHistory(_ context.Context, request *allotv1.GetContainerHistoryRequest) (*allotv1.GetContainerHistoryResponse, error) {
	return gather(s, request.GetPartition(), func(p *server.Partition) (*allotv1.GetContainerHistoryResponse, error) {
		t, response := s.timelines.get(p), &allotv1.GetContainerHistoryResponse{}
		samples := t.day
		if request.GetRecent() {
			samples = t.recent
		}
		for _, at := range samples {
			response.Samples = append(response.Samples,
				&allotv1.ContainerSample{Time: at.time, Containers: at.containers, WaitingPods: at.waiting, Applications: at.applications})
		}
		return response, nil
	})
}
