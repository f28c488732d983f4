package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/allot-scheduler/allot/api/session"
	"github.com/allot-scheduler/allot/internal/heapfloor"
	"github.com/allot-scheduler/allot/internal/logging"
	"github.com/allot-scheduler/allot/internal/version"
	"github.com/allot-scheduler/allot/shims/mock"
	"github.com/allot-scheduler/allot/shims/mock/workload"
)

type mockOptions struct {
	session    session.Options
	trace      workload.Trace
	scale      workload.Scale
	timeScale  float64
	stay, json bool
	builtins   []string
}

func mockCommand() *cobra.Command {
	o := mockOptions{scale: workload.Scale{Nodes: 1, Asks: 1}}
	var list strings.Builder
	for _, b := range workload.Builtins {
		fmt.Fprintf(&list, "\n  %-13s %s", b.Name, b.About)
		o.builtins = append(o.builtins, b.Name)
	}
	cmd := &cobra.Command{
		Use:   "mock WORKLOAD",
		Short: "Play a simulated cluster against a core",
		Long: `Play a simulated cluster against a core, and sum up what happened.

WORKLOAD is a YAML file, the pod list of a trace (with --nodes), or one of:
` + list.String(),
		Example: "  allot mock tenants\n  allot mock --stay examples/workloads/teams.yaml\n  allot mock --nodes nodes.csv --at-once pods.csv",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one workload: a YAML file, a trace's pod list, or one of " + strings.Join(o.builtins, ", "))
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions(o.builtins, cobra.ShellCompDirectiveDefault),
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := o.load(args[0], cmd.Flags())
			if err != nil {
				return err
			}
			return o.play(cmd, w)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.session.Cores, "core", []string{"127.0.0.1:9090"}, "`address` of the core, or of each replica")
	flags.StringVar(&o.session.Partition, "partition", "", "`name` of the partition, in place of the workload's")
	flags.BoolVar(&o.json, "json", false, "print the summary as JSON")
	flags.BoolVar(&o.stay, "stay", false, "keep the cluster in the core after the summary, until interrupted")
	flags.Float64Var(&o.timeScale, "time-scale", 0, "run this many times as fast as the clock (default: the workload's, or a minute for a whole trace)")
	flags.Var(&o.scale, "scale", "multiply a built-in workload's nodes and asks by N, or its nodes by N and its asks by M")
	flags.StringVar(&o.trace.NodesFile, "nodes", "", "CSV `file` with the nodes of a trace")
	flags.BoolVar(&o.trace.AtOnce, "at-once", false, "ignore a trace's times: submit every pod at the start, and end none")
	flags.StringVar(&o.trace.NodeSort, "node-sort", "binpacking", "node sort `policy` for a trace: binpacking or fair")
	o.session.Transport.AddFlags(flags)
	return cmd
}

func (o *mockOptions) load(name string, flags *pflag.FlagSet) (w *workload.Workload, err error) {
	builtin, isTrace := slices.Index(o.builtins, name), o.trace.NodesFile != ""
	usableScale := o.timeScale > 0 && !math.IsInf(o.timeScale, 0)
	switch {
	case flags.Changed("time-scale") && !usableScale:
		return nil, errors.New("--time-scale must be a number above 0")
	case flags.Changed("scale") && (builtin < 0 || isTrace):
		return nil, errors.New("--scale is for the built-in workloads")
	case !isTrace && (o.trace.AtOnce || flags.Changed("node-sort") || strings.EqualFold(filepath.Ext(name), ".csv")):
		return nil, errors.New("a trace needs its nodes too: allot mock --nodes NODES.csv PODS.csv")
	case o.trace.NodeSort != "binpacking" && o.trace.NodeSort != "fair":
		return nil, fmt.Errorf("--node-sort is binpacking or fair, not %q", o.trace.NodeSort)
	case isTrace:
		o.trace.PodsFile = name
		w, err = o.trace.Load()
	case builtin >= 0:
		w = workload.Builtins[builtin].Build(o.scale)
	default:
		if w, err = workload.Load(name); errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s is neither a file nor one of %s", name, strings.Join(o.builtins, ", "))
		}
	}
	if err == nil && usableScale {
		w.TimeScale = o.timeScale
	}
	return w, err
}

func (o *mockOptions) play(cmd *cobra.Command, w *workload.Workload) error {
	heapfloor.Keep()
	ctx, stopProgress := context.WithCancel(cmd.Context())
	var progress sync.WaitGroup
	defer progress.Wait()
	defer stopProgress()
	var printErr error
	simulation := mock.New(w, mock.Options{Session: asMock(ctx, o.session), Stay: o.stay, Finished: func(summary mock.Summary) {
		stopProgress()
		progress.Wait()
		if o.json {
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			printErr = encoder.Encode(summary)
		} else {
			printErr = summary.Print(cmd.OutOrStdout())
		}
	}})
	progress.Go(func() { simulation.ShowProgress(ctx, cmd.ErrOrStderr()) })
	err := simulation.Run(cmd.Context())
	return errors.Join(err, printErr)
}

// asMock adds to options what identifies the mock shim to a core.
func asMock(ctx context.Context, options session.Options) session.Options {
	options.ShimID, options.ClusterID = fmt.Sprintf("mock-%d", os.Getpid()), "mock"
	options.BuildInformation = map[string]string{"buildVersion": version.String()}
	options.Log = logging.From(ctx).Named("mock")
	return options
}
