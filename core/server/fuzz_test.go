package server_test

import (
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/core/server/servertest"
)

// Two targets try to make the core panic or miscount. FuzzSessionBytes mutates
// encoded batches, and FuzzSession builds updates field by field from few values,
// so that they refer to each other and reach deep into the engine.

const contested = `partitions: [{name: default, placementrules: [{name: provided, create: true}], queues: [{name: root, submitacl: '*', queues: [
  {name: a, resources: {guaranteed: {vcore: 2}, max: {vcore: 6}}, maxapplications: 2},
  {name: b, resources: {guaranteed: {vcore: 50%}}, limits: [{users: ['*'], maxresources: {vcore: 4}}]}]}]}]`

// subject is a core with one session that has every feature.
type subject struct {
	*shim
	core  *servertest.Core
	clock *servertest.Clock
}

func newSubject(t *testing.T) subject {
	clock, hello := servertest.NewClock(), configured(contested)
	for number := 1; number < len(pb.Feature_name); number++ {
		hello.Features = append(hello.Features, pb.Feature(number))
	}
	core := start(t, server.Options{Clock: clock})
	s := greet(t, core.Addr, hello)
	rival, gang := app("b"), app("c")
	rival.Queue, gang.Gang = "root.b", &pb.Gang{TaskGroups: []*pb.TaskGroup{{Name: "a", MinMembers: 2, ShapeId: 1}}}
	s.send(node("a", 4), node("b", 2), shape(1, 1), app("a"), rival, gang, &pb.Credit{Placements: 500})
	return subject{s, core, clock}
}

// step sends a batch, lets time pass once the core has applied it, and checks the engine.
func (s subject) step(batch []protoreflect.ProtoMessage, pause time.Duration) {
	// Synced would do as a marker too, but the snapshot must be able to go on.
	s.send(append(batch, &pb.Hello{ShimId: "marker"})...)
	for next(s.shim, (*pb.Decision).GetRejection).Id != "marker" {
		continue
	}
	s.clock.Advance(pause)
	if partition(s.tb, s.core, "default").Status().Synced {
		explain(s.tb, s.core, "a")
	}
}

func FuzzSessionBytes(f *testing.F) {
	gang, member, running := app("g"), pod("m", "g"), pod("r", "a")
	gang.Gang = &pb.Gang{Hard: true, TaskGroups: []*pb.TaskGroup{{Name: "t", MinMembers: 2, ShapeId: 1, Labels: []string{"k=v"}}}}
	member.TaskGroup, running.Node, running.Labels = "t", "a", []string{"k=v"}
	for _, seed := range []*pb.SessionRequest{
		request(pod("a", "a"), &pb.Refusal{PodKey: "a", PlacementId: 1, AvoidNodes: []string{"a"}}, &pb.RemovePod{Key: "a"}),
		request(gang, member, running, &pb.RemoveNode{Name: "a"}, node("b", 9), &pb.RemoveShape{Id: 1}),
		request(&pb.Configuration{QueuesYaml: queues(1), Settings: map[string]string{"event.ringBufferCapacity": "3"}}, &pb.RemoveApplication{Id: "a"}),
	} {
		data, err := proto.Marshal(seed)
		check(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s := newSubject(t)
		s.settle()
		// The second time meets what the first has made.
		for range 2 {
			_ = s.stream.Send(verbatim(&pb.SessionRequest{}, data))
			s.clock.Advance(time.Minute)
		}
		check(t, s.stream.CloseSend())
		err := s.receive()
		for err == nil {
			err = s.receive()
		}
		if !errors.Is(err, io.EOF) && status.Code(err) != codes.InvalidArgument {
			t.Fatalf("the session ended with %v", err)
		}
		explain(t, s.core, "a")
	})
}

func FuzzSession(f *testing.F) {
	for seed := range 12 {
		random, data := rand.NewChaCha8([32]byte{byte(seed)}), make([]byte, 4096)
		_, _ = random.Read(data)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, d := newSubject(t), dice(data)
		for synced := d.roll(16); len(d) > 0; synced-- {
			if synced == 0 {
				s.send(&pb.Synced{})
			}
			var batch []protoreflect.ProtoMessage
			for range 1 + d.roll(8) {
				batch = append(batch, d.update())
			}
			s.step(batch, pick(&d, 0, time.Second, 31*time.Second, 16*time.Minute))
		}
		s.settle()
		explain(t, s.core, "a")
	})
}

