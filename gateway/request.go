package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"

	"github.com/allot-scheduler/allot/gateway/internal/reply"
	"github.com/allot-scheduler/allot/gateway/openapi"
)

// maxBodyBytes is below what the core takes in one message, and above the largest queues.yaml.
const maxBodyBytes = 15 << 20

// readLikeYuniKorn puts a matched request into the form that the generated handlers expect.
func readLikeYuniKorn(next runtime.HandlerFunc) runtime.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request, path map[string]string) {
		if strings.HasSuffix(r.URL.EscapedPath(), "/") {
			redirectOrNotFound(w, r) // the router took the empty last segment for a name
			return
		}
		form, err := queryParameters(r.URL.RawQuery)
		if err == nil {
			err = decodeNames(r, path)
		}
		if state := path["state"]; err == nil && path["queue"] != "" && state != "" && !strings.EqualFold(state, "active") {
			err = errors.New("the state below a queue must be active; for others, use applications/{state}?queue=")
		}
		if err != nil {
			reply.Fail(w, http.StatusBadRequest, err.Error())
			return
		}
		r = r.WithContext(r.Context())
		r.Form, r.PostForm = form, url.Values{}
		r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
		// grpc-gateway would hand the core the caller's token and deadline, and believe its word on its address.
		r.Header = http.Header{"Accept": r.Header["Accept"]}
		next(w, r, path)
	}
}

// decodeNames fills path from the request's own bytes: the router leaves %2F as it is
// in some paths and not in others. The names that may hold a slash are decoded twice.
func decodeNames(r *http.Request, path map[string]string) error {
	pattern, _ := runtime.HTTPPattern(r.Context())
	given := strings.Split(cmp.Or(r.URL.RawPath, r.URL.EscapedPath()), "/")
	for i, segment := range strings.Split(pattern.String(), "/") {
		key, isName := strings.CutPrefix(strings.TrimSuffix(segment, "=*}"), "{")
		if !isName {
			continue
		}
		name, err := url.PathUnescape(given[i])
		if err == nil && (key == "queue" || key == "user" || key == "group") {
			name, err = url.QueryUnescape(name)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		if name == "" || !utf8.ValidString(name) {
			return fmt.Errorf("%s is empty or not UTF-8", key)
		}
		path[key] = name
	}
	return nil
}

// queryParameters keeps the first value of each parameter, and drops the empty ones.
// A list may be given by commas or by repeating its name.
func queryParameters(query string) (url.Values, error) {
	given, err := url.ParseQuery(query)
	if err != nil {
		return nil, err
	}
	form := url.Values{}
	for key, values := range given {
		switch value := values[0]; {
		case !utf8.ValidString(strings.Join(values, ",")):
			return nil, fmt.Errorf("parameter %q is not UTF-8", key)
		case key == "subtree":
			form.Set(key, "true")
		case key == "partitions" || key == "labels" || key == "collapsed":
			form[key] = strings.FieldsFunc(strings.Join(values, ","), func(c rune) bool { return c == ',' })
		case value != "":
			form.Set(key, value)
		}
	}
	return form, nil
}

// unrouted answers a request that matches no route.
func unrouted(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, r *http.Request, code int) {
	route, _ := match(r.URL)
	if code != http.StatusMethodNotAllowed {
		redirectOrNotFound(w, r)
		return
	}
	w.Header().Set("Allow", allow(route))
	if r.Method != http.MethodOptions {
		http.Error(w, http.StatusText(code), code)
	}
}

// redirectOrNotFound sends a path that is a route but for its case or a final slash to that route.
func redirectOrNotFound(w http.ResponseWriter, r *http.Request) {
	route, path := match(r.URL)
	if route.Method == "" || path == r.URL.EscapedPath() {
		http.NotFound(w, r)
		return
	}
	if r.URL.RawQuery != "" {
		path += "?" + r.URL.RawQuery
	}
	code := http.StatusTemporaryRedirect
	if r.Method == http.MethodGet {
		code = http.StatusMovedPermanently
	}
	http.Redirect(w, r, path, code)
}

// match returns the route that u means, if any, and the path in the route's spelling.
func match(u *url.URL) (openapi.Route, string) {
	given := strings.Split(strings.TrimSuffix(u.EscapedPath(), "/"), "/")
routes:
	for _, route := range openapi.Routes() {
		segments := strings.Split(route.Path, "/")
		if len(segments) != len(given) {
			continue
		}
		for i, segment := range segments {
			if strings.HasPrefix(segment, "{") {
				segments[i] = given[i]
			} else if !strings.EqualFold(segment, given[i]) {
				continue routes
			}
		}
		return route, strings.Join(segments, "/")
	}
	return openapi.Route{}, ""
}

// allow lists the methods of a route, in YuniKorn's order.
func allow(route openapi.Route) string {
	if route.Method == http.MethodPost {
		return "OPTIONS, POST"
	}
	return "GET, OPTIONS"
}
