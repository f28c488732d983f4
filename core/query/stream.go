package query

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/server"
)

// streamPoll is how often a stream looks for what it cannot wait on: a new partition, or the end of a snapshot.
const streamPoll = 250 * time.Millisecond

var errTooSlow = status.Error(codes.ResourceExhausted, "The reader fell behind, and events were overwritten before it took them")

// StreamEvents implements the query service. A stream has no buffer of its own: it is
// a position in each partition's ring, and ends when a ring overtakes it.
func (s *Service) StreamEvents(request *allotv1.StreamEventsRequest, stream grpc.ServerStreamingServer[allotv1.StreamEventsResponse]) error {
	settings, _ := s.core.Settings()
	if !settings.EventTracking {
		return errNoTracking
	}
	partitions, err := s.selected(request.GetPartition())
	if err != nil && request.GetPartition() != "" {
		return err
	}
	reader, err := s.streams.open(readerAddress(stream.Context()), s.core.Clock().Now(), settings)
	if err != nil {
		return err
	}
	defer s.streams.close(reader)

	tasks, ctx := errgroup.WithContext(stream.Context())
	// Taken before the first message, so that a reader who has that misses nothing later.
	cursors := map[*server.Partition]uint64{}
	for _, p := range partitions {
		cursors[p] = p.NextEvent()
	}
	if err := stream.Send(&allotv1.StreamEventsResponse{InstanceUuid: s.instance(partitions)}); err != nil {
		return err
	}
	f := &follower{filter: eventFilter{request.GetObject(), request.GetType()}, stored: request.GetCount(), stream: stream}
	for p, next := range cursors {
		tasks.Go(func() error { return f.follow(ctx, p, next) })
	}
	tasks.Go(func() error {
		for pause(ctx) == nil {
			if settings, _ := s.core.Settings(); !settings.EventTracking {
				return errNoTracking
			}
			for _, p := range s.core.Partitions() {
				if _, known := cursors[p]; !known && request.GetPartition() == "" {
					cursors[p] = 0
					tasks.Go(func() error { return f.follow(ctx, p, 0) })
				}
			}
		}
		return status.FromContextError(ctx.Err()).Err()
	})
	return tasks.Wait()
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(streamPoll):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// follower sends the events of any number of partitions down one stream.
type follower struct {
	filter eventFilter
	// stored is how many past events of each partition are wanted.
	stored uint64
	mu     sync.Mutex
	stream grpc.ServerStreamingServer[allotv1.StreamEventsResponse]
}

// follow sends the stored events that the request wants, as far as the ring has them, and all from number live on.
func (f *follower) follow(ctx context.Context, p *server.Partition, live uint64) error {
	next, err := f.rewind(ctx, p, live)
	if err != nil {
		return readError(p, err)
	}
	for {
		select {
		case <-p.NextEvents(next):
		case <-ctx.Done():
			return readError(p, ctx.Err())
		}
		var events []numbered
		var n names
		var overtaken bool
		err := p.Read(ctx, func(_ *engine.Engine, ring *event.Ring) {
			first, end := ring.Bounds()
			from := max(next, min(first, live))
			if overtaken = from < first; !overtaken {
				next = min(end, from+eventBatch)
				events, n = f.filter.copyFrom(ring, from, next), ring.Names.List()
			}
		})
		switch {
		case errors.Is(err, server.ErrNotSynced):
			_ = pause(ctx) // the select above sees the end of ctx
			continue
		case err != nil:
			return readError(p, err)
		case overtaken:
			return errTooSlow
		}
		if err := f.send(eventRecords(p.Name(), events, n)); err != nil {
			return err
		}
	}
}

// rewind returns the number from which the wanted past events lie. Only those that the filter admits count.
func (f *follower) rewind(ctx context.Context, p *server.Partition, live uint64) (uint64, error) {
	if f.filter == (eventFilter{}) || f.stored >= live {
		return live - min(live, f.stored), nil
	}
	for {
		found, _, err := f.filter.search(ctx, p, live, f.stored)
		switch {
		case errors.Is(err, server.ErrNotSynced):
			if err := pause(ctx); err != nil {
				return 0, err
			}
		case err != nil || len(found) == 0:
			return live, err
		default:
			return found[0].number, nil
		}
	}
}

func (f *follower) send(records []*allotv1.EventRecord) error {
	if len(records) == 0 {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.stream.Send(&allotv1.StreamEventsResponse{Events: records})
}

// readerAddress returns the host of the client or, behind a gateway, of the gateway's client.
func readerAddress(ctx context.Context) string {
	if forwarded := metadata.ValueFromIncomingContext(ctx, "x-forwarded-for"); len(forwarded) > 0 {
		return strings.ToValidUTF8(forwarded[0], "?")
	}
	client, _ := peer.FromContext(ctx)
	host, _, _ := net.SplitHostPort(client.Addr.String())
	return host
}

// streams are the open streams of events.
type streams struct {
	mu      sync.Mutex
	readers []*allotv1.EventStreamInfo
}

func (s *streams) open(host string, now time.Time, limits server.Settings) (*allotv1.EventStreamInfo, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ofHost := 0
	for _, reader := range s.readers {
		if reader.GetName() == host {
			ofHost++
		}
	}
	if len(s.readers) >= limits.MaxStreams || ofHost >= limits.MaxStreamsPerHost {
		return nil, status.Error(codes.Unavailable, "Too many streaming connections")
	}
	reader := &allotv1.EventStreamInfo{Name: host, CreatedAt: now.Format(time.RFC3339Nano)}
	s.readers = append(s.readers, reader)
	return reader, nil
}

func (s *streams) close(reader *allotv1.EventStreamInfo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readers = slices.DeleteFunc(s.readers, func(r *allotv1.EventStreamInfo) bool { return r == reader })
}

func (s *streams) list() []*allotv1.EventStreamInfo {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.readers)
}
