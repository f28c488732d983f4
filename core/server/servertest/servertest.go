// Package servertest runs a core inside a test, on loopback.
package servertest

import (
	"context"
	"errors"
	"sync"
	"testing"

	"google.golang.org/grpc"

	"github.com/allot-scheduler/allot/api/transport"
	"github.com/allot-scheduler/allot/core/server"
)

// Core is a running server.
type Core struct {
	*server.Server
	// Addr is where it serves gRPC.
	Addr string
	// Stop ends it before the test does, and waits for that.
	Stop func()
}

// Service adds a service, such as the query service, before the core begins to serve.
type Service func(*server.Server, grpc.ServiceRegistrar)

// Start runs a core until the test ends.
func Start(tb testing.TB, options server.Options, services ...Service) *Core {
	tb.Helper()
	return StartContext(tb.Context(), tb, options, services...)
}

// StartContext is [Start] for a context that carries logs.
func StartContext(ctx context.Context, tb testing.TB, options server.Options, services ...Service) *Core {
	tb.Helper()
	ctx, cancel := context.WithCancel(ctx)
	tb.Cleanup(cancel)
	core, err := server.Start(ctx, options)
	if err != nil {
		tb.Fatal(err)
	}
	listener, err := transport.GRPCOptions{}.Listen(ctx, "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	core.Register(listener)
	for _, add := range services {
		add(core, listener)
	}
	served := make(chan error)
	go func() { served <- listener.Serve(ctx) }()
	stop := sync.OnceFunc(func() {
		cancel()
		if err := errors.Join(<-served, core.Wait()); err != nil {
			tb.Errorf("the core failed: %v", err)
		}
	})
	tb.Cleanup(stop)
	return &Core{Server: core, Addr: listener.Addr(), Stop: stop}
}
