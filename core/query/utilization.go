package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/resource"
	"github.com/allot-scheduler/allot/core/server"
)

const buckets = 10

// ListNodeUtilizations implements the query service.
func (s *Service) ListNodeUtilizations(ctx context.Context, request *allotv1.ListNodeUtilizationsRequest) (*allotv1.ListNodeUtilizationsResponse, error) {
	return gather(s, request.GetPartition(), func(p *server.Partition) (*allotv1.ListNodeUtilizationsResponse, error) {
		loads, n, err := s.loadsOf(ctx, p.Name())
		if err != nil {
			return nil, err
		}
		one := &allotv1.PartitionUtilization{ClusterId: p.Status().ClusterID, Partition: p.Name()}
		for _, i := range offered(loads, n) {
			one.Utilizations = append(one.Utilizations, distribute(loads, n[i], i, !request.GetCountsOnly()))
		}
		return &allotv1.ListNodeUtilizationsResponse{Partitions: []*allotv1.PartitionUtilization{one}}, nil
	})
}

// GetNodeUtilization implements the query service.
func (s *Service) GetNodeUtilization(ctx context.Context, request *allotv1.GetNodeUtilizationRequest) (*allotv1.GetNodeUtilizationResponse, error) {
	loads, n, err := s.loadsOf(ctx, request.GetPartition())
	if err != nil || len(loads) == 0 {
		return &allotv1.GetNodeUtilizationResponse{}, err
	}
	var capacity, allocated resource.Amount
	for _, load := range loads {
		capacity.AddSaturating(load.Capacity)
		allocated.Add(load.Allocated)
	}
	dominant, highest := distribute(nil, "", 0, false), 0.0
	for _, i := range offered(loads, n) {
		if share := float64(allocated.At(i)) / float64(capacity[i]); share > highest {
			dominant, highest = distribute(loads, n[i], i, true), share
		}
	}
	return &allotv1.GetNodeUtilizationResponse{Distribution: dominant}, nil
}

func (s *Service) loadsOf(ctx context.Context, partition string) ([]engine.NodeLoad, names, error) {
	p, err := s.partition(partition)
	if err != nil {
		return nil, nil, err
	}
	return readLoads(ctx, p)
}

// offered returns the positions of the resources that some node has, in the order of their names.
func offered(loads []engine.NodeLoad, n names) (positions []int) {
	var most resource.Amount
	for _, load := range loads {
		most.Raise(load.Capacity)
	}
	for i, v := range most {
		if v > 0 {
			positions = append(positions, i)
		}
	}
	slices.SortFunc(positions, func(i, j int) int { return strings.Compare(n[i], n[j]) })
	return positions
}

// bucketOf goes by a node's whole percent of resource i: 0 to 10 is the first bucket,
// and 11 to 20 the second. It is -1 if the node has none of the resource.
func bucketOf(load *engine.NodeLoad, i int) int {
	if load.Capacity.At(i) <= 0 {
		return -1
	}
	return int(min((wholePercent(load.Allocated.At(i), load.Capacity[i])-1)/10, buckets-1))
}

func distribute(loads []engine.NodeLoad, name string, i int, withNames bool) *allotv1.Distribution {
	d := &allotv1.Distribution{Resource: name}
	for b := range buckets {
		d.Buckets = append(d.Buckets, &allotv1.Bucket{Name: fmt.Sprintf("%d-%d%%", 10*b, 10*b+10)})
	}
	for _, load := range loads {
		if b := bucketOf(&load, i); b >= 0 {
			bucket := d.Buckets[b]
			if bucket.Nodes++; withNames {
				bucket.NodeNames = append(bucket.NodeNames, load.Name)
			}
		}
	}
	return d
}
