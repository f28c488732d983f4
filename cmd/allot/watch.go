package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/console"
	"github.com/allot-scheduler/allot/internal/present"
)

func watchCommand() *cobra.Command {
	var (
		request   allotv1.StreamEventsRequest
		eventType string
		limit     uint64
	)
	cmd := &cobra.Command{
		Use:   "watch [NAME]",
		Short: "Follow events as they happen",
		Long: `Follow events as they happen, in every partition unless one is named.

NAME keeps to the events of one application, node, queue (by its whole path), user or
group, or of one pod by its UID. -o json prints one event a line.`,
		Example: "  allot watch\n  allot watch spark-7f3a --tail 100\n  allot watch --type node -o json",
		Args:    atMostOneName,
	}
	o := newClientOptions(cmd)
	cmd.Flags().StringVarP(&eventType, "type", "t", "", "only events of this `type`: "+present.OneOf(present.EventTypes))
	cmd.Flags().Uint64Var(&request.Count, "tail", 10, "begin with this `number` of past events")
	cmd.Flags().Uint64Var(&limit, "limit", 0, "exit after this `number` of events; 0 goes on until interrupted")
	offer(cmd, "type", present.EventTypes)
	cmd.ValidArgsFunction = onlyFirst(o.completeNames(present.KindApplication, present.KindQueue, present.KindNode, present.KindUser))
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if request.Type, err = present.ParseEventType(eventType); err != nil {
			return err
		}
		if len(args) > 0 {
			request.Object = args[0]
		}
		// The timeout is for reaching the core, not for the watch.
		return o.run(cmd, func(_ context.Context, c *console.Console) error { return c.Watch(cmd.Context(), &request, limit) })
	}
	return cmd
}
