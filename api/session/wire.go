package session

import (
	"fmt"
	"slices"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/transport"
	"github.com/allot-scheduler/allot/internal/wire"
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
)

// soleField is the number of the only field of Credit and of each Remove message.
const soleField protowire.Number = 1

func kindOf(name protoreflect.Name) updateKind {
	return updateKind(wire.FieldOf(&allotv1.Update{}, name))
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
	return wire.AppendToBatch(request, wire.RequestUpdates, protowire.Number(kind), body, more)
}

// request returns an encoded SessionRequest with one update.
func request(kind updateKind, body, more []byte) mem.BufferSlice {
	return mem.BufferSlice{mem.SliceBuffer(appendUpdate(nil, kind, body, more))}
}

// verbatim is a gRPC codec for messages that are encoded already: a mem.BufferSlice out, which
// gRPC frees, and a *[]byte in, whose memory is reused.
type verbatim struct{}

func (verbatim) Name() string { return "proto" }

func (verbatim) Marshal(message any) (mem.BufferSlice, error) {
	return message.(mem.BufferSlice), nil
}

func (verbatim) Unmarshal(data mem.BufferSlice, into any) error {
	message := into.(*[]byte)
	*message = slices.Grow((*message)[:0], data.Len())[:data.Len()]
	data.CopyTo(*message)
	return nil
}
