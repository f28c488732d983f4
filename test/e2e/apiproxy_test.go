package e2e

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// meddler handles a request on its way to the API server, which is next.
type meddler func(w http.ResponseWriter, r *http.Request, next http.Handler)

// apiProxy stands between a shim and the API server, and lets a test meddle with requests.
type apiProxy struct {
	// flag makes a shim go through the proxy.
	flag string
	mood atomic.Pointer[mood]
}

// mood is a meddler, and a context that ends when it is replaced.
type mood struct {
	meddle meddler
	lasts  context.Context
	end    context.CancelFunc
}

type moodKey struct{}

func (s *site) proxyAPI(meddle meddler) *apiProxy {
	s.t.Helper()
	upstream, err := rest.TransportFor(rest.AnonymousClientConfig(s.Config))
	check(s.t, err)
	next := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: s.Address})
	next.Transport, next.FlushInterval, next.ErrorLog = upstream, -1, log.New(io.Discard, "", 0)

	p := &apiProxy{}
	p.set(meddle)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		now := p.mood.Load()
		now.meddle(w, r.WithContext(context.WithValue(r.Context(), moodKey{}, now)), next)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, next.ErrorLog
	server.StartTLS()
	s.t.Cleanup(server.Close)

	config, err := clientcmd.LoadFromFile(s.Kubeconfig)
	check(s.t, err)
	for _, cluster := range config.Clusters {
		cluster.Server = server.URL
		cluster.CertificateAuthorityData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	}
	file := filepath.Join(s.t.TempDir(), "kubeconfig")
	check(s.t, clientcmd.WriteToFile(*config, file))
	p.flag = "--kubeconfig=" + file
	return p
}

// set replaces the meddler. Nil lets everything through.
func (p *apiProxy) set(meddle meddler) {
	if meddle == nil {
		meddle = func(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) }
	}
	next := &mood{meddle: meddle}
	next.lasts, next.end = context.WithCancel(context.Background())
	if before := p.mood.Swap(next); before != nil {
		before.end()
	}
}

// only meddles with the requests that match.
func only(match func(*http.Request) bool, meddle meddler) meddler {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if match(r) {
			meddle(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

func isBind(r *http.Request) bool { return path.Base(r.URL.Path) == "binding" }

func bindsOf(pod string) func(*http.Request) bool {
	return func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/pods/"+pod+"/binding") }
}

// answer replies with a status in the API server's place.
func answer(status int) meddler {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		if status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		http.Error(w, "the test says no", status)
	}
}

// loseReply lets a request take effect, and breaks the stream before the answer.
func loseReply(_ http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// hang sits on a request until the meddler is replaced, and then breaks its stream.
func hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	select {
	case <-r.Context().Done():
	case <-r.Context().Value(moodKey{}).(*mood).lasts.Done():
	}
	panic(http.ErrAbortHandler)
}

// after lets through the first count requests, and meddles with the rest.
func after(count int, meddle meddler) meddler {
	var seen atomic.Int64
	return only(func(*http.Request) bool { return seen.Add(1) > int64(count) }, meddle)
}

// valve holds back the body of a reply, such as a watch's, while it is locked.
type valve struct {
	sync.RWMutex
}

func (v *valve) meddle(w http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(valveWriter{ResponseWriter: w, valve: v}, r)
}

type valveWriter struct {
	http.ResponseWriter
	valve *valve
}

func (w valveWriter) Write(data []byte) (int, error) {
	w.valve.RLock()
	defer w.valve.RUnlock()
	return w.ResponseWriter.Write(data)
}

func (w valveWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
