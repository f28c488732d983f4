package server

import (
	"context"
	"errors"
	"io"
	"sync"

	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/internal/wire"
)

const (
	// inputDepth and inputBytes bound what may wait for a partition. It takes all of that before it
	// schedules, so the slower a round of scheduling is, the more it does in each.
	inputDepth = 256
	inputBytes = 2 << 20
	// stepBytes is the least that an update counts for.
	stepBytes = 256
	// inputSteps is where a long batch is cut, so that it neither fills memory nor holds up readers.
	inputSteps = 256
	// keptRequestBytes is the largest buffer that a receiver holds on to.
	keptRequestBytes = 1 << 20
)

// input is a run of updates, decoded and checked, for the partition to apply.
type input struct {
	steps []step
	pods  []engine.Pod
	// bytes is its share of inputBytes.
	bytes int64
	// requests counts the batches that are complete with this input. It is 0 in the middle of one.
	requests uint64
}

// step is one update. An error of do becomes a Rejection of that kind and id.
type step struct {
	kind kind
	id   string
	// do is nil for the next of the input's pods, which are too many to give each a closure.
	do func(l *loop, id string) error
}

var inputPool = sync.Pool{New: func() any { return new(input) }}

func (in *input) recycle() {
	clear(in.steps)
	clear(in.pods)
	*in = input{steps: in.steps[:0], pods: in.pods[:0]}
	inputPool.Put(in)
}

// encodedRequest takes a SessionRequest from gRPC as bytes. Its updates are then
// decoded one by one, so that one which is malformed or too large is refused by itself.
type encodedRequest struct {
	data []byte
}

// These methods make it a message that decodes itself, in the eyes of package proto.
func (r *encodedRequest) ProtoMessage()  {}
func (r *encodedRequest) String() string { return "an encoded SessionRequest" }
func (r *encodedRequest) Reset()         { r.data = r.data[:0] }
func (r *encodedRequest) Unmarshal(data []byte) error {
	r.data = append(r.data, data...)
	return nil
}

// receiver is the state of the goroutine that reads a session's stream.
type receiver struct {
	*session
	server   *Server
	next     *input
	requests uint64
	// broken says that the stream can be read no further.
	broken  bool
	pods    podDecoder
	removal allotv1.RemovePod
}

func (s *session) receive(server *Server) {
	r := &receiver{session: s, server: server, next: new(input)}
	err := r.run()
	if errors.Is(err, io.EOF) && s.outbox != nil {
		close(s.inputs) // The partition ends the session, once it has answered what came.
		return
	}
	refused := s.log == nil || status.Code(err) == codes.FailedPrecondition
	if errors.Is(err, io.EOF) {
		err = errNoHello
	}
	s.end(err)
	close(s.inputs)
	if refused {
		server.noisy.Warn("Refused a session", zap.String("reason", status.Convert(context.Cause(s.ctx)).Message()))
	}
	// See linger.
	for !r.broken && s.stream.RecvMsg(&encodedRequest{}) == nil {
		s.heard.Store(true)
	}
}

var (
	errNoHello   = status.Error(codes.InvalidArgument, "the first update of a session must be a valid Hello")
	errMalformed = status.Error(codes.InvalidArgument, "a message is not a SessionRequest")
)

// run returns why the stream has ended.
func (r *receiver) run() error {
	var request encodedRequest
	for {
		r.listening.Store(true)
		err := r.stream.RecvMsg(&request)
		r.heard.Store(true)
		r.listening.Store(false)
		if r.broken = err != nil; r.broken {
			return err
		}
		if err := r.takeRequest(request.data); err != nil {
			return err
		}
		if cap(request.data) > keptRequestBytes {
			request.data = nil
		}
	}
}

func (r *receiver) takeRequest(data []byte) error {
	var f wire.Field
	for len(data) > 0 {
		var ok bool
		if data, ok = f.Cut(data); !ok {
			return errMalformed
		}
		var err error
		switch {
		case !f.Holds(wire.RequestUpdates):
		case r.hello == nil:
			err = r.takeHello(f.Text)
		case len(r.next.steps) == inputSteps:
			err = r.handOver()
			fallthrough
		default:
			r.takeUpdate(f.Text)
		}
		if err != nil {
			return err
		}
	}
	if r.requests++; r.hello == nil {
		return errNoHello
	}
	r.next.requests = r.requests
	return r.handOver()
}

func (r *receiver) takeHello(encoded []byte) error {
	var update allotv1.Update
	if proto.Unmarshal(encoded, &update) != nil || update.GetHello() == nil {
		return errNoHello
	}
	hello := update.GetHello()
	configuration := hello.Configuration
	hello.Configuration = nil
	if err := r.open(r.server, hello); err != nil {
		return err
	}
	r.next.steps = append(r.next.steps, step{kind: kindConfiguration, do: r.configure(configuration)})
	return nil
}

// handOver passes what has been decoded to the partition, and waits while that is behind.
func (r *receiver) handOver() error {
	if err := r.inputRoom.Acquire(r.ctx, r.next.bytes); err != nil {
		return err
	}
	select {
	case r.inputs <- r.next:
	case <-r.ctx.Done():
		return r.ctx.Err()
	}
	r.next = inputPool.Get().(*input)
	return nil
}
