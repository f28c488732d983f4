package router

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/merge"
)

// NewStream implements [grpc.ClientConnInterface], for calls with one request.
func (r *router) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	return &stream{ctx: ctx, open: func(request proto.Message) (receiver, error) {
		t, err := r.table(ctx)
		if err != nil {
			return nil, err
		}
		switch request := request.(type) {
		case *allotv1.StreamEventsRequest:
			return r.streamEvents(ctx, t, request)
		case *allotv1.DumpStateRequest:
			return dump(ctx, t.shares(request.GetPartitions()))
		}
		core, err := t.coreFor(request)
		if err != nil {
			return nil, err
		}
		direct, err := core.Conn.NewStream(ctx, desc, method, options...)
		if err != nil {
			return nil, err
		}
		if err := direct.SendMsg(request); err != nil {
			return nil, err
		}
		return func(m proto.Message) error { return direct.RecvMsg(m) }, direct.CloseSend()
	}}, nil
}

// A receiver fills an empty message with the next of a stream.
type receiver func(proto.Message) error

// stream picks its cores only once it has seen the request.
type stream struct {
	ctx     context.Context
	open    func(request proto.Message) (receiver, error)
	receive receiver
}

func (s *stream) SendMsg(m any) (err error) {
	s.receive, err = s.open(m.(proto.Message))
	return err
}

func (s *stream) RecvMsg(m any) error          { return s.receive(m.(proto.Message)) }
func (s *stream) Context() context.Context     { return s.ctx }
func (s *stream) Header() (metadata.MD, error) { return nil, nil }
func (s *stream) Trailer() metadata.MD         { return nil }
func (s *stream) CloseSend() error             { return nil }

// streamEvents follows each partition at its core. It ends when a partition comes or
// moves, since the reader would otherwise miss that partition's events unawares.
func (r *router) streamEvents(ctx context.Context, t *table, request *allotv1.StreamEventsRequest) (receiver, error) {
	feeds := t.feeds(request.GetPartition())
	ctx, end := context.WithCancelCause(ctx)
	messages := make(chan *allotv1.StreamEventsResponse, 1)
	first := &allotv1.StreamEventsResponse{InstanceUuid: r.events.Instance()}
	var streams []grpc.ServerStreamingClient[allotv1.StreamEventsResponse]
	for _, f := range feeds {
		one := proto.CloneOf(request)
		one.Partition = f.partition
		events, err := f.core.client().StreamEvents(ctx, one)
		var instance *allotv1.StreamEventsResponse
		if err == nil {
			instance, err = events.Recv()
		}
		if err != nil {
			end(err)
			return nil, err
		}
		if streams = append(streams, events); len(feeds) == 1 {
			first = instance
		}
	}
	messages <- first
	for _, events := range streams {
		go func() { end(relay(ctx, events, messages)) }()
	}
	go func() { end(r.awaitMove(ctx, request.GetPartition(), feeds)) }()
	return func(m proto.Message) error {
		select {
		case next := <-messages:
			filled := m.(*allotv1.StreamEventsResponse)
			filled.InstanceUuid, filled.Events = next.GetInstanceUuid(), next.GetEvents()
			return nil
		case <-ctx.Done():
			if _, ok := status.FromError(context.Cause(ctx)); !ok {
				return status.FromContextError(context.Cause(ctx)).Err()
			}
			return context.Cause(ctx)
		}
	}, nil
}

// feed is where the events of a partition come from.
type feed struct {
	core      *Core
	partition string
}

// feeds returns the feed of the wanted partition, or those of all that can be reached.
func (t *table) feeds(wanted string) []feed {
	if o, ok := t.owner(wanted); ok {
		return []feed{{o.core, wanted}}
	}
	var feeds []feed
	for _, o := range t.owners {
		if wanted == "" && t.failures[o.core] == nil {
			feeds = append(feeds, feed{o.core, o.session.GetPartition()})
		}
	}
	if feeds == nil {
		return []feed{{t.fallback, wanted}}
	}
	return feeds
}

func relay(ctx context.Context, from grpc.ServerStreamingClient[allotv1.StreamEventsResponse], to chan<- *allotv1.StreamEventsResponse) error {
	for {
		message, err := from.Recv()
		if err != nil {
			return err
		}
		select {
		case to <- message:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *router) awaitMove(ctx context.Context, wanted string, feeds []feed) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(2 * tableLife):
		}
		t, err := r.table(ctx)
		if err != nil {
			return err
		}
		if !slices.Equal(feeds, t.feeds(wanted)) {
			return status.Error(codes.Unavailable, "A partition has come or moved to another core: open the stream again")
		}
	}
}

// dump merges the first pieces of the cores' dumps, then passes on the applications
// of each, and then the nodes of each.
func dump(ctx context.Context, shares []share) (receiver, error) {
	head := &allotv1.StateDump{}
	var sources []*dumpSource
	// Each core runs one dump at a time. Since all gateways ask in one order, none can wait on another.
	for _, s := range shares {
		pieces, err := s.core.client().DumpState(ctx, &allotv1.DumpStateRequest{Partitions: s.partitions})
		if err != nil {
			return nil, err
		}
		first, err := pieces.Recv()
		if err != nil {
			return nil, err
		}
		merge.Into(head, first.GetPiece())
		sources = append(sources, &dumpSource{pieces: pieces})
	}
	return func(m proto.Message) error {
		response := m.(*allotv1.DumpStateResponse)
		if head != nil {
			response.Piece, head = head, nil
			return nil
		}
		for len(sources) > 0 {
			s := sources[0]
			piece, err := s.next()
			switch {
			case errors.Is(err, io.EOF):
				sources = sources[1:]
			case err != nil:
				return err
			case len(piece.GetNodes()) > 0 && !s.atNodes:
				s.atNodes, s.held = true, piece
				sources = append(sources[1:], s)
			default:
				response.Piece = piece
				return nil
			}
		}
		return io.EOF
	}, nil
}

// dumpSource is one core's dump. At its first nodes it goes to the back of the line.
type dumpSource struct {
	pieces  grpc.ServerStreamingClient[allotv1.DumpStateResponse]
	held    *allotv1.StateDump
	atNodes bool
}

func (s *dumpSource) next() (piece *allotv1.StateDump, err error) {
	if s.held != nil {
		piece, s.held = s.held, nil
		return piece, nil
	}
	response, err := s.pieces.Recv()
	return response.GetPiece(), err
}
