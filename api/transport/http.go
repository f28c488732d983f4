package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/pflag"
)

// HTTPOptions say who may call an HTTP server.
type HTTPOptions struct {
	// Insecure lets anyone read, on any address.
	Insecure bool
}

// AddFlags binds the options to flags. The address is the caller's flag.
func (o *HTTPOptions) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.Insecure, "insecure-http", false, "serve HTTP beyond loopback without a token")
}

// HTTPServer is an open HTTP listener.
type HTTPServer struct {
	listener net.Listener
}

// Listen opens address.
func (o HTTPOptions) Listen(ctx context.Context, address string) (*HTTPServer, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("serving HTTP: %w", err)
	}
	return &HTTPServer{listener: listener}, nil
}

// Addr returns the address that the server listens on.
func (s *HTTPServer) Addr() string { return s.listener.Addr().String() }

// URL returns the address with its scheme.
func (s *HTTPServer) URL() string { return "http://" + s.Addr() }

// Serve serves until ctx ends, which also cancels the contexts of requests.
func (s *HTTPServer) Serve(ctx context.Context, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		BaseContext:       func(net.Listener) context.Context { return ctx },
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
	<-failed
	return err
}
