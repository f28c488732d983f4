package wire

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// The numbers of the fields that are read or written in place.
var (
	RequestUpdates     = FieldOf(&allotv1.SessionRequest{}, "updates")
	HelloConfiguration = FieldOf(&allotv1.Hello{}, "configuration")
	ApplicationMemo    = FieldOf(&allotv1.Application{}, "memo")
	ShapeID            = FieldOf(&allotv1.Shape{}, "id")

	PodKey         = FieldOf(&allotv1.Pod{}, "key")
	PodName        = FieldOf(&allotv1.Pod{}, "name")
	PodOriginator  = FieldOf(&allotv1.Pod{}, "originator")
	PodApplication = FieldOf(&allotv1.Pod{}, "application_id")
	PodShape       = FieldOf(&allotv1.Pod{}, "shape_id")
	PodCreateTime  = FieldOf(&allotv1.Pod{}, "create_time")
	PodNode        = FieldOf(&allotv1.Pod{}, "node")
	PodPlacement   = FieldOf(&allotv1.Pod{}, "placement_id")

	ResponseDecisions = FieldOf(&allotv1.SessionResponse{}, "decisions")
	DecisionPlacement = FieldOf(&allotv1.Decision{}, "placement")
	PlacementID       = FieldOf(&allotv1.Placement{}, "id")
	PlacementPod      = FieldOf(&allotv1.Placement{}, "pod_key")
	PlacementNode     = FieldOf(&allotv1.Placement{}, "node")
)

// FieldOf returns the number of a field of a message.
func FieldOf(message proto.Message, name protoreflect.Name) protowire.Number {
	return message.ProtoReflect().Descriptor().Fields().ByName(name).Number()
}
