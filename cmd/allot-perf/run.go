package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/go-logr/zapr"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/allot-scheduler/allot/internal/logging"
	"github.com/allot-scheduler/allot/internal/version"
	"github.com/allot-scheduler/allot/perf/bench"
	"github.com/allot-scheduler/allot/perf/config"
	"github.com/allot-scheduler/allot/perf/local"
	"github.com/allot-scheduler/allot/perf/report"
	"github.com/allot-scheduler/allot/perf/scenario"
)

// target is the cluster under test.
type target struct {
	client kubernetes.Interface
	host   scenario.Host
	about  report.Cluster
	close  func()
}

func (o *options) run(ctx context.Context, c *config.Config, out, progress io.Writer) error {
	ctx, stop := outlastTheTerminal(ctx)
	defer stop()
	ctx = klog.NewContext(ctx, zapr.NewLogger(logging.From(ctx).Named("kubernetes")))
	suite := scenario.NewSuite(c.Scenarios)
	r := &report.Report{Started: time.Now(), Version: version.String()}
	dir := cmp.Or(o.output, filepath.Join(c.Common.OutputRootPath, r.Started.Format("allot-perf-20060102-150405")))
	if err := os.MkdirAll(dir, 0o755); err != nil { // Now, and not after an hour's work.
		return err
	}

	err := o.measure(ctx, c.Common, suite, r, progress)
	if len(r.Cases) == 0 {
		if o.output == "" {
			_ = os.Remove(dir) // It removes only an empty directory.
		}
		return err
	}
	if failed := errors.Join(r.Print(out), r.Write(dir)); failed != nil {
		return errors.Join(err, failed)
	}
	fmt.Fprintf(out, "\nReport: %s\n", filepath.Join(dir, "report.html"))
	if n := r.Failures(); err == nil && n > 0 {
		return fmt.Errorf("%d of the runs failed", n)
	}
	return err
}

// outlastTheTerminal lets a run clean up when its terminal closes, or when Ctrl-C also ends the
// program that its output is piped to. Either would otherwise kill it, and leave its pods running.
func outlastTheTerminal(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Ignore(syscall.SIGPIPE)
	if signal.Ignored(syscall.SIGHUP) { // Under nohup.
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}

func (o *options) measure(ctx context.Context, common config.Common, suite scenario.Suite, r *report.Report, progress io.Writer) (err error) {
	var t *target
	if o.local {
		fmt.Fprintln(progress, "Starting a local cluster")
		// No container has to stop, and each deletion is then one write.
		common.PodSpec.TerminationGracePeriodSeconds = cmp.Or(common.PodSpec.TerminationGracePeriodSeconds, new(int64))
		t, err = startLocal(ctx, o.cluster)
	} else {
		t, err = connect(cmp.Or(o.kubeconfig, common.KubeconfigFile))
	}
	if err != nil {
		return err
	}
	defer t.close()

	b, err := bench.Open(ctx, t.client, common, progress)
	if err != nil {
		return err
	}
	defer func() {
		if ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		if !o.local {
			fmt.Fprintln(progress, "Deleting the namespace", b.Namespace())
			err = errors.Join(err, b.Close(ctx))
		}
	}()
	server, err := t.client.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	nodes, err := b.Nodes(ctx)
	if err != nil {
		return err
	}
	r.Cluster = t.about
	r.Cluster.Version, r.Cluster.Nodes = server.GitVersion, len(nodes)
	fmt.Fprintln(progress, r.Cluster)
	if !o.local {
		fmt.Fprintln(progress, "Working in the namespace", b.Namespace())
	}
	r.Cases, err = suite.Run(ctx, b, t.host)
	return err
}

func startLocal(ctx context.Context, options local.Options) (*target, error) {
	cluster, err := local.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	// Not the method value, which would stop the control plane of now, and not one that has replaced it.
	return &target{cluster.Client, cluster, report.Cluster{Server: "local", Cores: runtime.NumCPU(), QPS: options.QPS}, func() { cluster.Stop() }}, nil
}

func connect(kubeconfig string) (*target, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster to connect to: give --kubeconfig, or --local to start one")
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	config.ContentType, config.QPS = apiruntime.ContentTypeProtobuf, -1
	config.WarningHandler = rest.NewWarningWriter(os.Stderr, rest.WarningWriterOptions{Deduplicate: true})
	client, err := kubernetes.NewForConfig(config)
	return &target{client: client, about: report.Cluster{Server: config.Host}, close: func() {}}, err
}
