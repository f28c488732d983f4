// Allot-perf measures and compares Kubernetes schedulers.
package main

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot-scheduler/allot/internal/cli"
	"github.com/allot-scheduler/allot/perf/config"
	"github.com/allot-scheduler/allot/perf/local"
)

const defaultConfig = "conf.yaml"

func main() {
	root := rootCommand()
	root.SetArgs(withOurFlags(os.Args[1:]))
	os.Exit(cli.Run(root))
}

// withOurFlags respells the flags of perf-tools, so that a script written for it works.
func withOurFlags(args []string) []string {
	spellings := map[string]string{"-config": "--config", "-scenarios": "--scenarios", "-logLevel": "--log-level", "--logLevel": "--log-level"}
	ours := make([]string, len(args))
	for i, arg := range args {
		flag, _, _ := strings.Cut(arg, "=")
		ours[i] = cmp.Or(spellings[flag], flag) + arg[len(flag):]
	}
	return ours
}

type options struct {
	config, kubeconfig, output string
	scenarios, schedulers      []string
	local                      bool
	cluster                    local.Options
}

func rootCommand() *cobra.Command {
	var o options
	root := cli.Root("allot-perf [SCENARIO...]", "Measure and compare Kubernetes schedulers")
	root.Long = `allot-perf gives the same pods to each scheduler in turn, through the Kubernetes API, and
writes charts, JSON and an HTML report. It works in a namespace of its own, which it deletes.

Scenarios (all, unless you or the configuration name some):
  throughput      pods scheduled over time
  node-fairness   how evenly the nodes fill
  e2e             the time of each stage of a pod's start
  queue-fairness  each queue's use beside its fair share`
	root.Example = `  allot-perf --local
  allot-perf throughput --schedulers allot,yunikorn,default-scheduler
  allot-perf --config conf.yaml`
	root.Args = cobra.ArbitraryArgs
	root.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := o.load(cmd, args)
		if err != nil {
			return err
		}
		return o.run(cmd.Context(), c, cmd.OutOrStdout(), cmd.ErrOrStderr())
	}
	flags := root.Flags()
	flags.StringVar(&o.config, "config", defaultConfig, "the `file` of cases, in the format of YuniKorn's perf-tools; the default may be absent")
	flags.StringSliceVar(&o.scenarios, "scenarios", nil, "the `scenarios` to run, with commas between, in place of arguments")
	flags.StringSliceVar(&o.schedulers, "schedulers", nil, "the scheduler `names` to compare (default: those of the file, or allot,default-scheduler)")
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "the cluster's kubeconfig `file` (default: that of the configuration, $KUBECONFIG or ~/.kube/config)")
	flags.StringVar(&o.output, "output", "", "the `directory` for the results (default: a new one, named for the time)")
	flags.BoolVar(&o.local, "local", false, "start a cluster on this machine, with simulated nodes, Allot and kube-scheduler")
	flags.IntVar(&o.cluster.Nodes, "nodes", 500, "with --local, the number of nodes")
	flags.IntVar(&o.cluster.QPS, "qps", 10_000, "with --local, the requests a second that each scheduler may make")
	root.MarkFlagsMutuallyExclusive("local", "kubeconfig")
	return root
}

func (o *options) load(cmd *cobra.Command, args []string) (*config.Config, error) {
	flags := cmd.Flags()
	if !o.local && (flags.Changed("nodes") || flags.Changed("qps")) {
		return nil, errors.New("--nodes and --qps need --local")
	}
	if o.cluster.Nodes < 1 || o.cluster.Nodes > 100_000 || o.cluster.QPS < 1 {
		return nil, errors.New("--nodes must be from 1 to 100000, and --qps at least 1")
	}
	choice := config.Choice{Schedulers: o.schedulers, Local: o.local}
	for _, name := range append(args, o.scenarios...) {
		scenario, err := config.ParseScenario(name)
		if err != nil {
			return nil, err
		}
		choice.Scenarios = append(choice.Scenarios, scenario)
	}
	text, err := os.ReadFile(o.config)
	if errors.Is(err, fs.ErrNotExist) && !flags.Changed("config") {
		return config.Parse(nil, choice)
	}
	if err != nil {
		return nil, err
	}
	c, err := config.Parse(text, choice)
	if err != nil {
		return nil, errors.New(o.config + ": " + strings.ReplaceAll(err.Error(), "\n", "\n"+o.config+": "))
	}
	cmd.PrintErrln("Using", o.config)
	return c, nil
}
