package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/transport"
	"github.com/allot-scheduler/allot/core/metrics"
	"github.com/allot-scheduler/allot/core/query"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/internal/heapfloor"
	"github.com/allot-scheduler/allot/internal/logging"
	"github.com/allot-scheduler/allot/internal/version"
)

func coreCommand() *cobra.Command {
	var options coreOptions
	cmd := &cobra.Command{
		Use:   "core",
		Short: "Run the scheduler's core",
		Long: `Run the scheduler's core.

Shims and tools connect to --listen. The REST API, the metrics and the web UI are
on --http, unless that is "". The queues come from each shim, unless there is a
--config file; that is watched, and a bad version never replaces a good one.`,
		Example: "  allot core\n  allot core --config queues.yaml --http \"\"",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			core, err := options.start(cmd.Context())
			if err != nil {
				return err
			}
			return core.serve(cmd.Context())
		},
	}
	options.addFlags(cmd.Flags())
	return cmd
}

// coreOptions are the flags of the core, whether it runs alone or in the demo.
type coreOptions struct {
	address string
	grpc    transport.GRPCOptions
	server  server.Options
	gateway gatewayOptions
}

func (o *coreOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.address, "listen", "127.0.0.1:9090", "`address` of gRPC, for shims and tools")
	flags.StringVar(&o.server.ConfigFile, "config", "", "queues.yaml `file` to watch, in place of the shims' queues")
	flags.StringVar(&o.server.SettingsFile, "settings", "", "YAML `file` to watch, of log.*, event.* and health.* settings that overrule the shims'")
	flags.StringVar(&o.server.LDAPDirectory, "ldap-directory", "/run/secrets/ldap", "`directory` with a file for each setting of the ldap group resolver")
	o.grpc.AddFlags(flags)
	o.gateway.addFlags(flags)
}

// coreServer is a core whose addresses are open.
type coreServer struct {
	grpc *transport.GRPCServer
	// http is nil if the gateway is off.
	http *gatewayServer
	// parts each run until their context ends.
	parts []func(context.Context) error
}

// start opens the files and the addresses, so that all that a user can get wrong fails here.
func (o *coreOptions) start(ctx context.Context) (_ *coreServer, err error) {
	if o.address == "" {
		return nil, errors.New("--listen must have an address")
	}
	ctx, stop := context.WithCancel(ctx)
	defer func() {
		if err != nil {
			stop()
		}
	}()
	heapfloor.Keep()
	observer := metrics.New()
	o.server.Observer = observer
	core, err := server.Start(ctx, o.server)
	if err != nil {
		return nil, err
	}
	c := &coreServer{}
	if c.grpc, err = o.grpc.Listen(ctx, o.address); err != nil {
		return nil, err
	}
	core.Register(c.grpc)
	queries := query.New(core, observer)
	queries.Register(c.grpc)
	c.parts = append(c.parts, c.grpc.Serve, queries.Run, func(ctx context.Context) error {
		context.AfterFunc(ctx, stop)
		return core.Wait()
	})
	if o.gateway.address == "" {
		return c, nil
	}
	local, err := c.grpc.Local()
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = local.Close() })
	if c.http, err = o.gateway.listen(ctx, allotv1.NewQueryServiceClient(local)); err != nil {
		return nil, err
	}
	c.parts = append(c.parts, c.http.serve)
	return c, nil
}

// serve serves until ctx ends or a part fails.
func (c *coreServer) serve(ctx context.Context) error {
	logging.From(ctx).Named("core").Info("Serving gRPC", zap.String("address", c.grpc.Addr()), zap.String("version", version.String()))
	group, ctx := errgroup.WithContext(ctx)
	for _, part := range c.parts {
		group.Go(func() error { return part(ctx) })
	}
	return group.Wait()
}
