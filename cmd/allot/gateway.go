package main

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/transport"
	"github.com/allot-scheduler/allot/gateway"
	"github.com/allot-scheduler/allot/gateway/router"
	"github.com/allot-scheduler/allot/internal/logging"
)

func gatewayCommand() *cobra.Command {
	var (
		options gatewayOptions
		dial    transport.DialOptions
		cores   []string
	)
	cmd := &cobra.Command{
		Use:   "gateway",
		Short: "Serve the REST API, the metrics and the web UI of one or more cores",
		Long: `Serve the REST API, the metrics and the web UI of one or more cores.

With several cores, each partition is read from the core that has its shim's latest
session, and the routes that name no partition merge them all.`,
		Example: "  allot gateway --core 127.0.0.1:9090 --http 127.0.0.1:9080",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(cores) == 0 || options.address == "" {
				return errors.New("--core and --http must each have an address")
			}
			client, hangUp, err := dialCores(dial, cores)
			if err != nil {
				return err
			}
			defer hangUp()
			server, err := options.listen(cmd.Context(), client)
			if err != nil {
				return err
			}
			return server.serve(cmd.Context())
		},
	}
	cmd.Flags().StringSliceVar(&cores, "core", []string{"127.0.0.1:9090"}, "`addresses` of the cores, separated by commas")
	options.addFlags(cmd.Flags())
	dial.AddFlags(cmd.Flags())
	return cmd
}

// dialCores returns one client of all the cores, and a function that closes its connections.
func dialCores(dial transport.DialOptions, addresses []string) (allotv1.QueryServiceClient, func(), error) {
	if len(addresses) == 0 {
		return nil, nil, errors.New("--core must have an address")
	}
	var (
		routed []router.Core
		conns  []*grpc.ClientConn
	)
	hangUp := func() {
		for _, conn := range conns {
			conn.Close()
		}
	}
	for i := range addresses {
		addresses[i] = strings.TrimSpace(addresses[i])
	}
	for _, address := range slices.Compact(slices.Sorted(slices.Values(addresses))) {
		conn, err := dial.Dial(address)
		if err != nil {
			hangUp()
			return nil, nil, err
		}
		routed, conns = append(routed, router.Core{Address: address, Conn: conn}), append(conns, conn)
	}
	return router.New(routed), hangUp, nil
}

// gatewayOptions are the flags of the gateway, whether it runs alone or inside the core.
type gatewayOptions struct {
	address string
	origins []string
	http    transport.HTTPOptions
}

func (o *gatewayOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.address, "http", "127.0.0.1:9080", "`address` of the REST API, the metrics and the web UI")
	flags.StringSliceVar(&o.origins, "cors-origin", nil, "`origins` whose web pages may read the REST API, or * for all")
	o.http.AddFlags(flags)
}

// gatewayServer is a gateway whose address is open.
type gatewayServer struct {
	*transport.HTTPServer
	handler http.Handler
}

func (o *gatewayOptions) listen(ctx context.Context, client allotv1.QueryServiceClient) (*gatewayServer, error) {
	handler, err := gateway.New(gateway.Options{Client: client, Origins: o.origins})
	if err != nil {
		return nil, err
	}
	server, err := o.http.Listen(ctx, o.address)
	if err != nil {
		return nil, err
	}
	return &gatewayServer{server, handler}, nil
}

// serve serves until ctx ends.
func (s *gatewayServer) serve(ctx context.Context) error {
	logging.From(ctx).Named("gateway").Info("Serving HTTP", zap.String("url", s.URL()))
	return s.Serve(ctx, s.handler)
}
