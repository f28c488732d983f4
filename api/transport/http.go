package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"github.com/allot-scheduler/allot/internal/logging"
)

// HTTPOptions say who may call an HTTP server.
type HTTPOptions struct {
	CertFile, KeyFile string
	TokenFiles        []string
	// Insecure lets anyone on any address read all but profiles and dumps.
	Insecure bool
}

// AddFlags binds the options to flags. The address is the caller's flag.
func (o *HTTPOptions) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.CertFile, "http-tls-cert-file", "", "PEM certificate `file` that makes HTTP into HTTPS")
	flags.StringVar(&o.KeyFile, "http-tls-key-file", "", "PEM key `file` for HTTPS")
	flags.StringArrayVar(&o.TokenFiles, "http-token-file", nil, "`file` of tokens, one of which HTTP clients must show; repeatable")
	flags.BoolVar(&o.Insecure, "insecure-http", false, "serve all but profiles and dumps without a token, even beyond loopback")
}

// HTTPServer is an open HTTP listener.
type HTTPServer struct {
	listener net.Listener
	scheme   string
	guard    guard
}

// Listen opens address. The server logs to the logs that ctx carries.
func (o HTTPOptions) Listen(ctx context.Context, address string) (*HTTPServer, error) {
	log := logging.Sampled(logging.From(ctx).Named("transport"))
	s := &HTTPServer{scheme: "http", guard: guard{openReads: o.Insecure, readers: newLimiter(), log: log}}
	for _, file := range o.TokenFiles {
		if _, err := tokenFile(file).read(); err != nil {
			return nil, err
		}
		s.guard.tokens = append(s.guard.tokens, tokenFile(file))
	}
	rotating, err := tlsFiles{cert: o.CertFile, key: o.KeyFile}.rotating(log)
	if err != nil {
		return nil, err
	}
	s.listener, err = listen(ctx, address, func(loopback bool) error {
		if !loopback && !o.Insecure && len(o.TokenFiles) == 0 {
			return errors.New("beyond loopback it needs --http-token-file, or else --insecure-http")
		}
		s.guard.trustsLoopback = loopback && len(o.TokenFiles) == 0
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("serving HTTP on %s: %w", address, err)
	}
	if o.CertFile != "" {
		s.scheme, s.listener = "https", tls.NewListener(s.listener, rotating.server("h2", "http/1.1"))
	}
	return s, nil
}

// Addr returns the address that the server listens on.
func (s *HTTPServer) Addr() string { return s.listener.Addr().String() }

// URL returns the address with its scheme.
func (s *HTTPServer) URL() string { return s.scheme + "://" + s.Addr() }

// Serve serves until ctx ends, which also cancels the contexts of requests. The
// handler sees only the requests that the options allow.
func (s *HTTPServer) Serve(ctx context.Context, handler http.Handler) error {
	server := &http.Server{
		Handler:           s.guard.around(http.MaxBytesHandler(handler, MaxRequestBytes)),
		ReadHeaderTimeout: handshakeLimit,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    maxHeaderBytes,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          zap.NewStdLog(s.guard.log),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	err := server.Shutdown(grace)
	if errors.Is(err, context.DeadlineExceeded) {
		err = server.Close()
	}
	if served := <-failed; !errors.Is(served, http.ErrServerClosed) {
		return served
	}
	return err
}
