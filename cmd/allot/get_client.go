package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/allot-scheduler/allot/api/transport"
	"github.com/allot-scheduler/allot/internal/console"
	"github.com/allot-scheduler/allot/internal/present"
)

// clientOptions are the flags that get, explain and watch share.
type clientOptions struct {
	console console.Options
	cores   []string
	dial    transport.DialOptions
	timeout time.Duration
	// place holds the flags that say where to look, which the environment can set too.
	place *pflag.FlagSet
}

func newClientOptions(cmd *cobra.Command) *clientOptions {
	o := &clientOptions{console: console.Options{Format: console.Table}, place: pflag.NewFlagSet("", pflag.ContinueOnError)}
	o.place.StringSliceVar(&o.cores, "core", []string{"127.0.0.1:9090"}, "`addresses` of the cores, separated by commas (or set ALLOT_CORE)")
	o.place.StringVarP(&o.console.Partition, "partition", "p", "", "`name` of the partition (or set ALLOT_PARTITION)")
	o.dial.AddFlags(o.place)
	flags := cmd.PersistentFlags()
	flags.AddFlagSet(o.place)
	flags.VarP(&o.console.Format, "output", "o", present.OneOf(console.Formats))
	flags.DurationVar(&o.timeout, "timeout", 30*time.Second, "how long to wait for the core; 0 is for ever")
	offer(cmd, "output", console.Formats)
	completeFlag(cmd, "partition", o.completePartitions())
	return o
}

// readEnvironment takes --core-token-file from ALLOT_CORE_TOKEN_FILE, and so on, unless the flag is given.
func (o *clientOptions) readEnvironment() (err error) {
	o.place.VisitAll(func(flag *pflag.Flag) {
		if value := os.Getenv("ALLOT_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))); value != "" && !flag.Changed {
			err = errors.Join(err, o.place.Set(flag.Name, value))
		}
	})
	return err
}

// run opens a console for do, whose context ends at the timeout.
func (o *clientOptions) run(cmd *cobra.Command, do func(context.Context, *console.Console) error) error {
	if err := o.readEnvironment(); err != nil {
		return err
	}
	client, hangUp, err := dialCores(o.dial, o.cores)
	if err != nil {
		return err
	}
	defer hangUp()
	ctx := cmd.Context()
	if o.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.timeout)
		defer cancel()
	}
	options := o.console
	options.Client, options.Address, options.Out, options.Notes = client, strings.Join(o.cores, ","), cmd.OutOrStdout(), cmd.ErrOrStderr()
	if file, ok := options.Out.(*os.File); ok {
		options.Colour = term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	c, err := console.Open(ctx, options)
	if err != nil {
		return err
	}
	return do(ctx, c)
}

// complete offers the names that find returns. It leaves out those that a shell would print raw or split.
func (o *clientOptions) complete(find func(ctx context.Context, c *console.Console, typed string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
		o.timeout = 2 * time.Second
		// A shell has no place for an error, and a core that is away offers no names.
		_ = o.run(cmd, func(ctx context.Context, c *console.Console) error {
			names = find(ctx, c, typed)
			return nil
		})
		return slices.DeleteFunc(names, func(name string) bool {
			return !strings.HasPrefix(name, typed) || strings.ContainsFunc(name, present.Hidden) || strings.ContainsAny(name, shellSyntax)
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

// shellSyntax is what some completion scripts expand, and what all would need to quote.
const shellSyntax = "$`\\\"'!;&|<>(){}[]*?~# "

// completeNames offers the live objects of the given kinds.
func (o *clientOptions) completeNames(kinds ...present.Kind) cobra.CompletionFunc {
	return o.complete(func(ctx context.Context, c *console.Console, typed string) (names []string) {
		for _, kind := range kinds {
			names = append(names, c.Names(ctx, kind, typed)...)
		}
		return names
	})
}

func (o *clientOptions) completePartitions() cobra.CompletionFunc {
	return o.complete(func(_ context.Context, c *console.Console, _ string) []string { return c.PartitionNames() })
}

// onlyFirst completes the first argument, and no other.
func onlyFirst(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return cobra.NoFileCompletions(cmd, args, typed)
		}
		return complete(cmd, args, typed)
	}
}

func offer(cmd *cobra.Command, flag string, choices []string) {
	completeFlag(cmd, flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
}
