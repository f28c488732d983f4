package query

import (
	"context"
	"maps"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/placement"
	"github.com/allot-scheduler/allot/core/server"
)

// ListClusters implements the query service.
func (s *Service) ListClusters(_ context.Context, request *allotv1.ListClustersRequest) (*allotv1.ListClustersResponse, error) {
	return gather(s, request.GetPartition(), func(p *server.Partition) (*allotv1.ListClustersResponse, error) {
		state := p.Status()
		if !state.Synced {
			return nil, notSynced(p.Name())
		}
		cluster := &allotv1.ClusterInfo{StartTime: s.core.Started().UnixNano(), Partition: p.Name(), ClusterName: "kubernetes"}
		if hasSynced(state) {
			build := map[string]string{"rmId": state.ClusterID}
			if state.ClusterID == "" {
				build["rmId"] = state.Shim
			}
			maps.Copy(build, state.BuildInformation)
			cluster.RmBuildInformation = []*allotv1.BuildInformation{{Values: build}}
		}
		return &allotv1.ListClustersResponse{Clusters: []*allotv1.ClusterInfo{cluster}}, nil
	})
}

// ListPartitions implements the query service.
func (s *Service) ListPartitions(ctx context.Context, request *allotv1.ListPartitionsRequest) (*allotv1.ListPartitionsResponse, error) {
	return gather(s, request.GetPartition(), func(p *server.Partition) (*allotv1.ListPartitionsResponse, error) {
		if !hasSynced(p.Status()) {
			return nil, notSynced(p.Name())
		}
		var view engine.PartitionView
		n, err := read(ctx, p, func(e *engine.Engine) { view = e.ViewPartition() })
		if err != nil {
			return nil, err
		}
		return &allotv1.ListPartitionsResponse{Partitions: []*allotv1.PartitionInfo{s.partitionInfo(p, &view, n)}}, nil
	})
}

func (s *Service) partitionInfo(p *server.Partition, view *engine.PartitionView, n names) *allotv1.PartitionInfo {
	capacity, used := n.of(view.Capacity), n.of(view.Allocated)
	info := &allotv1.PartitionInfo{
		ClusterId: p.Status().ClusterID, Name: p.Name(),
		Capacity:   &allotv1.PartitionCapacity{Capacity: capacity, UsedCapacity: used, Utilization: percent(used, capacity)},
		TotalNodes: int64(view.Nodes), TotalContainers: int64(view.Placed), WaitingPods: int64(view.Waiting),
		PendingResource: n.of(view.Pending), HeldResource: n.of(view.Held),
		Applications: map[string]int64{"total": 0},
		State:        activeOrDraining(view.Closed), LastStateTransitionTime: s.core.Started().UnixNano(),
	}
	if since := p.Status().Since; !since.IsZero() {
		info.LastStateTransitionTime = since.UnixNano()
	}
	if c := view.Config; c != nil {
		info.NodeSortingPolicy = &allotv1.NodeSortingPolicy{Type: c.NodeSort, ResourceWeights: c.NodeWeights}
		info.PreemptionEnabled, info.QuotaPreemptionEnabled = c.Preemption, c.QuotaPreemption
	}
	for state, live := range view.Live {
		if count := int64(live + view.Finished[state]); count > 0 {
			info.Applications[engine.State(state).String()] = count
			info.Applications["total"] += count
		}
	}
	return info
}

func activeOrDraining(draining bool) string {
	if draining {
		return "Draining"
	}
	return "Active"
}

// ListSessions implements the query service.
func (s *Service) ListSessions(context.Context, *allotv1.ListSessionsRequest) (*allotv1.ListSessionsResponse, error) {
	response := &allotv1.ListSessionsResponse{}
	for _, p := range s.core.Partitions() {
		response.Sessions = append(response.Sessions, sessionInfo(p))
	}
	return response, nil
}

func sessionInfo(p *server.Partition) *allotv1.SessionInfo {
	state := p.Status()
	info := &allotv1.SessionInfo{Partition: p.Name(), ShimId: state.Shim, Epoch: state.Epoch, Live: state.Connected, Synced: hasSynced(state)}
	if !state.Since.IsZero() {
		info.StartTime = state.Since.UnixNano()
	}
	return info
}

// ListPlacementRules implements the query service.
func (s *Service) ListPlacementRules(ctx context.Context, request *allotv1.ListPlacementRulesRequest) (*allotv1.ListPlacementRulesResponse, error) {
	p, err := s.configured(request.GetPartition())
	if err != nil {
		return nil, err
	}
	var view engine.PartitionView
	if _, err := read(ctx, p, func(e *engine.Engine) { view = e.ViewPartition() }); err != nil {
		return nil, err
	}
	response := &allotv1.ListPlacementRulesResponse{}
	if view.Config != nil {
		for _, rule := range view.Config.Rules.Describe() {
			response.Rules = append(response.Rules, ruleInfo(&rule))
		}
	}
	return response, nil
}

func ruleInfo(rule *placement.Description) *allotv1.PlacementRuleInfo {
	if rule == nil {
		return nil
	}
	info := &allotv1.PlacementRuleInfo{Name: rule.Name, Parameters: rule.Parameters, ParentRule: ruleInfo(rule.Parent)}
	if f := rule.Filter; f != nil {
		info.Filter = &allotv1.PlacementFilterInfo{Type: f.Type, UserList: f.Users, GroupList: f.Groups, UserExp: f.UserExpression, GroupExp: f.GroupExpression}
	}
	return info
}
