package controlplane

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/child"
)

// noLimit is a client rate that no local API server reaches.
const noLimit = 100_000

// SchedulerOptions adjust kube-scheduler.
type SchedulerOptions struct {
	// QPS limits its requests a second, and their burst. 0 lifts the limit.
	QPS int
	// Configuration is YAML with further top-level fields of a KubeSchedulerConfiguration.
	Configuration string
}

// StartScheduler starts kube-scheduler, and returns once it has filled its caches.
func (cp *ControlPlane) StartScheduler(ctx context.Context, options SchedulerOptions) (*child.Process, error) {
	const file = "scheduler.yaml"
	if err := cp.write(file, fmt.Appendf(nil, `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaderElect: false}
clientConnection: {kubeconfig: %q, qps: %[2]d, burst: %[2]d}
%s`, cp.Kubeconfig, cmp.Or(options.QPS, noLimit), options.Configuration)); err != nil {
		return nil, err
	}
	return cp.startComponent(ctx, "kube-scheduler", "/readyz", "--config="+file)
}

// StartControllerManager starts kube-controller-manager with the named controllers, such
// as "job" or "persistentvolume-binder".
func (cp *ControlPlane) StartControllerManager(ctx context.Context, controllers ...string) (*child.Process, error) {
	return cp.startComponent(ctx, "kube-controller-manager", "/healthz",
		"--kubeconfig="+cp.Kubeconfig, "--leader-elect=false", "--controllers="+strings.Join(controllers, ","),
		fmt.Sprint("--kube-api-qps=", noLimit), fmt.Sprint("--kube-api-burst=", noLimit),
		"--flex-volume-plugin-dir="+filepath.Join(cp.dir, "flex-volumes")) // It creates this directory.
}

func (cp *ControlPlane) startComponent(ctx context.Context, name, probe string, args ...string) (*child.Process, error) {
	address, err := child.FreeAddress()
	if err != nil {
		return nil, err
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	config := rest.AnonymousClientConfig(cp.Config)
	config.Host = "https://" + address
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	process, err := cp.runProgram(ctx, name, append(args,
		"--bind-address="+host, "--secure-port="+port, "--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key")...)
	if err != nil {
		return nil, err
	}
	return process, await(ctx, process, func(ctx context.Context) error {
		return client.Discovery().RESTClient().Get().AbsPath(probe).MaxRetries(0).Do(ctx).Error()
	})
}

//go:embed stages.yaml
var kwokStages []byte

// StartKWOK plays the kubelet of every node. A bound pod becomes ready at once, a Job's
// pod then succeeds, and a deleted pod goes.
func (cp *ControlPlane) StartKWOK(ctx context.Context) (*child.Process, error) {
	const file = "kwok-stages.yaml"
	if err := cp.write(file, kwokStages); err != nil {
		return nil, err
	}
	process, err := cp.runProgram(ctx, "kwok", "--kubeconfig="+cp.Kubeconfig, "--config="+file, "--manage-all-nodes")
	if err != nil {
		return nil, err
	}
	return process, await(ctx, process, func(context.Context) error {
		// KWOK has no probe short of a server that also offers exec and logs.
		if !strings.Contains(process.Log(), "Watch all nodes") {
			return errors.New("it does not watch nodes yet")
		}
		return nil
	})
}
