package transport_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/api/transport"
)

// serveHTTP serves "data" at every path, and returns the URL on loopback.
func serveHTTP(t *testing.T, options transport.HTTPOptions, address string) string {
	t.Helper()
	server, err := options.Listen(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	inBackground(t, func(ctx context.Context) error {
		return server.Serve(ctx, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Seen-Path", r.URL.Path)
			_, _ = io.WriteString(w, "data"+r.Header.Get("Authorization"))
		}))
	})
	host, _, _ := net.SplitHostPort(server.Addr())
	return strings.NewReplacer("[::]", "127.0.0.1", host, "127.0.0.1").Replace(server.URL())
}

type answer struct {
	status int
	header http.Header
	body   string
}

func request(t *testing.T, trusted *x509.CertPool, url string, change func(*http.Request)) answer {
	t.Helper()
	r := must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
	change(r)
	response, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: trusted}}).RoundTrip(r)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func plain(*http.Request) {}

func withBearer(token string) func(*http.Request) {
	return func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+token) }
}

func TestHTTPBeyondLoopbackNeedsAToken(t *testing.T) {
	_, err := transport.HTTPOptions{}.Listen(t.Context(), ":0")
	wantError(t, err, "--http-token-file")
}

func TestWhoMayReadWhatOverHTTP(t *testing.T) {
	tokens := []string{file(t, readerToken)}
	local := serveHTTP(t, transport.HTTPOptions{}, "127.0.0.1:0")
	guarded := serveHTTP(t, transport.HTTPOptions{TokenFiles: tokens}, "127.0.0.1:0")
	open := serveHTTP(t, transport.HTTPOptions{Insecure: true}, "0.0.0.0:0")
	mixed := serveHTTP(t, transport.HTTPOptions{Insecure: true, TokenFiles: tokens}, "127.0.0.1:0")
	host := func(name string) func(*http.Request) { return func(r *http.Request) { r.Host = name } }
	for _, c := range []struct {
		name, url string
		change    func(*http.Request)
		want      int
	}{
		{"loopback is open", local + "/debug/stack", plain, 200},
		{"by its name too", local + "/", host("localhost:9080"), 200},
		{"but not to a page that renamed it", local + "/", host("page.test:9080"), 403},
		{"no token", guarded + "/ws/v1/partitions", plain, 401},
		{"a wrong token", guarded + "/", withBearer(otherToken), 401},
		{"an empty token", guarded + "/", withBearer(""), 401},
		{"a token", guarded + "/debug/stack", withBearer(readerToken), 200},
		{"a browser's password", guarded + "/", func(r *http.Request) { r.SetBasicAuth("me", readerToken) }, 200},
		{"a wrong password", guarded + "/", func(r *http.Request) { r.SetBasicAuth(readerToken, "") }, 401},
		{"liveness", guarded + "/healthz", plain, 200},
		{"readiness", guarded + "/readyz", plain, 200},
		{"a path through a probe", guarded + "/healthz/../ws/v1/partitions", plain, 401},
		{"open reads", open + "/ws/v1/partitions", host("allot.test"), 200},
		{"but no profile", open + "/debug/pprof/heap", plain, 403},
		{"and no dump", open + "/ws/v1/fullstatedump", plain, 403},
		{"by any path", open + "/x/..//%64ebug/stack", plain, 403},
		{"open reads beside tokens", mixed + "/ws/v1/partitions", plain, 200},
		{"a dump without the token", mixed + "/debug/stack", plain, 401},
		{"a dump with it", mixed + "/debug/stack", withBearer(readerToken), 200},
	} {
		got := request(t, nil, c.url, c.change)
		// The handler would add the token to the body if it saw it.
		if got.status != c.want || (got.body == "data") != (c.want == 200) {
			t.Errorf("%s: got %d %q, want %d", c.name, got.status, got.body, c.want)
		}
		if asks := strings.HasPrefix(got.header.Get("WWW-Authenticate"), "Basic "); asks != (c.want == 401) {
			t.Errorf("%s: asks a browser for the token: %v", c.name, asks)
		}
	}
}

func TestAPreflightNeedsNoTokenAndLearnsNothing(t *testing.T) {
	url := serveHTTP(t, transport.HTTPOptions{TokenFiles: []string{file(t, readerToken)}}, "127.0.0.1:0")
	got := request(t, nil, url+"/debug/stack", func(r *http.Request) {
		r.Method = http.MethodOptions
		r.Header.Set("Access-Control-Request-Method", "GET")
	})
	if got.status != 200 || got.body != "" || got.header.Get("Seen-Path") != "/ws/v1/preflight" {
		t.Errorf("got %+v", got)
	}
}

func TestHTTPS(t *testing.T) {
	ca := newAuthority()
	own, trusted := ca.server(), x509.NewCertPool()
	trusted.AddCert(ca.certificate)
	url := serveHTTP(t, transport.HTTPOptions{CertFile: file(t, own.certPEM), KeyFile: file(t, own.keyPEM)}, "127.0.0.1:0")
	if got := request(t, trusted, url, plain); got.body != "data" || !strings.HasPrefix(url, "https://") {
		t.Errorf("%s: got %+v", url, got)
	}
}
