// Package ui is the web UI: pages that the gateway renders from the query service's answers.
//
// A page is a function that loads its data and a template of the same name. Its address is
// /ui/PARTITION/PAGE, with every filter and name in the query string, so any view can be
// shared. Links are relative to /ui/PARTITION/. That keeps the partition out of the
// templates, and lets a proxy serve the UI under a prefix.
//
// The pages work without JavaScript. static/live.js only fetches the same address again and
// patches what differs. No page has an inline script or style, so the
// Content-Security-Policy forbids both; that is why bars and charts are SVG.
//
// A page asks the core only for the rows that it shows, however large the cluster is.
// The words and the arithmetic come from package present.
package ui

import (
	"bytes"
	"net/http"

	"go.uber.org/zap"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/logging"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'self'; form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// New returns the handler of all the UI's paths.
func New(client allotv1.QueryServiceClient) http.Handler {
	mux := http.NewServeMux()
	route := func(p page, paths ...string) {
		for _, path := range paths {
			mux.Handle("GET "+path, p.handler(client))
		}
	}
	route(newPage("overview", "Overview", loadOverview), "/{$}", "/ui/{$}", "/ui/{partition}/{$}")
	route(newPage("problem", "", loadMissing), "/")
	for _, p := range []page{
		newPage("queues", "Queues", loadQueues),
		newPage("queue", "Queues", loadQueue),
		newPage("applications", "Applications", loadApplications),
		newPage("application", "Applications", loadApplication),
		newPage("explain", "Applications", loadExplanation),
		newPage("nodes", "Nodes", loadNodes),
		newPage("node", "Nodes", loadNode),
		newPage("users", "Users", loadAccounts),
		newPage("user", "Users", loadAccount),
		newPage("events", "Events", loadEvents),
		newPage("configuration", "Configuration", loadConfiguration),
		newPage("health", "Health", loadHealth),
	} {
		route(p, "/ui/{partition}/"+p.name)
	}
	mux.HandleFunc("GET /static/{file}", serveStatic)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		mux.ServeHTTP(w, r)
	})
}

// page is one kind of view.
type page struct {
	name string
	// section is the entry of the menu that it belongs to.
	section string
	render  func(*visit, *bytes.Buffer) error
}

// view is what a page's template is given.
type view[T any] struct {
	*visit
	Data T
}

func newPage[T any](name, section string, load func(*visit) (T, error)) page {
	layout := parse(name)
	return page{name, section, func(v *visit, out *bytes.Buffer) error {
		data, err := load(v)
		if err != nil {
			return err
		}
		return layout().Execute(out, view[T]{v, data})
	}}
}

var problemLayout = parse("problem")

func (p page) handler(client allotv1.QueryServiceClient) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v, done := newVisit(client, r, p)
		defer done()
		var out bytes.Buffer
		code, err := http.StatusOK, v.findPartition()
		// Health alone spans the partitions. For users, the core would answer from another one, as YuniKorn does.
		if err == nil && v.Session == nil && p.name != "health" {
			err = errNotSynced
		}
		if err == nil {
			err = p.render(v, &out)
		}
		if err != nil {
			problem := v.problem(err)
			code, v.Title = problem.Code, problem.Title
			out.Reset()
			if err := problemLayout().Execute(&out, view[*Problem]{v, problem}); err != nil {
				logging.From(r.Context()).Named("gateway").Error("a page cannot be rendered", zap.Error(err))
			}
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(code)
		// A browser that has gone needs no answer.
		_, _ = out.WriteTo(w)
	}
}
