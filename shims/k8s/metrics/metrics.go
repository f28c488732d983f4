// Package metrics holds the Kubernetes shim's Prometheus metrics.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics is every metric of one shim.
type Metrics struct {
	Registry *prometheus.Registry

	BindDuration prometheus.Histogram
	Binds        Binds
	Writes       Writes

	EventsDropped, Evictions, Rejections, Sessions prometheus.Counter
	SessionReady, Leader, ConfigurationFallback    prometheus.Gauge
}

// Binds counts attempts to bind a pod by their result.
type Binds struct {
	Bound, Refused, Retried, Gone prometheus.Counter
}

// Writes counts requests that change something by what they change.
type Writes struct {
	Binding, Condition, Event, Eviction, Placeholder, Node, Failure, Configuration prometheus.Counter
}

// New returns the metrics in a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(prometheus.WrapRegistererWithPrefix("allot_shim_", registry))
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	gauge := func(name, help string) prometheus.Gauge {
		return factory.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	labelled := func(name, label, help string) func(...string) prometheus.Counter {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label}).WithLabelValues
	}
	bind := labelled("binds_total", "result", "Attempts to bind a pod, by result.")
	write := labelled("api_writes_total", "kind", "Write requests sent to the API server, by kind.")
	return &Metrics{
		Registry: registry,
		BindDuration: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "bind_duration_seconds",
			Help:    "Time that the API server takes to answer a bind.",
			Buckets: prometheus.ExponentialBuckets(0.001, 2, 15),
		}),
		Binds: Binds{Bound: bind("bound"), Refused: bind("refused"), Retried: bind("retried"), Gone: bind("gone")},
		Writes: Writes{
			Binding: write("binding"), Condition: write("condition"), Event: write("event"), Eviction: write("eviction"),
			Placeholder: write("placeholder"), Node: write("node"), Failure: write("failure"), Configuration: write("configuration"),
		},
		EventsDropped:         counter("events_dropped_total", "Kubernetes events that were never written."),
		Evictions:             counter("evictions_total", "Pods deleted for a preemption, or that would have been in a dry run."),
		Rejections:            counter("rejections_total", "Updates that the core rejected."),
		Sessions:              counter("sessions_total", "Sessions opened with a core."),
		SessionReady:          gauge("session_ready", "1 while a core has taken in this shim's snapshot."),
		Leader:                gauge("leader", "1 while this replica leads."),
		ConfigurationFallback: gauge("configuration_fallback", "1 while the ConfigMaps are unusable."),
	}
}
