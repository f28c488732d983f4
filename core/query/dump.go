package query

import (
	"cmp"
	"context"

	"google.golang.org/grpc"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/internal/merge"
)

// DumpState implements the query service.
func (s *Service) DumpState(request *allotv1.DumpStateRequest, stream grpc.ServerStreamingServer[allotv1.DumpStateResponse]) error {
	ctx := stream.Context()
	if err := s.dumping.enter(ctx); err != nil {
		return err
	}
	defer s.dumping.leave()
	send := func(piece *allotv1.StateDump) error { return stream.Send(&allotv1.DumpStateResponse{Piece: piece}) }

	settings, _ := s.core.Settings()
	head := &allotv1.StateDump{Time: s.core.Clock().Now().UnixNano(), LogLevel: cmp.Or(settings.Raw["log.level"], "info"), EventStreams: s.streams.list()}
	var synced []*server.Partition
	for _, p := range among(s.core.Partitions(), request.GetPartitions()) {
		merge.Into(head, s.dumpHead(ctx, p))
		if hasSynced(p.Status()) {
			synced = append(synced, p)
		}
	}
	if err := send(head); err != nil {
		return err
	}
	for _, p := range synced {
		if err := listApplications(ctx, p, &allotv1.ListApplicationsRequest{State: "all"}, func(chunk *allotv1.ListApplicationsResponse) error {
			return send(&allotv1.StateDump{Applications: chunk.GetApplications()})
		}); err != nil {
			return err
		}
	}
	for _, p := range synced {
		if err := listNodes(ctx, p, &allotv1.ListNodesRequest{}, func(chunk *allotv1.ListNodesResponse) error {
			return send(&allotv1.StateDump{Nodes: []*allotv1.PartitionNodes{{Partition: p.Name(), Nodes: chunk.GetNodes()}}})
		}); err != nil {
			return err
		}
	}
	return nil
}

// dumpHead returns what can be read of a partition. A dump is most wanted when something
// is wrong, so the parts that fail are left out, and the session says why.
func (s *Service) dumpHead(ctx context.Context, p *server.Partition) *allotv1.StateDump {
	name := p.Name()
	partitions, _ := s.ListPartitions(ctx, &allotv1.ListPartitionsRequest{Partition: name})
	clusters, _ := s.ListClusters(ctx, &allotv1.ListClustersRequest{Partition: name})
	configuration, _ := s.GetConfig(ctx, &allotv1.GetConfigRequest{Partition: name})
	applications, _ := s.GetApplicationHistory(ctx, &allotv1.GetApplicationHistoryRequest{Partition: name})
	containers, _ := s.GetContainerHistory(ctx, &allotv1.GetContainerHistoryRequest{Partition: name})
	head := &allotv1.StateDump{
		Sessions: []*allotv1.SessionInfo{sessionInfo(p)}, Partitions: partitions.GetPartitions(), ClusterInfo: clusters.GetClusters(),
		Config: configuration.GetConfig(), AppHistory: applications.GetSamples(), ContainerHistory: containers.GetSamples(),
	}
	if tree, err := s.GetQueueTree(ctx, &allotv1.GetQueueTreeRequest{Partition: name}); err == nil {
		head.Queues = []*allotv1.QueueInfo{tree.GetRoot()}
	}
	if rules, err := s.ListPlacementRules(ctx, &allotv1.ListPlacementRulesRequest{Partition: name}); err == nil {
		head.PlacementRules = []*allotv1.PartitionRules{{Partition: name, Rules: rules.GetRules()}}
	}
	return head
}
