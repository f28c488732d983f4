package query

import (
	"context"

	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/metrics"
	"github.com/allot-scheduler/allot/internal/merge"
)

// GetMetrics implements the query service.
func (s *Service) GetMetrics(ctx context.Context, request *allotv1.GetMetricsRequest) (*allotv1.GetMetricsResponse, error) {
	var partitions []metrics.Partition
	for _, p := range among(s.core.Partitions(), request.GetPartitions()) {
		state := p.Status()
		unserved := !state.Connected && (!hasSynced(state) || s.isOverdue(s.lastServed(p)))
		partitions = append(partitions, metrics.Partition{Partition: p, Checks: s.checks(p), Unserved: unserved})
	}
	families, err := s.metrics.Gather(ctx, partitions)
	if err != nil {
		return nil, status.FromContextError(err).Err()
	}
	return merge.Metrics(families)
}
