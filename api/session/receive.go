package session

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// Most decisions are placements, and decoding one into messages costs more than all
// else that the client does with it. So responses arrive encoded, and placements are read in place.

var (
	responseDecisions = fieldOf(&allotv1.SessionResponse{}, "decisions")
	decisionPlacement = fieldOf(&allotv1.Decision{}, "placement")
	placementID       = fieldOf(&allotv1.Placement{}, "id")
	placementPod      = fieldOf(&allotv1.Placement{}, "pod_key")
	placementNode     = fieldOf(&allotv1.Placement{}, "node")
)

// nextDecision splits the first field off a response. For one that is no decision, it returns an empty one.
func nextDecision(response []byte) (decision, rest []byte, err error) {
	if decision, rest, found := cutText(response, responseDecisions); found {
		return decision, rest, nil
	}
	_, _, size := protowire.ConsumeField(response)
	return nil, response[max(size, 0):], protowire.ParseError(size)
}

type plainPlacement struct {
	id        uint64
	pod, node []byte
}

// readPlacement reads a Decision that is a placement with exactly its three fields, in order.
func readPlacement(decision []byte) (p plainPlacement, isPlain bool) {
	fields, rest, found := cutText(decision, decisionPlacement)
	if !found || len(rest) > 0 {
		return p, false
	}
	field, kind, tagSize := protowire.ConsumeTag(fields)
	if field != placementID || kind != protowire.VarintType {
		return p, false
	}
	id, size := protowire.ConsumeVarint(fields[tagSize:])
	if size < 0 {
		return p, false
	}
	pod, fields, hasPod := cutText(fields[tagSize+size:], placementPod)
	node, fields, hasNode := cutText(fields, placementNode)
	return plainPlacement{id, pod, node}, hasPod && hasNode && len(fields) == 0
}

// cutText splits off the first field of b, if it is the wanted one and has a length.
func cutText(b []byte, wanted protowire.Number) (text, rest []byte, found bool) {
	field, kind, tagSize := protowire.ConsumeTag(b)
	if field != wanted || kind != protowire.BytesType {
		return nil, b, false
	}
	text, size := protowire.ConsumeBytes(b[tagSize:])
	if size < 0 {
		return nil, b, false
	}
	return text, b[tagSize+size:], true
}
