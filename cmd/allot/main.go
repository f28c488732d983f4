// Allot is the scheduler's core and the tools around it.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/allot-scheduler/allot/internal/cli"
)

func main() { os.Exit(cli.Run(rootCommand())) }

func rootCommand() *cobra.Command {
	return cli.Root("allot", "A batch scheduler with hierarchical queues",
		coreCommand(), gatewayCommand(), validateCommand(), mockCommand(), demoCommand(),
		getCommand(), explainCommand(), watchCommand())
}
