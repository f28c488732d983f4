package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/console"
	"github.com/allot-scheduler/allot/internal/present"
)

// explainedKinds are the words that may stand before a name. A gang is explained through its application.
var explainedKinds = map[string]present.Kind{
	"pod": present.KindPod, "app": present.KindApplication, "application": present.KindApplication, "gang": present.KindApplication,
}

func explainCommand() *cobra.Command {
	var namespace string
	cmd := &cobra.Command{
		Use:   "explain [pod|app|gang] NAME",
		Short: "Say why a pod, an application or a gang waits, and what would unblock it",
		Long: `Say why a pod, an application or a gang waits, and what would unblock it.

NAME is an application's ID, which also names its gang, or a pod: NAMESPACE/NAME, its
name alone if no other pod has it, or its UID. If an application and a pod share a name,
the application is meant unless "pod" comes first.`,
		Example: "  allot explain spark-7f3a\n  allot explain pod -n research train-worker-3",
	}
	o := newClientOptions(cmd)
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", "`namespace` of the pod")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request, err := explainRequest(args, namespace)
		if err != nil {
			return err
		}
		return o.run(cmd, func(ctx context.Context, c *console.Console) error { return c.Explain(ctx, request) })
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) == 1 && explainedKinds[args[0]] != "" {
			return o.completeNames(explainedKinds[args[0]])(cmd, args, typed)
		}
		return onlyFirst(o.completeNames(present.KindApplication, present.KindPod))(cmd, args, typed)
	}
	return cmd
}

func explainRequest(args []string, namespace string) (*allotv1.ExplainRequest, error) {
	if len(args) == 0 || len(args) > 2 || args[len(args)-1] == "" {
		return nil, errors.New("name one pod or application to explain; `allot get apps --waiting` lists what waits")
	}
	name, kind := args[len(args)-1], present.Kind("")
	if len(args) == 2 {
		if kind = explainedKinds[args[0]]; kind == "" {
			return nil, fmt.Errorf("cannot explain a %q; use pod, app or gang, or give the name alone", args[0])
		}
	}
	switch {
	case kind == present.KindApplication:
		return &allotv1.ExplainRequest{Application: name}, nil
	case namespace != "":
		return &allotv1.ExplainRequest{Pod: namespace + "/" + name}, nil
	case kind == present.KindPod:
		return &allotv1.ExplainRequest{Pod: name}, nil
	default:
		return &allotv1.ExplainRequest{Name: name}, nil
	}
}
