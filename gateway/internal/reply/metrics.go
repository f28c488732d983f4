package reply

import (
	"context"
	"net/http"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/merge"
)

// Metrics writes the core's metrics in the format that the scraper asks for.
func Metrics(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, r *http.Request, response proto.Message, _ ...option) {
	gather := func() ([]*dto.MetricFamily, error) { return merge.Families(response.(*allotv1.GetMetricsResponse)) }
	// The gateway compresses every route, so this handler must not.
	promhttp.HandlerFor(prometheus.GathererFunc(gather), promhttp.HandlerOpts{DisableCompression: true}).ServeHTTP(w, r)
}
