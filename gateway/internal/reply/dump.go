package reply

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/gateway/restjson"
)

// Dump writes the pieces of a state dump as one indented object, holding one piece at a time.
func Dump(ctx context.Context, mux *runtime.ServeMux, m runtime.Marshaler, w http.ResponseWriter, r *http.Request, recv receiver, _ ...option) {
	message, err := recv()
	if err != nil {
		Error(ctx, mux, m, w, r, err)
		return
	}
	w.Header().Set("Content-Type", JSON)
	var d dumpWriter
	d.indent(message, 0)
	d.Truncate(d.Len() - len("\n}"))
	for message, err = recv(); err == nil; message, err = recv() {
		d.add(message.(*allotv1.DumpStateResponse).GetPiece())
		send(w, d.Bytes())
		d.Reset()
	}
	abortUnlessDone(err)
	d.WriteString(d.closing + "\n}\n")
	send(w, d.Bytes())
}

// dumpWriter continues the object of the first piece with the lists of the others.
type dumpWriter struct {
	bytes.Buffer
	// closing ends the lists that are open.
	closing string
	// partition is that of the open list of nodes.
	partition string
	compact   []byte
}

const (
	closeList  = "\n  ]"
	closeNodes = "\n      ]\n    }"
)

func (d *dumpWriter) add(piece *allotv1.StateDump) {
	for _, application := range piece.GetApplications() {
		if d.closing == "" {
			d.WriteString(",\n  \"applications\": [")
			d.closing = closeList
		} else {
			d.WriteByte(',')
		}
		d.element(application, 2)
	}
	for _, nodes := range piece.GetNodes() {
		for _, node := range nodes.GetNodes() {
			if nodes.GetPartition() == d.partition {
				d.WriteByte(',')
			} else {
				d.openNodes(nodes.GetPartition())
			}
			d.element(node, 4)
		}
	}
}

func (d *dumpWriter) openNodes(partition string) {
	if d.partition == "" {
		d.WriteString(d.closing + ",\n  \"nodes\": [")
	} else {
		d.WriteString(closeNodes + ",")
	}
	d.WriteString("\n    {\n      \"partitionName\": ")
	d.Write(restjson.AppendString(nil, partition))
	d.WriteString(",\n      \"nodesInfo\": [")
	d.partition, d.closing = partition, closeNodes+closeList
}

func (d *dumpWriter) element(m proto.Message, depth int) {
	d.WriteString("\n" + strings.Repeat("  ", depth))
	d.indent(m, depth)
}

func (d *dumpWriter) indent(m proto.Message, depth int) {
	d.compact = restjson.Append(d.compact[:0], m)
	_ = json.Indent(&d.Buffer, d.compact, strings.Repeat("  ", depth), "  ") // fails only on bad JSON
}
