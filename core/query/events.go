package query

import (
	"cmp"
	"context"
	"math"

	"github.com/google/uuid"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/internal/merge"
)

// eventBatch is the most events that a stream or a search copies at a time.
const eventBatch = 2000

var errNoTracking = status.Error(codes.FailedPrecondition, "Event tracking is disabled")

// ListEvents implements the query service.
func (s *Service) ListEvents(ctx context.Context, request *allotv1.ListEventsRequest) (*allotv1.ListEventsResponse, error) {
	settings, _ := s.core.Settings()
	if !settings.EventTracking {
		return nil, errNoTracking
	}
	count, err := merge.EventCount(request, settings.ResponseSize)
	if err != nil {
		return nil, err
	}
	partitions, err := s.selected(request.GetPartition())
	if err != nil {
		return nil, err
	}
	if len(partitions) > 1 {
		var each []string
		for _, p := range partitions {
			each = append(each, p.Name())
		}
		return s.merged.List(ctx, request, each, s.ListEvents, merge.Bounds{Capacity: settings.RingCapacity, PageSize: settings.ResponseSize})
	}

	p := partitions[0]
	var response *allotv1.ListEventsResponse
	var events []event.Event
	var start uint64
	var n names
	if err := p.Read(ctx, func(_ *engine.Engine, ring *event.Ring) {
		first, next := ring.Bounds()
		response, start = merge.EventPage(request, first, next, count)
		events, n = ring.Read(start, count), ring.Names.List()
	}); err != nil {
		return nil, readError(p, err)
	}
	response.InstanceUuid = s.instance(partitions)
	if filter := (eventFilter{request.GetObject(), request.GetType()}); request.GetLatest() && (filter != eventFilter{} || request.GetBefore() > 0) {
		response.Events, err = search(ctx, p, filter, cmp.Or(request.GetBefore(), math.MaxUint64), count)
	} else {
		response.Events = eventRecords(p.Name(), events, start, eventFilter{}, n)
	}
	return response, err
}

// eventFilter picks events. Its zero value picks all.
type eventFilter struct {
	object string
	kind   allotv1.EventType
}

func (f eventFilter) admits(e *event.Event) bool {
	return (f.object == "" || f.object == e.Object || f.object == e.Reference) && (f.kind == 0 || f.kind == allotv1.EventType(e.Type))
}

// search returns the latest count events that are numbered below before and that the filter admits.
func search(ctx context.Context, p *server.Partition, filter eventFilter, before uint64, count int) (found []*allotv1.EventRecord, _ error) {
	for len(found) < count {
		events, start, n, err := readBefore(ctx, p, before)
		if err != nil {
			return nil, readError(p, err)
		}
		if len(events) == 0 {
			break
		}
		found, before = append(eventRecords(p.Name(), events, start, filter, n), found...), start
	}
	return found[max(0, len(found)-count):], nil
}

// readBefore returns a batch of the latest events that are numbered below before, and the number of its first.
func readBefore(ctx context.Context, p *server.Partition, before uint64) (events []event.Event, start uint64, n names, err error) {
	err = p.Read(ctx, func(_ *engine.Engine, ring *event.Ring) {
		first, next := ring.Bounds()
		end := max(first, min(before, next))
		start = end - min(end-first, eventBatch)
		events, n = ring.Read(start, int(end-start)), ring.Names.List()
	})
	return events, start, n, err
}

// instance names the sequence in which the events of some partitions are numbered.
func (s *Service) instance(partitions []*server.Partition) string {
	if len(partitions) != 1 {
		return s.merged.Instance()
	}
	return uuid.NewSHA1(uuid.MustParse(s.merged.Instance()), []byte(partitions[0].Name())).String()
}

// eventRecords returns those that the filter admits, of events that are numbered from start.
func eventRecords(partition string, events []event.Event, start uint64, filter eventFilter, n names) (records []*allotv1.EventRecord) {
	// Most events are about pods, which share their sizes.
	resources := map[*int64]*allotv1.EventResource{}
	for i := range events {
		e := &events[i]
		if !filter.admits(e) {
			continue
		}
		record := &allotv1.EventRecord{
			Partition: partition, Number: start + uint64(i), Time: e.Time, ObjectId: e.Object, ReferenceId: e.Reference, Message: e.Message,
			Type: allotv1.EventType(e.Type), Change: allotv1.EventChange(e.Change), Detail: allotv1.EventDetail(e.Detail),
		}
		records = append(records, record)
		if len(e.Amount) == 0 {
			continue
		}
		shared := resources[&e.Amount[0]]
		if shared == nil {
			shared = &allotv1.EventResource{Resources: map[string]*allotv1.EventQuantity{}}
			for name, value := range n.of(e.Amount) {
				shared.Resources[name] = &allotv1.EventQuantity{Value: value}
			}
			resources[&e.Amount[0]] = shared
		}
		record.Resource = shared
	}
	return records
}
