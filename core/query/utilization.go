package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/server"
)

const buckets = 10

// ListNodeUtilizations implements the query service.
func (s *Service) ListNodeUtilizations(ctx context.Context, request *allotv1.ListNodeUtilizationsRequest) (*allotv1.ListNodeUtilizationsResponse, error) {
	return gather(s, request.GetPartition(), func(p *server.Partition) (*allotv1.ListNodeUtilizationsResponse, error) {
		spreads, _, err := s.readSpreads(ctx, p.Name(), !request.GetCountsOnly())
		one := &allotv1.PartitionUtilization{ClusterId: p.Status().ClusterID, Partition: p.Name()}
		for _, spread := range spreads {
			one.Utilizations = append(one.Utilizations, spread.distribution())
		}
		return &allotv1.ListNodeUtilizationsResponse{Partitions: []*allotv1.PartitionUtilization{one}}, err
	})
}

// GetNodeUtilization implements the query service.
func (s *Service) GetNodeUtilization(ctx context.Context, request *allotv1.GetNodeUtilizationRequest) (*allotv1.GetNodeUtilizationResponse, error) {
	spreads, anyNode, err := s.readSpreads(ctx, request.GetPartition(), true)
	if err != nil || !anyNode {
		return &allotv1.GetNodeUtilizationResponse{}, err
	}
	dominant, highest := spread{}, 0.0
	for _, spread := range spreads {
		if share := spread.allocated / spread.capacity; share > highest {
			dominant, highest = spread, share
		}
	}
	return &allotv1.GetNodeUtilizationResponse{Distribution: dominant.distribution()}, nil
}

// spread is the nodes that have a resource, by how much of it is allocated.
type spread struct {
	resource            string
	capacity, allocated float64
	counts              [buckets]int64
	nodes               [buckets][]string
}

// readSpreads returns those of the resources that some node has, in the order of their names.
func (s *Service) readSpreads(ctx context.Context, partition string, withNames bool) (spreads []spread, anyNode bool, _ error) {
	p, err := s.partition(partition)
	if err != nil {
		return nil, false, err
	}
	err = readEach(ctx, p, (*engine.Engine).ViewLoads, func(load *engine.NodeLoad, n names) {
		for anyNode = true; len(spreads) < len(n); {
			spreads = append(spreads, spread{resource: n[len(spreads)]})
		}
		for i, capacity := range load.Capacity {
			if b := bucketOf(load, i); b >= 0 {
				spread := &spreads[i]
				spread.capacity += float64(capacity)
				spread.allocated += float64(load.Allocated.At(i))
				if spread.counts[b]++; withNames {
					spread.nodes[b] = append(spread.nodes[b], load.Name)
				}
			}
		}
	})
	spreads = slices.DeleteFunc(spreads, func(s spread) bool { return s.capacity == 0 })
	slices.SortFunc(spreads, func(a, b spread) int { return strings.Compare(a.resource, b.resource) })
	return spreads, anyNode, err
}

// bucketOf goes by a node's whole percent of resource i: 0 to 10 is the first bucket,
// and 11 to 20 the second. It is -1 if the node has none of the resource.
func bucketOf(load *engine.NodeLoad, i int) int {
	if load.Capacity.At(i) <= 0 {
		return -1
	}
	return int(min((wholePercent(load.Allocated.At(i), load.Capacity[i])-1)/10, buckets-1))
}

func (s *spread) distribution() *allotv1.Distribution {
	d := &allotv1.Distribution{Resource: s.resource}
	for b, nodes := range s.nodes {
		slices.Sort(nodes)
		d.Buckets = append(d.Buckets, &allotv1.Bucket{Name: fmt.Sprintf("%d-%d%%", 10*b, 10*b+10), Nodes: s.counts[b], NodeNames: nodes})
	}
	return d
}
