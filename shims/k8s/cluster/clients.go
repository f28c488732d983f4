package cluster

import (
	"fmt"
	"net/http"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// redialPeriod is how often a read tries an API server that cannot be reached.
const redialPeriod = 500 * time.Millisecond

// Clients are the ways to the API server. All speak protobuf, and none limits its
// own rate: package pace does that, where it knows which write matters more.
type Clients struct {
	// Writer is for writes and for reads that must fail when the server is away.
	Writer kubernetes.Interface
	// Watcher is for informers. Its requests wait for a server that is away.
	Watcher kubernetes.Interface
}

// NewClients makes the clients.
func NewClients(base *rest.Config, log *zap.Logger) (*Clients, error) {
	config := rest.CopyConfig(base)
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.QPS, config.RateLimiter = -1, nil
	config.DisableCompression = true
	writer, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("making a Kubernetes client: %w", err)
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return patient{next: next, log: log} })
	watcher, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("making a Kubernetes client: %w", err)
	}
	return &Clients{Writer: writer, Watcher: plainLists{watcher}}, nil
}

// plainLists makes informers list and then watch. An API server on an older etcd offers
// streamed lists and fails them, in a way that keeps an informer from ever watching.
type plainLists struct {
	kubernetes.Interface
}

func (plainLists) IsWatchListSemanticsUnSupported() bool { return true }

// patient repeats a read until the server answers. An informer that saw the failures
// would back off, and stay blind for up to a minute after the server had come back.
type patient struct {
	next http.RoundTripper
	log  *zap.Logger
}

func (p patient) RoundTrip(request *http.Request) (*http.Response, error) {
	for failures := 0; ; failures++ {
		response, err := p.next.RoundTrip(request)
		if err == nil || request.Method != http.MethodGet || request.Context().Err() != nil {
			return response, err
		}
		if failures%120 == 0 {
			p.log.Warn("Cannot reach the API server; trying again", zap.String("path", request.URL.Path), zap.Error(err))
		}
		select {
		case <-time.After(redialPeriod):
		case <-request.Context().Done():
			return nil, err
		}
	}
}
