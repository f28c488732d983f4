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
	nodes, n, err := readLoads(ctx, p)
	if err != nil {
		return err
	}
	admits, err := nodeFilter(request, n)
	if err != nil {
		return err
	}
	nodes = slices.DeleteFunc(nodes, func(load engine.NodeLoad) bool { return !admits(&load) })

	take := func(e *engine.Engine, rest []engine.NodeLoad) (views []*engine.NodeView, taken int) {
		for weight := 0; taken < len(rest) && weight < chunkWeight; taken++ {
			if view, ok := e.ViewNode(rest[taken].Name, maxPods(request.MaxPods)); ok {
				views, weight = append(views, view), weight+1+len(view.Pods)
			}
		}
		return views, taken
	}
	return inChunks(ctx, p, page(nodes, request), take, func(views []*engine.NodeView, n names) error {
		chunk, pods := &allotv1.ListNodesResponse{Total: int64(len(nodes))}, newPodWriter(n)
		for _, view := range views {
			chunk.Nodes = append(chunk.Nodes, nodeInfo(view, pods))
		}
		return send(chunk)
	})
}

// readLoads returns the nodes in name order.
func readLoads(ctx context.Context, p *server.Partition) ([]engine.NodeLoad, names, error) {
	loads, n, err := readAll(ctx, p, (*engine.Engine).ViewLoads)
	slices.SortFunc(loads, func(a, b engine.NodeLoad) int { return strings.Compare(a.Name, b.Name) })
	// A node that left and joined again during the reading may have been seen twice.
	return slices.CompactFunc(loads, func(a, b engine.NodeLoad) bool { return a.Name == b.Name }), n, err
}

var nodeStates = map[string]func(*engine.NodeLoad) bool{
	"":            func(*engine.NodeLoad) bool { return true },
	"schedulable": func(load *engine.NodeLoad) bool { return !load.Cordoned },
	"cordoned":    func(load *engine.NodeLoad) bool { return load.Cordoned },
	"reserved":    func(load *engine.NodeLoad) bool { return load.HasHolds },
}

func nodeFilter(request *allotv1.ListNodesRequest, n names) (func(*engine.NodeLoad) bool, error) {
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
	matches, position := matcher(request.GetSearch()), slices.Index(n, quantity.CanonicalName(request.GetResource()))
	return func(load *engine.NodeLoad) bool {
		for _, selects := range selectors {
			if !selects(load.Labels) {
				return false
			}
		}
		return inState(load) && matches(load.Name) &&
			(request.GetResource() == "" || position >= 0 && bucketOf(load, position) == int(request.GetBucket()))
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
