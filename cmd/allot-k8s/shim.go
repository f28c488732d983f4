package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/allot-scheduler/allot/api/transport"
	"github.com/allot-scheduler/allot/internal/logging"
	"github.com/allot-scheduler/allot/shims/k8s"
	"github.com/allot-scheduler/allot/shims/k8s/cluster"
)

type shimOptions struct {
	kube        kubeOptions
	shim        k8s.Options
	http        transport.HTTPOptions
	httpAddress string
}

func shimCommand() *cobra.Command {
	var o shimOptions
	command := &cobra.Command{
		Use:   "shim",
		Short: "Schedule a Kubernetes cluster's pods through a core",
		Long: `The shim tells a core about a cluster's nodes and pods, and binds and evicts pods as the
core decides. It takes the pods whose schedulerName is --scheduler-name, and reads its queues
and settings from the ConfigMaps NAME-defaults and NAME-configs in --namespace.`,
		Example: `  allot core &
  allot-k8s shim --kubeconfig ~/.kube/config`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	flags := command.Flags()
	o.kube.addFlags(flags)
	flags.StringSliceVar(&o.shim.Cores, "core", []string{"127.0.0.1:9090"}, "the `addresses` of the core's replicas, with commas between")
	o.shim.Transport.AddFlags(flags)
	flags.StringVar(&o.shim.Partition, "partition", cluster.DefaultPartition, "the partition to serve")
	flags.StringVar(&o.shim.PartitionLabel, "partition-label", "",
		"the `label` whose value is a node's or a pod's partition (default: the setting service.partitionNodeLabelKey)")
	flags.BoolVar(&o.shim.LeaderElect, "leader-elect", true, "schedule only while holding the partition's Lease, so that replicas can stand by")
	flags.DurationVar(&o.shim.LeaseDuration, "lease-duration", 15*time.Second, "how long the standbys wait for a leader that has gone silent")
	flags.BoolVar(&o.shim.DryRun, "dry-run", false, "write nothing to the cluster, and log whom the core would evict; give it a core of its own")
	flags.StringVar(&o.httpAddress, "http", "127.0.0.1:9081", "the `address` for /healthz, /readyz and /metrics; empty turns them off")
	o.http.AddFlags(flags)
	return command
}

func (o *shimOptions) run(ctx context.Context) (err error) {
	o.shim.Logs = logging.From(ctx)
	o.shim.Namespace, o.shim.Scheduler = o.kube.namespace, o.kube.schedulerName
	if o.shim.Kubernetes, err = o.kube.restConfig(o.shim.Logs); err != nil {
		return err
	}
	shim, err := k8s.New(o.shim)
	if err != nil {
		return err
	}
	all, ctx := errgroup.WithContext(ctx)
	if o.httpAddress != "" {
		server, err := o.http.Listen(ctx, o.httpAddress)
		if err != nil {
			return err
		}
		o.shim.Logs.Named("shim").Info("Serving probes and metrics at " + server.URL())
		all.Go(func() error { return server.Serve(ctx, shim.Handler()) })
	}
	all.Go(func() error { return shim.Run(ctx) })
	return all.Wait()
}
