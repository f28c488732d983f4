package reply

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/gateway/restjson"
)

// writeTimeout is how long a client may take over one chunk of a stream.
const writeTimeout = time.Minute

// TotalHeader holds the length that a list would have without limit and offset.
const TotalHeader = "X-Total-Count"

// Total sets [TotalHeader] if the response is part of a list.
func Total(_ context.Context, w http.ResponseWriter, response proto.Message) error {
	if list, ok := response.(interface{ GetTotal() int64 }); ok {
		w.Header().Set(TotalHeader, strconv.FormatInt(list.GetTotal(), 10))
	}
	return nil
}

// receiver returns the next message of a stream.
type receiver = func() (proto.Message, error)

// List writes the chunks of a list as one JSON array.
func List(ctx context.Context, mux *runtime.ServeMux, m runtime.Marshaler, w http.ResponseWriter, r *http.Request, recv receiver, _ ...option) {
	chunk, err := recv()
	if err != nil {
		Error(ctx, mux, m, w, r, err)
		return
	}
	w.Header().Set("Content-Type", JSON)
	_ = Total(ctx, w, chunk) // never fails
	var array []byte
	opening := byte('[')
	for ; err == nil; chunk, err = recv() {
		// Each chunk is an array of its own. Joining them takes only a change of brackets.
		if array = restjson.Append(array[:0], chunk); len(array) > len("[]") {
			array[0], opening = opening, ','
			send(w, array[:len(array)-1])
		}
	}
	abortUnlessDone(err)
	if opening == '[' {
		send(w, []byte("["))
	}
	send(w, []byte("]\n"))
}

// Events writes the instance and then each event on a line of its own.
func Events(ctx context.Context, mux *runtime.ServeMux, m runtime.Marshaler, w http.ResponseWriter, r *http.Request, recv receiver, _ ...option) {
	message, err := recv()
	if err != nil {
		Error(ctx, mux, m, w, r, err)
		return
	}
	w.Header().Set("Content-Type", JSON)
	lines := append(restjson.Marshal(message), '\n')
	for {
		send(w, lines)
		// A broken connection ends ctx. The deadline is lifted because HTTP/2 would apply it to a stream that is only quiet.
		controller := http.NewResponseController(w)
		_, _ = controller.Flush(), controller.SetWriteDeadline(time.Time{})
		if message, err = recv(); err != nil {
			break
		}
		lines = lines[:0]
		for _, event := range message.(*allotv1.StreamEventsResponse).GetEvents() {
			lines = append(restjson.Append(lines, event), '\n')
		}
	}
	if !errors.Is(err, io.EOF) {
		send(w, errorBody(http.StatusOK, status.Convert(err).Message()))
	}
}

// send writes a part of a streamed body, and ends the handler if the client does not take it.
func send(w http.ResponseWriter, part []byte) {
	controller := http.NewResponseController(w)
	_ = controller.SetWriteDeadline(time.Now().Add(writeTimeout)) // fails only if the write will
	if _, err := w.Write(part); err != nil {
		panic(http.ErrAbortHandler)
	}
}

// abortUnlessDone breaks the connection if a stream ended early. The status is
// sent by then, and a body that ended well would pass for the whole.
func abortUnlessDone(err error) {
	if !errors.Is(err, io.EOF) {
		panic(http.ErrAbortHandler)
	}
}
