package session

import (
	"fmt"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/transport"
)

// The client keeps each declaration encoded: that is compact, needs no attention
// from the garbage collector, and makes a snapshot a matter of copying. Fields that
// the client owns, such as a pod's shape_id, are appended to the encoding; of two
// values for one field, protobuf takes the later.

// maxUpdateSize keeps a batch within what the core reads. A larger one would end
// every session that carried it.
const maxUpdateSize = transport.MaxRequestBytes - 1<<20

// updateKind is the number of a field of Update.
type updateKind protowire.Number

var (
	updatePod               = kindOf("pod")
	updateRemovePod         = kindOf("remove_pod")
	updateApplication       = kindOf("application")
	updateRemoveApplication = kindOf("remove_application")
	updateShape             = kindOf("shape")
	updateRemoveShape       = kindOf("remove_shape")
	updateNode              = kindOf("node")
	updateRemoveNode        = kindOf("remove_node")
	updateRefusal           = kindOf("refusal")
	updateCredit            = kindOf("credit")
	updateHello             = kindOf("hello")
	updateSynced            = kindOf("synced")
	updateHeartbeat         = kindOf("heartbeat")
	updateConfiguration     = kindOf("configuration")
	updateBudget            = kindOf("disruption_budget")
	updateRemoveBudget      = kindOf("remove_disruption_budget")

	requestUpdates     = fieldOf(&allotv1.SessionRequest{}, "updates")
	helloConfiguration = fieldOf(&allotv1.Hello{}, "configuration")
	applicationMemo    = fieldOf(&allotv1.Application{}, "memo")
	shapeID            = fieldOf(&allotv1.Shape{}, "id")
	podKey             = fieldOf(&allotv1.Pod{}, "key")
	podName            = fieldOf(&allotv1.Pod{}, "name")
	podOriginator      = fieldOf(&allotv1.Pod{}, "originator")
	podApplication     = fieldOf(&allotv1.Pod{}, "application_id")
	podShape           = fieldOf(&allotv1.Pod{}, "shape_id")
	podCreateTime      = fieldOf(&allotv1.Pod{}, "create_time")
	podNode            = fieldOf(&allotv1.Pod{}, "node")
	podPlacement       = fieldOf(&allotv1.Pod{}, "placement_id")
)

// soleField is the number of the only field of Credit and of each Remove message.
const soleField protowire.Number = 1

func kindOf(name protoreflect.Name) updateKind {
	return updateKind(fieldOf(&allotv1.Update{}, name))
}

func fieldOf(message proto.Message, name protoreflect.Name) protowire.Number {
	return message.ProtoReflect().Descriptor().Fields().ByName(name).Number()
}

type namedMessage interface {
	proto.Message
	GetName() string
}

// encode gives equal messages equal bytes.
func encode(message proto.Message) ([]byte, error) {
	body, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", proto.MessageName(message).Name(), err)
	}
	if len(body) > maxUpdateSize {
		return nil, fmt.Errorf("%s of %d bytes is above the limit of %d", proto.MessageName(message).Name(), len(body), maxUpdateSize)
	}
	return body, nil
}

// appendUpdate adds to an encoded SessionRequest an update whose message is body followed by more.
func appendUpdate(request []byte, kind updateKind, body, more []byte) []byte {
	size := len(body) + len(more)
	request = appendHeader(request, requestUpdates, protowire.SizeTag(protowire.Number(kind))+protowire.SizeBytes(size))
	request = appendHeader(request, protowire.Number(kind), size)
	return append(append(request, body...), more...)
}

func appendHeader(b []byte, field protowire.Number, size int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.BytesType), uint64(size))
}

func appendText[T string | []byte](b []byte, field protowire.Number, text T) []byte {
	return append(appendHeader(b, field, len(text)), text...)
}

func appendNumber(b []byte, field protowire.Number, number uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), number)
}

// verbatim is a gRPC codec for messages that are encoded already: a []byte out, and a *[]byte in.
type verbatim struct{}

func (verbatim) Name() string { return "proto" }

func (verbatim) Marshal(message any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(message.([]byte))}, nil
}

func (verbatim) Unmarshal(data mem.BufferSlice, into any) error {
	*into.(*[]byte) = data.Materialize()
	return nil
}
