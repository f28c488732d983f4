package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/go-logr/zapr"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/allot-scheduler/allot/internal/logging"
	"github.com/allot-scheduler/allot/internal/version"
)

// kubeOptions say which cluster to work on, and which installation in it.
type kubeOptions struct {
	kubeconfig    string
	namespace     string
	schedulerName string
}

func (o *kubeOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "the cluster's kubeconfig `file` (default: $KUBECONFIG, ~/.kube/config, or the pod's service account)")
	flags.StringVar(&o.namespace, "namespace", cmp.Or(os.Getenv("NAMESPACE"), "default"), "the scheduler's own namespace, which holds its ConfigMaps ($NAMESPACE sets the default)")
	flags.StringVar(&o.schedulerName, "scheduler-name", "allot", "the schedulerName of the pods to schedule; the ConfigMaps are `NAME`-defaults and NAME-configs")
}

// restConfig checks the options and loads the kubeconfig. It also sends client-go's messages to logs.
func (o *kubeOptions) restConfig(logs *logging.Logs) (*rest.Config, error) {
	if problems := validation.IsDNS1123Subdomain(o.schedulerName); len(problems) > 0 {
		return nil, fmt.Errorf("--scheduler-name %q: %s", o.schedulerName, problems[0])
	}
	if problems := validation.IsDNS1123Label(o.namespace); len(problems) > 0 {
		return nil, fmt.Errorf("--namespace %q: %s", o.namespace, problems[0])
	}
	klog.SetLogger(zapr.NewLogger(logs.Named("kubernetes")))

	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster to connect to: give --kubeconfig, or run in a pod")
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	config.UserAgent = "allot-k8s/" + version.String()
	return config, nil
}
