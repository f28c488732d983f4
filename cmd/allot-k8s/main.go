// Allot-k8s connects Allot to Kubernetes.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/allot-scheduler/allot/internal/cli"
)

func main() { os.Exit(cli.Run(rootCommand())) }

func rootCommand() *cobra.Command {
	return cli.Root("allot-k8s", "Allot's shim and admission webhook for Kubernetes",
		shimCommand(),
		admissionCommand(),
	)
}
