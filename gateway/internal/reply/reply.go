// Package reply turns the query service's answers into HTTP responses.
//
// [Marshaler] and [Error] serve every route. The other functions each stand in for
// grpc-gateway's forwarder on the routes whose body is not one message as JSON.
package reply

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/gateway/restjson"
)

// JSON is the content type of JSON bodies.
const JSON = "application/json; charset=UTF-8"

// option is the type of a forwarder's last argument. The gateway sets none.
type option = func(context.Context, http.ResponseWriter, proto.Message) error

// Marshaler writes YuniKorn's JSON, and reads a request's body as raw bytes.
type Marshaler struct{}

// ContentType implements [runtime.Marshaler].
func (Marshaler) ContentType(any) string { return JSON }

// Marshal implements [runtime.Marshaler].
func (Marshaler) Marshal(v any) ([]byte, error) {
	message, ok := v.(proto.Message)
	if !ok {
		return nil, fmt.Errorf("%T is not a message", v)
	}
	return append(restjson.Marshal(message), '\n'), nil
}

// Unmarshal implements [runtime.Marshaler].
func (Marshaler) Unmarshal(data []byte, v any) error {
	field, ok := v.(*[]byte)
	if !ok {
		return fmt.Errorf("a body cannot fill a %T", v)
	}
	*field = data
	return nil
}

// NewEncoder implements [runtime.Marshaler].
func (m Marshaler) NewEncoder(w io.Writer) runtime.Encoder {
	return runtime.EncoderFunc(func(v any) error {
		data, err := m.Marshal(v)
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	})
}

// NewDecoder implements [runtime.Marshaler].
func (m Marshaler) NewDecoder(r io.Reader) runtime.Decoder {
	return runtime.DecoderFunc(func(v any) error {
		data, err := io.ReadAll(r)
		if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return fmt.Errorf("the body is larger than %d MiB", tooLarge.Limit>>20)
		} else if err != nil {
			return err
		}
		return m.Unmarshal(data, v)
	})
}

// Error answers with the status and body that YuniKorn gives for err.
func Error(ctx context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, _ *http.Request, err error) {
	s := status.Convert(err)
	code := runtime.HTTPStatusFromCode(s.Code())
	method, _ := runtime.RPCMethod(ctx)
	switch s.Code() {
	case codes.FailedPrecondition:
		code = http.StatusInternalServerError
	case codes.NotFound:
		if method == allotv1.QueryService_GetNodeUtilization_FullMethodName {
			code = http.StatusInternalServerError
		}
	case codes.Unauthenticated, codes.PermissionDenied:
		// It is the gateway's credential that the core refused, not the caller's.
		code = http.StatusBadGateway
	case codes.Unavailable:
		w.Header().Set("Retry-After", "1")
	}
	Fail(w, code, s.Message())
}

// Fail answers with an error body.
func Fail(w http.ResponseWriter, code int, message string) {
	w.Header().Set("Content-Type", JSON)
	w.WriteHeader(code)
	_, _ = w.Write(errorBody(code, message))
}

func errorBody(code int, message string) []byte {
	b := strconv.AppendInt([]byte(`{"status_code":`), int64(code), 10)
	b = restjson.AppendString(append(b, `,"message":`...), message)
	b = restjson.AppendString(append(b, `,"description":`...), message)
	return append(b, "}\n"...)
}
