package k8s

import (
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Handler serves /healthz, /readyz and /metrics.
func (s *Shim) Handler() http.Handler {
	mux := http.NewServeMux()
	// The shim outlasts the absence of the API server and of the core, so a restart would not help.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		switch awaited := s.awaited.Load(); {
		case awaited != nil:
			http.Error(w, "waiting for "+*awaited, http.StatusServiceUnavailable)
		case !s.leads.Load():
			_, _ = fmt.Fprintln(w, "standing by")
		case !s.candidate.Load().Ready():
			http.Error(w, "waiting for a session with the core", http.StatusServiceUnavailable)
		default:
			_, _ = fmt.Fprintln(w, "scheduling")
		}
	})
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.metrics.Registry, promhttp.HandlerOpts{}))
	return mux
}
