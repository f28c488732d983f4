package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot-scheduler/allot/core/config"
)

func validateCommand() *cobra.Command {
	var yunikorn bool
	cmd := &cobra.Command{
		Use:   "validate FILE...",
		Short: "Check a queue configuration",
		Long: `Check a queue configuration with the validator that the core uses.

FILE is a queues.yaml, or a ConfigMap or Helm values file that holds one; - is standard input.
The exit status is 1 if there is an error. Warnings leave it at 0.`,
		Example: `  allot validate queues.yaml
  kubectl get configmap yunikorn-configs -o yaml | allot validate --yunikorn -`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			v := validation{out: cmd.OutOrStdout(), yunikorn: yunikorn}
			for _, path := range paths {
				v.file(path, cmd.InOrStdin())
			}
			if v.errors > 0 {
				return errors.New("found " + countOf(v.errors, "error"))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&yunikorn, "yunikorn", false, "also list the lines that act differently under YuniKorn, or that it would refuse")
	return cmd
}

// validation prints findings as compilers do, so that editors can jump to them.
type validation struct {
	out      io.Writer
	yunikorn bool
	errors   int
}

func (v *validation) file(path string, stdin io.Reader) {
	content, err := readQueuesFile(path, stdin)
	if path == "-" {
		path = "stdin"
	}
	if err != nil {
		v.fail(path, config.Problem{Cause: err.Error()})
		return
	}
	texts, problems := findQueues(content)
	v.fail(path, problems...)
	for _, text := range texts {
		report := config.Check(text.content)
		// A failed export leaves an empty file, which must not pass without a word.
		if strings.TrimSpace(config.UTF8(text.content)) == "" {
			report.Warnings = append(report.Warnings, config.Problem{
				Cause: "the configuration is empty, which stands for the built-in one: everybody may submit, with no quotas",
			})
		}
		v.report(path+text.label, report)
	}
}

func readQueuesFile(path string, stdin io.Reader) ([]byte, error) {
	if path == "-" {
		return readPastLimit(stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readPastLimit(file)
}

// readPastLimit reads just enough for the validator to see that the text is too large.
func readPastLimit(r io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(r, config.MaxFileSize+1))
}

func (v *validation) report(name string, report config.Report) {
	v.fail(name, report.Errors...)
	v.print(name, "warning", report.Warnings)
	if v.yunikorn {
		v.print(name, "differs from YuniKorn", report.Differences)
		v.print(name, "YuniKorn would refuse", report.Refusals)
	}
	if report.Config == nil {
		return
	}
	queues := 0
	for _, partition := range report.Config.Partitions {
		queues += countQueues(partition.Root)
	}
	summary := fmt.Sprintf("%s: valid: %s, %s, %s", name,
		countOf(len(report.Config.Partitions), "partition"), countOf(queues, "queue"), countOf(len(report.Warnings), "warning"))
	if v.yunikorn {
		summary += fmt.Sprintf("; under YuniKorn, %s and %s",
			countOf(len(report.Differences), "difference"), countOf(len(report.Refusals), "refusal"))
	}
	fmt.Fprintln(v.out, summary)
}

func (v *validation) fail(name string, problems ...config.Problem) {
	v.errors += len(problems)
	v.print(name, "error", problems)
}

func (v *validation) print(name, kind string, problems []config.Problem) {
	for _, problem := range problems {
		where := name
		if problem.Line > 0 {
			where = fmt.Sprintf("%s:%d", name, problem.Line)
		}
		fmt.Fprintf(v.out, "%s: %s: %s\n", where, kind, config.Problem{Queue: problem.Queue, Cause: problem.Cause})
	}
}

func countQueues(queue *config.Queue) int {
	count := 1
	for _, child := range queue.Children {
		count += countQueues(child)
	}
	return count
}

func countOf(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
