package session

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/allot-scheduler/allot/internal/wire"
)

// Most decisions are placements, and decoding one into messages costs more than all
// else that the client does with it. So responses arrive encoded, and placements are read in place.

type plainPlacement struct {
	id        uint64
	pod, node []byte
}

// readPlacement reads a Decision that is a placement and nothing else.
func readPlacement(decision []byte) (p plainPlacement, isPlain bool) {
	var f wire.Field
	if rest, ok := f.Cut(decision); !ok || !f.Holds(wire.DecisionPlacement) || len(rest) > 0 {
		return p, false
	}
	for fields := f.Text; len(fields) > 0; {
		var ok bool
		switch fields, ok = f.Cut(fields); {
		case !ok:
			return p, false
		case f.Number == wire.PlacementID && f.Type == protowire.VarintType:
			p.id = f.Integer
		case f.Holds(wire.PlacementPod):
			p.pod = f.Text
		case f.Holds(wire.PlacementNode):
			p.node = f.Text
		}
	}
	return p, true
}
