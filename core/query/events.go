package query

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/google/uuid"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/internal/merge"
)

// eventBatch is the most events that a stream or a search looks through at a time.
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

	p, filter := partitions[0], eventFilter{request.GetObject(), request.GetType()}
	searches := request.GetLatest() && (filter != eventFilter{} || request.GetBefore() > 0)
	var response *allotv1.ListEventsResponse
	var events []numbered
	var n names
	err = p.Read(ctx, func(_ *engine.Engine, ring *event.Ring) {
		first, next := ring.Bounds()
		var start uint64
		if response, start = merge.EventPage(request, first, next, count); !searches && start >= first && start < next {
			events, n = eventFilter{}.copyFrom(ring, start, min(next, start+uint64(count))), ring.Names.List()
		}
	})
	if err == nil && searches {
		events, n, err = filter.search(ctx, p, cmp.Or(request.GetBefore(), math.MaxUint64), uint64(count))
	}
	if err != nil {
		return nil, readError(p, err)
	}
	response.InstanceUuid, response.Events = s.instance(partitions), eventRecords(p.Name(), events, n)
	return response, nil
}

// numbered is an event with its number in the ring.
type numbered struct {
	event.Event
	number uint64
}

// eventFilter picks events. Its zero value picks all.
type eventFilter struct {
	object string
	kind   allotv1.EventType
}

func (f eventFilter) admits(e *event.Event) bool {
	return (f.object == "" || f.object == e.Object || f.object == e.Reference) && (f.kind == 0 || f.kind == allotv1.EventType(e.Type))
}

// copyFrom returns the events that f admits from number from up to to, all of which the ring must have.
func (f eventFilter) copyFrom(ring *event.Ring, from, to uint64) (found []numbered) {
	if f == (eventFilter{}) {
		found = make([]numbered, 0, to-from)
	}
	for number := from; number < to; number++ {
		if e := ring.At(number); f.admits(e) {
			found = append(found, numbered{*e, number})
		}
	}
	return found
}

// search returns the latest count events that are numbered below before and that f admits, oldest first.
func (f eventFilter) search(ctx context.Context, p *server.Partition, before, count uint64) (found []numbered, n names, err error) {
	for more := count > 0; more && err == nil; {
		err = p.Read(ctx, func(_ *engine.Engine, ring *event.Ring) {
			first, next := ring.Bounds()
			before, n = max(first, min(before, next)), ring.Names.List()
			from := before - min(before-first, eventBatch)
			batch := f.copyFrom(ring, from, before)
			slices.Reverse(batch)
			found, before = append(found, batch...), from
			more = before > first && uint64(len(found)) < count
		})
	}
	found = found[:min(uint64(len(found)), count)]
	slices.Reverse(found)
	return found, n, err
}

// instance names the sequence in which the events of some partitions are numbered.
func (s *Service) instance(partitions []*server.Partition) string {
	if len(partitions) != 1 {
		return s.merged.Instance()
	}
	return uuid.NewSHA1(uuid.MustParse(s.merged.Instance()), []byte(partitions[0].Name())).String()
}

func eventRecords(partition string, events []numbered, n names) (records []*allotv1.EventRecord) {
	// Most events are about pods, which share their sizes.
	resources := map[*int64]*allotv1.EventResource{}
	for i := range events {
		e := &events[i]
		record := &allotv1.EventRecord{
			Partition: partition, Number: e.number, Time: e.Time, ObjectId: e.Object, ReferenceId: e.Reference, Message: e.Message,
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
