package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/allot-scheduler/allot/api/session"
	"github.com/allot-scheduler/allot/shims/mock"
	"github.com/allot-scheduler/allot/shims/mock/workload"
)

func demoCommand() *cobra.Command {
	var options coreOptions
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Run a core with a simulated cluster, and print its web address",
		Example: "  allot demo\n  allot demo --listen 127.0.0.1:0 --http 127.0.0.1:0   # on any free ports",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return runDemo(cmd, &options) },
	}
	// The demo brings its own queues and its own shim, so of the core's flags it takes only those for addresses and HTTP.
	all := pflag.NewFlagSet("core", pflag.ContinueOnError)
	options.addFlags(all)
	all.VisitAll(func(flag *pflag.Flag) {
		if flag.Name == "listen" || strings.Contains(flag.Name, "http") {
			cmd.Flags().AddFlag(flag)
		}
	})
	return cmd
}

func runDemo(cmd *cobra.Command, options *coreOptions) error {
	cluster, err := workload.Demo()
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(cmd.Context())
	core, err := options.start(ctx)
	if err != nil {
		return err
	}
	group.Go(func() error { return core.serve(ctx) })
	group.Go(func() error {
		return mock.New(cluster, mock.Options{
			Session: asMock(ctx, session.Options{Cores: []string{core.grpc.Addr()}}),
			Started: func() { fmt.Fprint(cmd.OutOrStdout(), demoWelcome(core)) },
		}).Run(ctx)
	})
	return group.Wait()
}

func demoWelcome(core *coreServer) string {
	text := "\nAllot is scheduling a simulated cluster. Press Ctrl-C to stop.\n\n"
	if core.http != nil {
		text += "  Web UI   " + core.http.URL() + "\n  REST     curl " + core.http.URL() + "/ws/v1/partition/default/queues\n"
	}
	return text + "  CLI      allot get queues --core " + core.grpc.Addr() + "\n\n"
}
