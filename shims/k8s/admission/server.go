// Package admission is the webhook that hands pods to the scheduler, records who submitted them,
// and refuses what the scheduler could not use.
//
// It has two halves. The reviewers answer the API server's calls: one for pods and the workloads
// that hold a pod template (pod.go, identity.go), and one for the scheduler's ConfigMaps
// (configmap.go). The registrar keeps the API server calling them: it renews the certificates
// (certificates.go) and writes the webhook configurations (registration.go), which say what is
// sent here and what happens to it while no replica answers.
//
// Replicas are equal and need no leader. None of them talks to the core or the shim.
package admission

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"sync/atomic"

	"github.com/go-logr/zapr"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/kubernetes"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/allot-scheduler/allot/internal/logging"
)

const (
	podsPath       = "/mutate"
	configMapsPath = "/validate-conf"
)

// A Validator checks the text of the queues as the core would. Empty text means the built-in
// queues. Its error has a line for each problem.
type Validator func(queues string) (warnings []string, err error)

// Options describe one installation.
type Options struct {
	// SchedulerName is written into pods, and names the ConfigMaps.
	SchedulerName string
	// Namespace holds the scheduler, its ConfigMaps, and the webhook's Service and Secret.
	Namespace string
	// Name is that of the Service, the Secret and the two webhook configurations.
	Name string
	// Listen is the address to serve on. The Service must have the same port.
	Listen string
	// URL, if set, is where the API server calls, in the place of the Service.
	URL string
	// ShimUser is the account of the shim, whose writes are not reviewed.
	ShimUser string
	Validate Validator
}

// Server is one replica of the webhook.
type Server struct {
	cluster   *cluster
	registrar *registrar
	https     webhook.Server
	serving   atomic.Bool
}

// New returns a server that does nothing until Run. It uses watcher for its informers, and client for all else.
func New(client, watcher kubernetes.Interface, options Options, logs *logging.Logs) (*Server, error) {
	host, port, err := splitAddress(options.Listen)
	if err != nil {
		return nil, err
	}
	target := endpoint{namespace: options.Namespace, service: options.Name, port: int32(port)}
	if options.URL != "" {
		if target.url, err = url.Parse(options.URL); err != nil || target.url.Scheme != "https" || target.url.Hostname() == "" {
			return nil, fmt.Errorf("the URL %q does not have the form https://host:port", options.URL)
		}
	}
	log := logs.Named("admission")
	s := &Server{cluster: newCluster(client, watcher, options, logs)}
	s.registrar = &registrar{client: client, options: options, target: target, cluster: s.cluster, log: log}
	s.https = webhook.NewServer(webhook.Options{Host: host, Port: port, TLSOpts: []func(*tls.Config){
		func(config *tls.Config) {
			config.MinVersion = tls.VersionTLS12
			config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
				return s.registrar.certificate.Load(), nil
			}
		},
	}})
	ctrllog.SetLogger(zapr.NewLogger(log.Named("server")))
	s.https.Register(podsPath, &webhook.Admission{Handler: &podReviewer{options: options, cluster: s.cluster, log: logging.Sampled(log)}})
	s.https.Register(configMapsPath, &webhook.Admission{Handler: &configMapReviewer{options: options, client: client, turn: semaphore.NewWeighted(1)}})
	return s, nil
}

func splitAddress(address string) (host string, port int, err error) {
	host, text, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, fmt.Errorf("cannot listen on %q: %w", address, err)
	}
	number, err := strconv.ParseUint(text, 10, 16)
	if err != nil || number == 0 {
		return "", 0, fmt.Errorf("cannot listen on %q: the port must be a number from 1 to 65535", address)
	}
	return host, int(number), nil
}

// Run serves until ctx ends. It waits for an API server that is not there yet.
//
// The webhook configurations outlive it on purpose: they are what keeps pods from getting past
// a webhook that is down.
func (s *Server) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.cluster.run(ctx) })
	group.Go(func() error {
		if !s.cluster.wait(ctx) || !s.registrar.retry(ctx, s.registrar.loadCertificates) {
			return nil
		}
		group.Go(func() error { return s.https.Start(ctx) })
		// A replica that cannot listen must not point the API server at itself.
		if s.registrar.retry(ctx, func(context.Context) error { return s.https.StartedChecker()(nil) }) {
			s.registrar.run(ctx, func() { s.serving.Store(true) })
		}
		return nil
	})
	return group.Wait()
}

// Ready returns why the replica should not be called yet. Once ready it stays so, even without
// an API server, since it can answer from what it knows.
func (s *Server) Ready() error {
	if !s.serving.Load() {
		return errors.New("the webhook is not registered yet")
	}
	return nil
}
