package transport

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"go.uber.org/zap"
)

var (
	// probePaths are open to all.
	probePaths = []string{"/healthz", "/readyz"}
	// privatePrefixes start the paths of profiles and dumps, which open reads leave out.
	privatePrefixes = []string{"/debug", "/ws/v1/stack", "/ws/v1/fullstatedump"}
)

// guard decides who may make each HTTP request.
type guard struct {
	tokens []tokenFile
	// trustsLoopback is set for a listener on loopback that has no tokens.
	trustsLoopback bool
	openReads      bool
	readers        *limiter
	log            *zap.Logger
}

func (g guard) around(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if slices.Contains(probePaths, r.URL.EscapedPath()) {
			next.ServeHTTP(w, r)
			return
		}
		if code, why := g.refusal(r); code != 0 {
			if isPreflight(r) {
				// A preflight carries no token. The handler may name the origins that it
				// allows, but whatever else it says is withheld.
				next.ServeHTTP(headersOnly{w}, preflightOf(r))
				return
			}
			refuse(w, code, why)
			return
		}
		if err := g.readers.enter(r.RemoteAddr); err != nil {
			w.Header().Set("Retry-After", "1")
			refuse(w, http.StatusTooManyRequests, err.Error())
			return
		}
		defer g.readers.leave()
		ctx := r.Context()
		if len(g.tokens) > 0 {
			var stop context.CancelFunc
			ctx, stop = whileAdmitted(ctx, func() bool { code, _ := g.refusal(r); return code == 0 })
			defer stop()
		}
		// The token is for this hop. grpc-gateway would pass it on to the core.
		inner := r.Clone(ctx)
		inner.Header.Del("Authorization")
		next.ServeHTTP(w, inner)
	})
}

// refusal returns the status and reason with which a request is refused, or 0.
func (g guard) refusal(r *http.Request) (int, string) {
	switch {
	case g.openReads && !isPrivate(r.URL.Path):
		return 0, ""
	// A web page can point its own name at 127.0.0.1, but cannot choose the Host header.
	case g.trustsLoopback && namesLoopback(r.Host):
		return 0, ""
	case g.trustsLoopback:
		return http.StatusForbidden, "without --http-token-file or --insecure-http, this server answers only to localhost and loopback addresses"
	case len(g.tokens) == 0:
		return http.StatusForbidden, "profiles and dumps need a token, and this server has no --http-token-file"
	case g.showsToken(r):
		return 0, ""
	}
	return http.StatusUnauthorized, "a valid token is needed: send it as `Authorization: Bearer TOKEN`, or as the password with any user name"
}

func (g guard) showsToken(r *http.Request) bool {
	_, token, basic := r.BasicAuth()
	if !basic {
		token = bearer(r.Header.Get("Authorization"))
	}
	return token != "" && slices.ContainsFunc(g.tokens, func(file tokenFile) bool {
		held, err := file.holds(token)
		if err != nil {
			g.log.Error("a token file admits nobody", zap.Error(err))
		}
		return held
	})
}

// isPrivate looks at a path both as sent and as cleaned, since routers differ in which they match.
func isPrivate(sent string) bool {
	return slices.ContainsFunc(privatePrefixes, func(prefix string) bool {
		return strings.HasPrefix(sent, prefix) || strings.HasPrefix(path.Clean("/"+sent), prefix)
	})
}

func isPreflight(r *http.Request) bool {
	return r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != ""
}

// preflightOf returns r without its body and path, so that the answer depends on the origin alone.
func preflightOf(r *http.Request) *http.Request {
	bare := r.WithContext(r.Context())
	bare.URL, bare.Body, bare.ContentLength = &url.URL{Path: "/ws/v1/preflight"}, http.NoBody, 0
	return bare
}

// headersOnly passes on a response's headers, and none of its body.
type headersOnly struct {
	http.ResponseWriter
}

func (headersOnly) Write([]byte) (int, error) { return 0, http.ErrBodyNotAllowed }

// refuse answers with the error body of the REST API.
func refuse(w http.ResponseWriter, code int, why string) {
	if code == http.StatusUnauthorized {
		// Basic makes a browser ask for the token, and then send it with every request.
		w.Header().Add("WWW-Authenticate", `Basic realm="Allot: the password is the token", charset="UTF-8"`)
	}
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.WriteHeader(code)
	// A client that has gone needs no answer.
	_ = json.NewEncoder(w).Encode(struct {
		Code        int    `json:"status_code"`
		Message     string `json:"message"`
		Description string `json:"description"`
	}{code, why, why})
}
