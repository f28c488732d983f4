package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/present"
)

// Watch prints the events of the named partition, or of all, until ctx ends or it has
// printed limit of them, if that is not 0. It outlasts a restart of the core.
func (c *Console) Watch(ctx context.Context, request *allotv1.StreamEventsRequest, limit uint64) error {
	if c.Partition != "" && len(c.sessions) > 0 && present.Session(c.sessions, c.Partition) == nil {
		return c.noSuchPartition()
	}
	request.Partition = c.Partition
	w := watcher{Console: c, request: request, limit: limit}
	for {
		err := w.follow(ctx)
		switch code := status.Code(err); {
		case err == nil || ctx.Err() != nil:
			return nil
		case code == codes.ResourceExhausted:
			return advise("If events come faster than they can be printed, name an object or add --type.", "%s", status.Convert(err).Message())
		// A core that has just started knows no partition until the shim is back.
		case code != codes.Unavailable && code != codes.NotFound && !errors.Is(err, io.EOF):
			return c.failed(err, "")
		case !w.lost:
			w.lost = true
			c.note("No events for now (" + status.Convert(err).Message() + "). Trying again until interrupted.")
		}
		pause(ctx)
	}
}

// watcher is what a watch remembers from one stream to the next.
type watcher struct {
	*Console
	request        *allotv1.StreamEventsRequest
	limit, printed uint64
	lost           bool
}

// follow returns nil once it has printed enough.
func (w *watcher) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := w.Client.StreamEvents(ctx, w.request)
	if err != nil {
		return err
	}
	if _, err := stream.Recv(); err != nil {
		return err
	}
	if w.lost {
		w.note("Connected. Events in between are not shown.")
	}
	// Stored events would come twice after a reconnection.
	w.lost, w.request.Count = false, 0
	return w.print(stream)
}

func (w *watcher) print(stream grpc.ServerStreamingClient[allotv1.StreamEventsResponse]) error {
	for w.limit == 0 || w.printed < w.limit {
		response, err := stream.Recv()
		if err != nil {
			return err
		}
		events, s := response.GetEvents(), w.screen()
		if w.limit > 0 {
			events = events[:min(uint64(len(events)), w.limit-w.printed)]
		}
		for _, event := range events {
			w.write(s, event)
		}
		if err := w.show(s); err != nil {
			return err
		}
		w.printed += uint64(len(events))
	}
	return nil
}

func (w *watcher) write(s *screen, record *allotv1.EventRecord) {
	switch w.Format {
	case JSON:
		s.Write(append(compactJSON(record), '\n'))
	case YAML:
		s.WriteString("---\n" + string(w.encode(record)))
	default:
		s.line(w.sentence(record)...)
	}
}

func (w *watcher) sentence(record *allotv1.EventRecord) []cell {
	e, layout, happened := present.EventOf(record), "15:04:05.000", normal
	if w.Format == Wide {
		layout = "2006-01-02T15:04:05.000Z07:00"
	}
	if e.Trouble {
		happened = red
	}
	cells := []cell{styled(time.Unix(0, e.Time).Format(layout), faint)}
	if w.Format == Wide || w.Partition == "" && len(w.sessions) > 1 {
		cells = append(cells, styled(record.GetPartition(), faint))
	}
	cells = append(cells, styled(fmt.Sprintf("%-*s", len(present.KindApplication), e.Object.Kind), cyan), styled(e.Object.ID, bold), styled(e.Happened, happened))
	if e.Reference.ID != "" {
		cells = append(cells, text(e.Reference.ID))
	}
	if e.Note != "" {
		cells = append(cells, styled("("+e.Note+")", faint))
	}
	return cells
}
