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

func getCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get",
		Short: "List partitions, queues, applications, nodes, users or groups",
		Example: `  allot get queues
  allot get apps --waiting --queue root.batch
  allot get nodes node-17 -o yaml`,
		RunE: func(_ *cobra.Command, args []string) error {
			const kinds = "partitions, queues, apps, nodes, users or groups"
			if len(args) == 0 {
				return errors.New("say what to get: " + kinds)
			}
			return fmt.Errorf("cannot get %q; use %s. `allot get apps ID` lists an application's pods", args[0], kinds)
		},
	}
	o := newClientOptions(cmd)
	cmd.PersistentFlags().BoolVar(&o.console.NoHeaders, "no-headers", false, "leave out the headers of tables")
	cmd.AddCommand(getPartitions(o), getQueues(o), getApplications(o), getNodes(o),
		getAccounts(o, present.KindUser, "List what each user runs, or one user's use and limits by queue", (*console.Console).Users, (*console.Console).User),
		getAccounts(o, present.KindGroup, "List what is charged to each group, or one group's use and limits by queue", (*console.Console).Groups, (*console.Console).Group))
	return cmd
}

// atMostOneName is the arguments of a command that takes one name or none.
func atMostOneName(cmd *cobra.Command, args []string) error {
	if len(args) > 1 {
		return fmt.Errorf("give at most one name, not %d (see %s --help)", len(args), cmd.CommandPath())
	}
	return nil
}

// listOrShow makes cmd show the object of the kind that its argument names, or else list them.
func (o *clientOptions) listOrShow(cmd *cobra.Command, kind present.Kind,
	list func(*console.Console, context.Context) error, show func(*console.Console, context.Context, string) error,
) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = atMostOneName, onlyFirst(o.completeNames(kind))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return o.run(cmd, func(ctx context.Context, c *console.Console) error {
			if len(args) == 0 {
				return list(c, ctx)
			}
			return show(c, ctx, args[0])
		})
	}
	return cmd
}

func addListFlags(cmd *cobra.Command, searched string, search *string, limit *uint32) {
	cmd.Flags().StringVarP(search, "search", "s", "", "only those whose "+searched+" contains this `text`, in any case")
	cmd.Flags().Uint32Var(limit, "limit", 0, "list at most this `number`; 0 lists all")
}

func getPartitions(o *clientOptions) *cobra.Command {
	cmd := &cobra.Command{
		Use: "partitions [NAME]", Aliases: []string{"partition"}, Args: atMostOneName,
		Short:             "List the partitions, with the state of their shims",
		ValidArgsFunction: onlyFirst(o.completePartitions()),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			if err := o.place.Set("partition", args[0]); err != nil {
				return err
			}
		}
		return o.run(cmd, func(ctx context.Context, c *console.Console) error { return c.Partitions(ctx) })
	}
	return cmd
}

func getQueues(o *clientOptions) *cobra.Command {
	var (
		request  allotv1.ListQueuesRequest
		resource string
	)
	cmd := &cobra.Command{
		Use: "queues [PATH]", Aliases: []string{"queue", "q"},
		Short: "Draw the tree of queues, or the part from one queue down",
		Long: `Draw the tree of queues, or the part from one queue down.

Each bar shows the resource that is nearest the queue's max; -o wide shows all. A queue
without a max is measured against the whole partition.

  █ used   ▒ held for waiting pods   ┊ the end of a guarantee that is not used up`,
	}
	addListFlags(cmd, "path", &request.Search, &request.Limit)
	cmd.Flags().Uint32Var(&request.Depth, "depth", 0, "show this `number` of levels below the top; 0 shows all")
	cmd.Flags().BoolVar(&request.Waiting, "waiting", false, "only queues in which a pod waits")
	cmd.Flags().StringVarP(&resource, "resource", "r", "", "show the resource of this `name` for every queue")
	show := func(c *console.Console, ctx context.Context, path string) error {
		request.Queue = path
		return c.Queues(ctx, &request, resource)
	}
	return o.listOrShow(cmd, present.KindQueue, func(c *console.Console, ctx context.Context) error { return show(c, ctx, "") }, show)
}

func getApplications(o *clientOptions) *cobra.Command {
	var (
		request allotv1.ListApplicationsRequest
		state   string
	)
	cmd := &cobra.Command{
		Use: "apps [ID]", Aliases: []string{"app", "applications", "application"},
		Short: "List applications and what they wait for, or one application's pods",
	}
	addListFlags(cmd, "ID, queue or user", &request.Search, &request.Limit)
	cmd.Flags().StringVarP(&request.Queue, "queue", "q", "", "only those in the queue of this `path`, or below it")
	cmd.Flags().StringVarP(&request.User, "user", "u", "", "only those of the user of this `name`")
	cmd.Flags().StringVar(&state, "state", "", "only those in this `state`: "+present.OneOf(present.ApplicationStates)+" (default active)")
	cmd.Flags().BoolVar(&request.Waiting, "waiting", false, "only those with a pod that waits")
	cmd.Flags().StringVar(&request.Order, "sort", "id", "`order` of the list: id or newest")
	completeFlag(cmd, "queue", o.completeNames(present.KindQueue))
	completeFlag(cmd, "user", o.completeNames(present.KindUser))
	offer(cmd, "state", present.ApplicationStates)
	offer(cmd, "sort", []string{"id", "newest"})
	return o.listOrShow(cmd, present.KindApplication,
		func(c *console.Console, ctx context.Context) error { return c.Applications(ctx, &request, state) }, (*console.Console).Application)
}

func getNodes(o *clientOptions) *cobra.Command {
	var request allotv1.ListNodesRequest
	cmd := &cobra.Command{
		Use: "nodes [NAME]", Aliases: []string{"node", "no"},
		Short: "List nodes and their use, or one node's pods",
		Long: `List nodes and their use, or one node's pods.

  █ used   ▓ used by other schedulers' pods   ▒ held for waiting pods`,
	}
	addListFlags(cmd, "name", &request.Search, &request.Limit)
	cmd.Flags().StringVar(&request.State, "state", "", "only those in this `state`: "+present.OneOf(present.NodeStates))
	cmd.Flags().StringSliceVarP(&request.Labels, "selector", "l", nil, "only those that match all these `labels`, each as KEY=VALUE, KEY!=VALUE, KEY or !KEY")
	offer(cmd, "state", present.NodeStates)
	return o.listOrShow(cmd, present.KindNode,
		func(c *console.Console, ctx context.Context) error { return c.Nodes(ctx, &request) }, (*console.Console).Node)
}

func getAccounts(o *clientOptions, kind present.Kind, short string,
	list func(*console.Console, context.Context, string, uint32) error, show func(*console.Console, context.Context, string) error,
) *cobra.Command {
	var (
		search string
		limit  uint32
	)
	cmd := &cobra.Command{Use: string(kind) + "s [NAME]", Aliases: []string{string(kind)}, Short: short}
	addListFlags(cmd, "name", &search, &limit)
	return o.listOrShow(cmd, kind, func(c *console.Console, ctx context.Context) error { return list(c, ctx, search, limit) }, show)
}
