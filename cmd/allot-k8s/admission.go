package main

import (
	"cmp"
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/allot-scheduler/allot/api/transport"
	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/internal/logging"
	"github.com/allot-scheduler/allot/shims/k8s/admission"
	"github.com/allot-scheduler/allot/shims/k8s/cluster"
)

type admissionOptions struct {
	kube        kubeOptions
	webhook     admission.Options
	httpAddress string
	http        transport.HTTPOptions
}

func admissionCommand() *cobra.Command {
	var o admissionOptions
	cmd := &cobra.Command{
		Use:   "admission",
		Short: "Run the admission webhook",
		Long: `Run the admission webhook. It hands pods to the scheduler, records who submitted them,
and refuses forged identities, Hard gangs that could never start, and bad configuration.

It makes its own certificates and registers itself. The registration outlives the process:
while no replica runs, pods are refused in the namespaces that it manages. To remove it,
delete the mutating and the validating webhook configuration named by --name.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	o.kube.addFlags(flags)
	flags.StringVar(&o.webhook.Listen, "listen", "127.0.0.1:9089", "the `address` that the API server calls; the Service must have the same port")
	flags.StringVar(&o.webhook.Name, "name", "", "the name of the Service, the Secret and the webhook configurations (default SCHEDULER-admission)")
	flags.StringVar(&o.webhook.URL, "url", "", "have the API server call this https `URL`, not the Service")
	flags.StringVar(&o.webhook.ShimUser, "shim-user", "", "the shim's account, whose writes pass unreviewed (default system:serviceaccount:NAMESPACE:SCHEDULER-shim)")
	flags.StringVar(&o.httpAddress, "http", "127.0.0.1:9082", "the `address` for /healthz, /readyz and /metrics")
	o.http.AddFlags(flags)
	return cmd
}

func (o *admissionOptions) run(ctx context.Context) error {
	logs := logging.From(ctx)
	restConfig, err := o.kube.restConfig(logs)
	if err != nil {
		return err
	}
	clients, err := cluster.NewClients(restConfig, logs.Named("admission"))
	if err != nil {
		return err
	}
	options := o.webhook
	options.SchedulerName, options.Namespace, options.Validate = o.kube.schedulerName, o.kube.namespace, validateQueues
	options.Name = cmp.Or(options.Name, options.SchedulerName+"-admission")
	options.ShimUser = cmp.Or(options.ShimUser, "system:serviceaccount:"+options.Namespace+":"+options.SchedulerName+"-shim")
	webhook, err := admission.New(clients.Writer, clients.Watcher, options, logs)
	if err != nil {
		return err
	}
	probes, err := o.http.Listen(ctx, o.httpAddress)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return webhook.Run(ctx) })
	group.Go(func() error { return probes.Serve(ctx, admissionProbes(webhook)) })
	return group.Wait()
}

func admissionProbes(webhook *admission.Server) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := webhook.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics.Registry, promhttp.HandlerOpts{}))
	return mux
}

// validateQueues is the core's own validator, so that edits are checked while the core is down.
func validateQueues(queues string) (warnings []string, err error) {
	report := config.Check([]byte(queues))
	if len(report.Errors) > 0 {
		return nil, report.Errors
	}
	for _, warning := range report.Warnings {
		warnings = append(warnings, warning.String())
	}
	return warnings, nil
}
