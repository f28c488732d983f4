// Package router makes several cores look like one to a client of the query service.
//
// A partition belongs to the core with its best session: live before dead, then the
// highest epoch, then the latest. A call that names a partition goes to that core.
// One that spans partitions goes to the core of each, and the answers are merged.
package router

import (
	"cmp"
	"context"
	"slices"
	"time"

	dto "github.com/prometheus/client_model/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/merge"
)

// Core is a connection to a core.
type Core struct {
	// Address names the core in errors and in metrics.
	Address string
	Conn    grpc.ClientConnInterface
}

func (c *Core) client() allotv1.QueryServiceClient { return allotv1.NewQueryServiceClient(c.Conn) }

// New returns a client of all the cores, of which there must be at least one.
func New(cores []Core) allotv1.QueryServiceClient {
	if len(cores) == 1 {
		return cores[0].client()
	}
	return newRouter(cores, usualPatience)
}

func newRouter(cores []Core, patience time.Duration) allotv1.QueryServiceClient {
	r := &router{directory: newDirectory(cores, patience), events: merge.NewEventLog()}
	r.routed = allotv1.NewQueryServiceClient(r)
	return r.routed
}

// router is the connection behind the client.
type router struct {
	*directory
	routed allotv1.QueryServiceClient
	events *merge.EventLog
}

// partitioned is a request that can name a partition.
type partitioned interface {
	proto.Message
	GetPartition() string
}

// mergedEvents are the defaults of a core's own settings.
var mergedEvents = merge.Bounds{Capacity: 100_000, PageSize: 10_000}

// Invoke implements [grpc.ClientConnInterface].
func (r *router) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	t, err := r.table(ctx)
	if err != nil {
		return err
	}
	whole := response.(proto.Message)
	switch request := request.(type) {
	case *allotv1.ListSessionsRequest:
		proto.Merge(whole, &allotv1.ListSessionsResponse{Sessions: t.sessions()})
		return nil
	case *allotv1.GetMetricsRequest:
		return t.metrics(ctx, request, whole)
	case *allotv1.ListEventsRequest:
		if partitions := t.partitions(); request.GetPartition() == "" && len(partitions) > 1 {
			events, err := r.events.List(ctx, request, partitions, r.listEvents, mergedEvents)
			proto.Merge(whole, events)
			return err
		}
	case *allotv1.ListClustersRequest, *allotv1.ListPartitionsRequest, *allotv1.ListNodeUtilizationsRequest, *allotv1.GetConfigRequest,
		*allotv1.GetApplicationHistoryRequest, *allotv1.GetContainerHistoryRequest, *allotv1.GetHealthRequest:
		if request := request.(partitioned); request.GetPartition() == "" && len(t.owners) > 0 {
			return t.gather(ctx, method, request, whole)
		}
	}
	core, err := t.coreFor(request.(proto.Message))
	if err != nil {
		return err
	}
	return core.Conn.Invoke(ctx, method, request, response, options...)
}

func (r *router) listEvents(ctx context.Context, request *allotv1.ListEventsRequest) (*allotv1.ListEventsResponse, error) {
	return r.routed.ListEvents(ctx, request)
}

// coreFor returns the core of a request's partition. If there is none, it is for
// another core to say whether the partition is missing or merely has not synced.
func (t *table) coreFor(request proto.Message) (*Core, error) {
	if request, ok := request.(partitioned); ok {
		if owner, ok := t.owner(cmp.Or(request.GetPartition(), "default")); ok {
			return owner.core, t.failures[owner.core]
		}
	}
	return t.fallback, nil
}

// gather asks for each partition at its core, and merges the answers. Like a single
// core, it leaves out the partitions that cannot be read, unless none can.
func (t *table) gather(ctx context.Context, method string, request partitioned, whole proto.Message) error {
	var skipped error
	answered := false
	for _, o := range t.owners {
		one, part := proto.Clone(request).ProtoReflect(), whole.ProtoReflect().New().Interface()
		one.Set(one.Descriptor().Fields().ByName("partition"), protoreflect.ValueOfString(o.session.GetPartition()))
		err := t.failures[o.core]
		if err == nil {
			err = o.core.Conn.Invoke(ctx, method, one.Interface(), part)
		}
		code := status.Code(err)
		if health, ok := part.(*allotv1.GetHealthResponse); ok && code == codes.Unavailable {
			health.Checks, code = append(health.Checks, coreDown(o, err)), codes.OK
		}
		switch code {
		case codes.OK:
			merge.Into(whole, part)
			answered = true
		case codes.Unavailable, codes.NotFound:
			skipped = err
		default:
			return err
		}
	}
	if answered {
		return nil
	}
	return skipped
}

func coreDown(o owner, err error) *allotv1.HealthCheck {
	return &allotv1.HealthCheck{
		Name: "Cores", Description: "The core of each partition answers",
		Diagnosis: o.session.GetPartition() + ": " + status.Convert(err).Message(),
	}
}

// metrics gathers from each core the partitions that it owns, under the label "core".
func (t *table) metrics(ctx context.Context, request *allotv1.GetMetricsRequest, whole proto.Message) error {
	for _, s := range t.shares(request.GetPartitions()) {
		part, err := s.core.client().GetMetrics(ctx, &allotv1.GetMetricsRequest{Partitions: s.partitions})
		if err == nil {
			part, err = labelled(part, s.core.Address)
		}
		if err != nil {
			return err
		}
		proto.Merge(whole, part)
	}
	return nil
}

// share is the partitions that a core owns.
type share struct {
	core       *Core
	partitions []string
}

// shares divides the wanted partitions, or all, among the cores that answer, in the order of the cores.
func (t *table) shares(wanted []string) []share {
	var shares []share
	for _, core := range t.reachable {
		s := share{core: core}
		for _, o := range t.owners {
			if name := o.session.GetPartition(); o.core == core && (len(wanted) == 0 || slices.Contains(wanted, name)) {
				s.partitions = append(s.partitions, name)
			}
		}
		if s.partitions != nil {
			shares = append(shares, s)
		}
	}
	if shares == nil {
		return []share{{t.fallback, wanted}}
	}
	return shares
}

func labelled(metrics *allotv1.GetMetricsResponse, address string) (*allotv1.GetMetricsResponse, error) {
	families, err := merge.Families(metrics)
	if err != nil {
		return nil, err
	}
	label := &dto.LabelPair{Name: new("core"), Value: &address}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			metric.Label = append(metric.Label, label)
		}
	}
	return merge.Metrics(families)
}
