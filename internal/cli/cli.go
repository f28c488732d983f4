// Package cli is what Allot's programs have in common: the version flag, the log
// flags, a context that ends on a signal, and the way that errors are printed.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/allot-scheduler/allot/internal/logging"
	"github.com/allot-scheduler/allot/internal/version"
)

// Root returns the top command of a program. Its subcommands find their logs with
// logging.From(cmd.Context()), and so must not set a PersistentPreRun of their own.
func Root(name, short string, commands ...*cobra.Command) *cobra.Command {
	var options logging.Options
	root := &cobra.Command{
		Use:           name,
		Short:         short,
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			logs, err := logging.New(options, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			cmd.SetContext(logging.Into(cmd.Context(), logs))
			return nil
		},
	}
	options.AddFlags(root.PersistentFlags())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	root.AddCommand(commands...)
	return root
}

// Run runs a program and returns its exit status. An interrupt or termination
// signal cancels the command's context. A further interrupt kills the process, but a
// further termination signal does not, because supervisors often send that twice.
func Run(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, func() { signal.Reset(os.Interrupt) })
	if err := root.ExecuteContext(ctx); err != nil {
		root.PrintErrf("%s: %v\n", root.Name(), err)
		return 1
	}
	return 0
}
