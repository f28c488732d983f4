package server_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/transport"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/core/server/servertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience is how long a test waits for what should happen at once, on a machine that may be very busy.
const patience = time.Minute

// start runs a core whose sessions need no heartbeats.
func start(tb testing.TB, options server.Options) *servertest.Core {
	tb.Helper()
	if options.SilenceLimit == 0 {
		options.SilenceLimit = time.Hour
	}
	return servertest.Start(tb, options)
}

// shim speaks the protocol with nothing in between, so that it can also speak it badly.
type shim struct {
	tb     testing.TB
	stream pb.SchedulerService_SessionClient
	cancel context.CancelFunc
	// unread are the decisions that have come and that no test has asked for yet.
	unread []*pb.Decision
	sent   uint64
}

func dial(tb testing.TB, address string, options transport.DialOptions) *shim {
	tb.Helper()
	conn, err := options.Dial(address)
	check(tb, err)
	ctx, cancel := context.WithTimeout(tb.Context(), 2*patience)
	tb.Cleanup(func() {
		cancel()
		conn.Close()
	})
	stream, err := pb.NewSchedulerServiceClient(conn).Session(ctx)
	check(tb, err)
	return &shim{tb: tb, stream: stream, cancel: cancel}
}

// greet opens a session. It fills in the protocol's version.
func greet(tb testing.TB, address string, hello *pb.Hello) *shim {
	tb.Helper()
	s := dial(tb, address, transport.DialOptions{})
	hello.ProtocolVersion = 1
	s.send(hello)
	return s
}

// ready opens a session and sends a snapshot, which begins with shape 1 of one core.
func ready(tb testing.TB, address string, hello *pb.Hello, snapshot ...protoreflect.ProtoMessage) *shim {
	tb.Helper()
	s := greet(tb, address, hello)
	s.send(shape(1, 1))
	s.send(append(snapshot, &pb.Synced{})...)
	next(s, (*pb.Decision).GetReady)
	return s
}

// update wraps a message in the field of Update that has its type.
func update(message protoreflect.ProtoMessage) *pb.Update {
	if wrapped, ok := message.(*pb.Update); ok {
		return wrapped
	}
	wrapped := &pb.Update{}
	fields := wrapped.ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); field.Message() == message.ProtoReflect().Descriptor() {
			wrapped.ProtoReflect().Set(field, protoreflect.ValueOfMessage(message.ProtoReflect()))
		}
	}
	return wrapped
}

func request(messages ...protoreflect.ProtoMessage) *pb.SessionRequest {
	batch := &pb.SessionRequest{}
	for _, message := range messages {
		batch.Updates = append(batch.Updates, update(message))
	}
	return batch
}

// send leaves a failure for the next read to report, since only that has the cause.
func (s *shim) send(messages ...protoreflect.ProtoMessage) {
	s.sent++
	_ = s.stream.Send(request(messages...))
}

func (s *shim) receive() error {
	response, err := s.stream.Recv()
	s.unread = append(s.unread, response.GetDecisions()...)
	return err
}

// next returns the first decision of a kind, and leaves the others unread.
func next[T any](s *shim, get func(*pb.Decision) *T) *T {
	s.tb.Helper()
	for i := 0; ; i++ {
		for i == len(s.unread) {
			if err := s.receive(); err != nil {
				s.tb.Fatalf("waiting for a %T: %v; unread: %.2000s", (*T)(nil), err, fmt.Sprint(s.unread))
			}
		}
		if found := get(s.unread[i]); found != nil {
			copy(s.unread[1:], s.unread[:i])
			s.unread = s.unread[1:]
			return found
		}
	}
}

// all takes the decisions of a kind that have been received.
func all[T any](s *shim, get func(*pb.Decision) *T) (found []*T) {
	var others []*pb.Decision
	for _, decision := range s.unread {
		if one := get(decision); one != nil {
			found = append(found, one)
		} else {
			others = append(others, decision)
		}
	}
	s.unread = others
	return found
}

// settle returns once the core has applied all that was sent, and had a turn to schedule after it.
func (s *shim) settle() {
	s.tb.Helper()
	for range 2 {
		s.send(&pb.Synced{})
		next(s, (*pb.Decision).GetReady)
	}
}

func (s *shim) wantPlaced(pods ...string) {
	s.tb.Helper()
	for _, want := range pods {
		if got := next(s, (*pb.Decision).GetPlacement); got.PodKey != want {
			s.tb.Fatalf("got the placement %v, want one of %s", got, want)
		}
	}
}

func (s *shim) wantNoPlacement() {
	s.tb.Helper()
	s.settle()
	if placed := all(s, (*pb.Decision).GetPlacement); len(placed) > 0 {
		s.tb.Fatalf("got the placements %v, want none", placed)
	}
}

func (s *shim) wantEnd(code codes.Code, text string) {
	s.tb.Helper()
	err := s.receive()
	for err == nil {
		err = s.receive()
	}
	if status.Code(err) != code || !strings.Contains(err.Error(), text) {
		s.tb.Fatalf("the session ended with %v, want %v and %q", err, code, text)
	}
}

func cores(n int64) map[string]int64 { return map[string]int64{"vcore": n * 1000} }

func node(name string, size int64) *pb.Node { return &pb.Node{Name: name, Capacity: cores(size)} }

func shape(id uint64, size int64) *pb.Shape { return &pb.Shape{Id: id, Resources: cores(size)} }

// app asks for root.a, which is also where the default configuration puts it.
func app(id string) *pb.Application {
	return &pb.Application{Id: id, Queue: "root.a", User: "ana", Tags: map[string]string{"namespace": "a"}}
}

func pod(key, application string) *pb.Pod {
	return &pb.Pod{Key: key, ApplicationId: application, ShapeId: 1, Name: key, Namespace: "a"}
}

// pods returns the pods of an application with the numbers from first on.
func pods(application string, first, count int) (list []protoreflect.ProtoMessage) {
	for i := range count {
		list = append(list, pod(fmt.Sprint(application, "-", first+i), application))
	}
	return list
}

// queues is a file in which root.a may use a number of cores.
func queues(limit int) string {
	return fmt.Sprintf("partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: a, resources: {max: {vcore: %d}}}]}]}]\n", limit)
}

func configured(text string) *pb.Hello {
	return &pb.Hello{Configuration: &pb.Configuration{QueuesYaml: text}}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func contains(tb testing.TB, got, want string) {
	tb.Helper()
	if !strings.Contains(got, want) {
		tb.Errorf("got %q, want it to say %q", got, want)
	}
}

func eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("it never came about that %s", what)
		}
	}
}

func partition(tb testing.TB, core *servertest.Core, name string) *server.Partition {
	tb.Helper()
	p, found := core.Partition(name)
	if !found {
		tb.Fatalf("there is no partition %s", name)
	}
	return p
}

// explain reads what the default partition's engine says of a pod. It also checks the engine's invariants.
func explain(tb testing.TB, core *servertest.Core, key string) (explanation engine.Explanation, found bool) {
	tb.Helper()
	check(tb, partition(tb, core, "default").Read(tb.Context(), func(e *engine.Engine, _ *event.Ring) {
		if violations := e.Check(); len(violations) > 0 {
			tb.Errorf("the engine is inconsistent: %v", violations)
		}
		explanation, found = e.Explain(key)
	}))
	return explanation, found
}

// newFile writes a file and returns its path.
func newFile(tb testing.TB, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "file.yaml")
	rewrite(tb, path, text)
	return path
}

func rewrite(tb testing.TB, path, text string) {
	tb.Helper()
	check(tb, os.WriteFile(path, []byte(text), 0o600))
}
