package merge

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/google/uuid"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// EventLog gives the events of several partitions one sequence of numbers. It
// copies them when it is read, so it costs nothing until someone asks.
type EventLog struct {
	instance string

	mu sync.Mutex
	// events are encoded, which takes a quarter of the memory.
	events  [][]byte
	first   uint64
	cursors map[string]cursor
}

// cursor is how far the log has copied a partition's ring.
type cursor struct {
	instance string
	next     uint64
}

// EventSource answers for the one partition that a request names.
type EventSource func(context.Context, *allotv1.ListEventsRequest) (*allotv1.ListEventsResponse, error)

// NewEventLog returns an empty log.
func NewEventLog() *EventLog {
	return &EventLog{instance: uuid.NewString(), cursors: map[string]cursor{}}
}

// Instance names the log's sequence of numbers.
func (l *EventLog) Instance() string { return l.instance }

// Bounds are how many events a log keeps, and how many it returns at a time.
type Bounds struct{ Capacity, PageSize int }

// List copies the partitions' new events, and answers the request from the log.
func (l *EventLog) List(ctx context.Context, request *allotv1.ListEventsRequest, partitions []string, source EventSource, bounds Bounds) (*allotv1.ListEventsResponse, error) {
	count, err := EventCount(request, bounds.PageSize)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.catchUp(ctx, partitions, source, bounds.Capacity); err != nil {
		return nil, err
	}
	next := l.first + uint64(len(l.events))
	response, start := EventPage(request, l.first, next, count)
	response.InstanceUuid = l.instance
	for id := start; id >= l.first && id < next && len(response.Events) < count; id++ {
		event := &allotv1.EventRecord{}
		if err := proto.Unmarshal(l.events[id-l.first], event); err != nil {
			return nil, err
		}
		response.Events = append(response.Events, event)
	}
	return response, nil
}

// EventCount returns how many events a request may have.
func EventCount(request *allotv1.ListEventsRequest, pageSize int) (int, error) {
	switch {
	case request.Count == nil:
		return pageSize, nil
	case request.GetCount() == 0:
		return 0, status.Error(codes.InvalidArgument, `0 is not a valid value for "count"`)
	default:
		return int(min(request.GetCount(), uint64(pageSize))), nil
	}
}

// EventPage returns the answer, without its events, of a ring that holds the numbers
// from first up to next, and the number that the events start at.
func EventPage(request *allotv1.ListEventsRequest, first, next uint64, count int) (_ *allotv1.ListEventsResponse, start uint64) {
	response := &allotv1.ListEventsResponse{}
	if next > first {
		response.LowestId, response.HighestId = first, next-1
	}
	if request.GetLatest() {
		return response, next - min(uint64(count), next-first)
	}
	return response, request.GetStart()
}

type timedEvent struct {
	time    int64
	encoded []byte
}

func (l *EventLog) catchUp(ctx context.Context, partitions []string, source EventSource, capacity int) (err error) {
	var fresh []timedEvent
	for _, partition := range partitions {
		// What was copied before a failure is kept, since the cursors have moved past it.
		if fresh, err = l.copyFrom(ctx, partition, source, fresh); status.Code(err) == codes.Unavailable {
			err = nil
		} else if err != nil {
			break
		}
	}
	slices.SortStableFunc(fresh, func(a, b timedEvent) int { return cmp.Compare(a.time, b.time) })
	for _, event := range fresh {
		l.events = append(l.events, event.encoded)
	}
	surplus := max(0, len(l.events)-capacity)
	clear(l.events[:surplus])
	l.events, l.first = l.events[surplus:], l.first+uint64(surplus)
	return err
}

// copyFrom appends a partition's events up to the one that was its newest at the first call.
func (l *EventLog) copyFrom(ctx context.Context, partition string, source EventSource, fresh []timedEvent) ([]timedEvent, error) {
	at := l.cursors[partition]
	defer func() { l.cursors[partition] = at }()
	var newest uint64
	for first := true; first || at.next <= newest; first = false {
		page, err := source(ctx, &allotv1.ListEventsRequest{Partition: partition, Start: at.next})
		if err != nil {
			return fresh, err
		}
		if first {
			newest = page.GetHighestId()
		}
		if page.GetInstanceUuid() != at.instance || at.next < page.GetLowestId() {
			at = cursor{page.GetInstanceUuid(), page.GetLowestId()}
			continue
		}
		if len(page.GetEvents()) == 0 {
			break
		}
		for _, event := range page.GetEvents() {
			encoded, err := proto.Marshal(event)
			if err != nil {
				return fresh, err
			}
			fresh = append(fresh, timedEvent{event.GetTime(), encoded})
			at.next++
		}
	}
	return fresh, nil
}
