package ui

import (
	"slices"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/present"
)

const eventsPerPage, eventsPerObject = 100, 10

type eventsPage struct {
	Events []present.Event
	// Older is the address of the events before these, if there may be any.
	Older string
}

func loadEvents(v *visit) (p eventsPage, err error) {
	request := &allotv1.ListEventsRequest{Object: v.typed("object"), Count: new(uint64(eventsPerPage))}
	if request.Type, err = present.ParseEventType(v.Param("type")); err != nil {
		return p, badRequest(err)
	}
	request.Before, _ = strconv.ParseUint(v.Param("before"), 10, 64)
	if p.Events, err = v.latestEvents(request); len(p.Events) == eventsPerPage {
		if oldest := p.Events[eventsPerPage-1].Number; oldest > 0 {
			p.Older = v.With("before", strconv.FormatInt(oldest, 10))
		}
	}
	return p, err
}

// eventsOf returns the latest events of an object, or none if the core keeps no events.
func (v *visit) eventsOf(object string) ([]present.Event, error) {
	events, err := v.latestEvents(&allotv1.ListEventsRequest{Object: object, Count: new(uint64(eventsPerObject))})
	if status.Code(err) == codes.FailedPrecondition {
		return nil, nil
	}
	return events, err
}

// latestEvents has the newest first.
func (v *visit) latestEvents(request *allotv1.ListEventsRequest) (events []present.Event, err error) {
	request.Partition, request.Latest = v.Partition, true
	response, err := v.client.ListEvents(v.ctx, request)
	for _, record := range slices.Backward(response.GetEvents()) {
		events = append(events, present.EventOf(record))
	}
	return events, err
}
