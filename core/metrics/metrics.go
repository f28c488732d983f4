// Package metrics derives a core's Prometheus metrics from its engines, at each scrape.
//
// Scheduling updates no metric but the two that time it, and a series exists only while
// its queue, resource or partition does. The yunikorn_ families have YuniKorn's names and
// labels, and are summed over partitions as there. The allot_ families are additions.
package metrics

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	dto "github.com/prometheus/client_model/go"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/internal/version"
)

// Metrics is the metrics of one core. It is that core's [server.Observer].
type Metrics struct {
	runtime *prometheus.Registry

	mu                 sync.Mutex
	slices, placements timing
}

// New returns metrics that have observed nothing.
func New() *Metrics {
	m := &Metrics{runtime: prometheus.NewRegistry()}
	m.runtime.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Slice implements [server.Observer].
func (m *Metrics) Slice(_ string, took time.Duration, placements int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.slices.observe(took, 1)
	if placements > 0 {
		m.placements.observe(took, placements)
	}
}

// timingBounds are YuniKorn's.
var timingBounds = [...]time.Duration{
	100 * time.Microsecond, time.Millisecond, 10 * time.Millisecond, 100 * time.Millisecond,
	time.Second, 10 * time.Second, 100 * time.Second, 1000 * time.Second,
}

// timing is a histogram that takes many equal observations at once.
type timing struct {
	counts  [len(timingBounds) + 1]uint64
	seconds float64
}

// observe notes n things that together took the time given.
func (t *timing) observe(took time.Duration, n int) {
	bucket := 0
	for bucket < len(timingBounds) && took/time.Duration(n) > timingBounds[bucket] {
		bucket++
	}
	t.counts[bucket] += uint64(n)
	t.seconds += took.Seconds()
}

// Partition is a partition with what the query service knows of it.
type Partition struct {
	*server.Partition
	Checks []*allotv1.HealthCheck
	// Unserved says that it has had no shim, or none for some time. Another core may be reporting the same queues.
	Unserved bool
}

// Gather returns the metrics of the process and of some partitions.
func (m *Metrics) Gather(ctx context.Context, partitions []Partition) ([]*dto.MetricFamily, error) {
	s := newScrape()
	s.add(buildInfo, 1, version.String())
	m.mu.Lock()
	s.addHistogram(cycleTime, timingBounds[:], m.slices.counts[:], m.slices.seconds)
	s.addHistogram(placementTime, timingBounds[:], m.placements.counts[:], m.placements.seconds)
	m.mu.Unlock()
	for _, p := range partitions {
		s.addSession(p.Name(), p.Status(), p.Checks)
		if p.Unserved {
			continue
		}
		// The state of a partition that is taking in a snapshot is not known, which is not the same as zero.
		if err := s.addEngine(ctx, p.Partition); err != nil && !errors.Is(err, server.ErrNotSynced) {
			return nil, err
		}
	}
	ofProcess, err := m.runtime.Gather()
	return append(s.families(), ofProcess...), err
}