// dice are the fuzzer's bytes, each of which makes one choice.
type dice []byte

func (d *dice) roll(sides int) int {
	if len(*d) == 0 {
		return 0
	}
	side := int((*d)[0]) % sides
	*d = (*d)[1:]
	return side
}

func pick[T any](d *dice, values ...T) T { return values[d.roll(len(values))] }

func (d *dice) update() *pb.Update {
	// Pods are half of all updates.
	u := &pb.Update{}
	fields := u.ProtoReflect().Descriptor().Fields()
	field := fields.Get(max(0, d.roll(2*fields.Len())-fields.Len()))
	d.fill(u.ProtoReflect().Mutable(field).Message())
	if c := u.GetConfiguration(); c != nil {
		c.QueuesYaml, c.Revision = pick(d, contested, "", queues(2), "partitions: [{name: other, queues: [{name: root}]}]"), ""
	}
	return u
}

// fill sets the first fields of a message, which identify it, and some of the others.
func (d *dice) fill(m protoreflect.Message) {
	for i, fields := 0, m.Descriptor().Fields(); i < fields.Len(); i++ {
		field := fields.Get(i)
		switch {
		case i > 2 && d.roll(6) != 1 || i == 2 && field.Message() != nil && d.roll(2) == 0:
		case field.IsMap():
			key := pick(d, "vcore", "vcore", "a")
			m.Mutable(field).Map().Set(protoreflect.ValueOfString(key).MapKey(), d.scalar(field.MapValue()))
		case field.IsList():
			for list, n := m.Mutable(field).List(), d.roll(3); n > 0; n-- {
				if field.Message() != nil {
					d.fill(list.AppendMutable().Message())
				} else {
					list.Append(d.scalar(field))
				}
			}
		case field.Message() != nil:
			d.fill(m.Mutable(field).Message())
		default:
			m.Set(field, d.scalar(field))
		}
	}
}

func (d *dice) scalar(field protoreflect.FieldDescriptor) protoreflect.Value {
	switch field.Kind() {
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(d.roll(2) == 1)
	case protoreflect.EnumKind:
		return protoreflect.ValueOfEnum(pick[protoreflect.EnumNumber](d, 1, 1, 2, 3, 4, 5, 0, -1))
	case protoreflect.Int32Kind:
		return protoreflect.ValueOf(pick[int32](d, 1, 0, 0, 1, 2, -1, math.MaxInt32, math.MinInt32))
	case protoreflect.Uint32Kind:
		return protoreflect.ValueOf(pick[uint32](d, 1, 2, 2, 3, 0, math.MaxUint32))
	case protoreflect.Int64Kind:
		return protoreflect.ValueOf(pick[int64](d, 1000, 1000, 2000, 3000, 8000, 0, 1<<50, 1<<62, -1, math.MaxInt64, math.MinInt64))
	case protoreflect.Uint64Kind:
		return protoreflect.ValueOf(pick[uint64](d, 1, 1, 1, 2, 2, 3, 0, math.MaxUint64))
	case protoreflect.BytesKind:
		memo := &pb.StoredMemo{}
		d.fill(memo.ProtoReflect())
		data, _ := proto.Marshal(memo)
		return protoreflect.ValueOf(data)
	}
	switch field.Name() {
	case "key", "pod_key":
		return protoreflect.ValueOf(string(rune('a' + d.roll(20))))
	case "queue":
		return protoreflect.ValueOf(pick(d, "root.a", "root.b", "root.c", "root.c.d", "root.a.b", "root", "root.@recovery@", "ROOT.A", ""))
	case "labels":
		return protoreflect.ValueOf(pick(d, "a=a", "a=b", "b=a"))
	}
	return protoreflect.ValueOf(pick(d, "a", "a", "a", "b", "b", "c", ""))
}
