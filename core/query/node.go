package query

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/quantity"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/server"
)

// ListNodes implements the query service.
func (s *Service) ListNodes(request *allotv1.ListNodesRequest, stream grpc.ServerStreamingServer[allotv1.ListNodesResponse]) error {
	p, err := s.partition(request.GetPartition())
	if err != nil {
		return err
	}
	return listNodes(stream.Context(), p, request, stream.Send)
}

func listNodes(ctx context.Context, p *server.Partition, request *allotv1.ListNodesRequest, send func(*allotv1.ListNodesResponse) error) error {
	admits, err := nodeFilter(request)
	if err != nil {
		return err
	}
	found := pickNames(request)
	if err := readEach(ctx, p, (*engine.Engine).ViewLoads, func(load *engine.NodeLoad, n names) {
		if admits(load, n) {
			found.offer(&load.Name)
		}
	}); err != nil {
		return err
	}

	take := func(e *engine.Engine, rest []string) (views []*engine.NodeView, taken int) {
		for weight := 0; taken < len(rest) && weight < chunkWeight; taken++ {
			if view, ok := e.ViewNode(rest[taken], maxPods(request.MaxPods)); ok {
				views, weight = append(views, view), weight+1+len(view.Pods)
			}
		}
		return views, taken
	}
	return inChunks(ctx, p, found.page(), take, func(views []*engine.NodeView, n names) error {
		chunk, pods := &allotv1.ListNodesResponse{Total: found.total}, newPodWriter(n)
		for _, view := range views {
			chunk.Nodes = append(chunk.Nodes, nodeInfo(view, pods))
		}
		return send(chunk)
	})
}

var nodeStates = map[string]func(*engine.NodeLoad) bool{
	"":            func(*engine.NodeLoad) bool { return true },
	"schedulable": func(load *engine.NodeLoad) bool { return !load.Cordoned },
	"cordoned":    func(load *engine.NodeLoad) bool { return load.Cordoned },
	"reserved":    func(load *engine.NodeLoad) bool { return load.HasHolds },
}

func nodeFilter(request *allotv1.ListNodesRequest) (func(*engine.NodeLoad, names) bool, error) {
	inState := nodeStates[strings.ToLower(request.GetState())]
	if inState == nil {
		return nil, status.Error(codes.InvalidArgument, "The state must be one of: schedulable, cordoned, reserved")
	}
	if request.GetBucket() >= buckets {
		return nil, status.Errorf(codes.InvalidArgument, "The bucket must be from 0 to %d", buckets-1)
	}
	var selectors []func(map[string]string) bool
	for _, text := range request.GetLabels() {
		selector, err := labelSelector(text)
		if err != nil {
			return nil, err
		}
		selectors = append(selectors, selector)
	}
	matches, resource := matcher(request.GetSearch()), quantity.CanonicalName(request.GetResource())
	return func(load *engine.NodeLoad, n names) bool {
		for _, selects := range selectors {
			if !selects(load.Labels) {
				return false
			}
		}
		if resource != "" {
			if i := slices.Index(n, resource); i < 0 || bucketOf(load, i) != int(request.GetBucket()) {
				return false
			}
		}
		return inState(load) && matches(load.Name)
	}, nil
}

// labelSelector reads the forms that kubectl has for one value or none: key, !key, key=value, key==value and key!=value.
func labelSelector(text string) (func(labels map[string]string) bool, error) {
	key, want, valued := strings.Cut(text, "=")
	var negated bool
	if valued {
		key, negated = strings.CutSuffix(key, "!")
	} else {
		key, negated = strings.CutPrefix(strings.TrimSpace(key), "!")
	}
	key, want = strings.TrimSpace(key), strings.TrimSpace(strings.TrimPrefix(want, "="))
	if key == "" || strings.ContainsAny(key, "!()") {
		return nil, status.Errorf(codes.InvalidArgument, "The label %.100q must be one of: key, !key, key=value, key!=value", text)
	}
	return func(labels map[string]string) bool {
		have, ok := labels[key]
		return (ok && (!valued || have == want)) != negated
	}, nil
}

// GetNode implements the query service.
func (s *Service) GetNode(ctx context.Context, request *allotv1.GetNodeRequest) (*allotv1.GetNodeResponse, error) {
	p, err := s.partition(request.GetPartition())
	if err != nil {
		return nil, err
	}
	var view *engine.NodeView
	var found bool
	n, err := read(ctx, p, func(e *engine.Engine) { view, found = e.ViewNode(request.GetNode(), maxPods(request.MaxPods)) })
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, status.Error(codes.NotFound, "Node not found")
	}
	return &allotv1.GetNodeResponse{Node: nodeInfo(view, newPodWriter(n))}, nil
}

func nodeInfo(view *engine.NodeView, pods *podWriter) *allotv1.NodeInfo {
	n := pods.names
	info := &allotv1.NodeInfo{
		Name: view.Name, Attributes: view.Attributes, Labels: view.Labels, Schedulable: !view.Cordoned,
		HostName: view.Attributes["si.io/hostname"], RackName: view.Attributes["si.io/rackname"],
		Capacity: n.of(view.Capacity), Allocated: n.of(view.Allocated), Occupied: n.of(view.Occupied), Available: n.of(view.Available()),
		Held: n.of(view.Held), IsReserved: len(view.HeldFor) > 0, Reservations: slices.Compact(slices.Sorted(slices.Values(view.HeldFor))),
		PlacedPods: int64(view.Placed), ForeignPods: int64(view.Foreign),
	}
	info.Utilized = percent(info.Allocated, info.Capacity)
	if len(info.Attributes) == 0 {
		// YuniKorn's web UI fails on a node without attributes.
		info.HostName, info.Attributes = view.Name, map[string]string{"si.io/hostname": view.Name}
	}
	for _, pod := range sortedByKey(view.Pods) {
		if pod.Application == "" {
			info.ForeignAllocations = append(info.ForeignAllocations, pods.foreign(pod))
		} else {
			info.Allocations = append(info.Allocations, pods.allocation(pod))
		}
	}
	return info
}
