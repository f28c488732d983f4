package console

import (
	"context"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/present"
)

// mostNames is more than a shell can usefully offer.
const mostNames = 500

// PartitionNames lists the partitions that the core knows.
func (c *Console) PartitionNames() []string {
	return names(c.sessions, (*allotv1.SessionInfo).GetPartition)
}

// Names lists, for completion, some objects of a kind whose names contain text. The pods are
// those of the applications that wait. Whatever goes wrong, it just finds fewer.
func (c *Console) Names(ctx context.Context, kind present.Kind, text string) []string {
	noPods := new(uint32(0))
	switch kind {
	case present.KindQueue:
		found, _ := c.Client.ListQueues(ctx, &allotv1.ListQueuesRequest{Partition: c.partition, Search: text, Limit: mostNames})
		return names(found.GetQueues(), (*allotv1.QueueInfo).GetPath)
	case present.KindApplication:
		found, _ := present.Collect(c.Client.ListApplications(ctx, &allotv1.ListApplicationsRequest{Partition: c.partition, Search: text, Limit: mostNames, MaxPods: noPods}))
		return names(found.GetApplications(), (*allotv1.ApplicationInfo).GetId)
	case present.KindNode:
		found, _ := present.Collect(c.Client.ListNodes(ctx, &allotv1.ListNodesRequest{Partition: c.partition, Search: text, Limit: mostNames, MaxPods: noPods}))
		return names(found.GetNodes(), (*allotv1.NodeInfo).GetName)
	case present.KindUser:
		found, _ := present.Collect(c.Client.ListUsers(ctx, &allotv1.ListUsersRequest{Partition: c.partition, Search: text, Limit: mostNames}))
		return names(found.GetUsers(), (*allotv1.UserUsage).GetName)
	case present.KindGroup:
		found, _ := present.Collect(c.Client.ListGroups(ctx, &allotv1.ListGroupsRequest{Partition: c.partition, Search: text, Limit: mostNames}))
		return names(found.GetGroups(), (*allotv1.GroupUsage).GetName)
	default:
		return c.waitingPods(ctx)
	}
}

func (c *Console) waitingPods(ctx context.Context) (pods []string) {
	const podsOfEach = 20
	found, _ := present.Collect(c.Client.ListApplications(ctx,
		&allotv1.ListApplicationsRequest{Partition: c.partition, Waiting: true, State: "all", Limit: mostNames, MaxPods: new(uint32(podsOfEach))}))
	for _, app := range found.GetApplications() {
		pods = append(pods, names(app.GetRequests(), func(p *allotv1.RequestInfo) string { return present.PodName(p) })...)
	}
	return pods
}

func names[T any](objects []T, name func(T) string) []string {
	list := make([]string, len(objects))
	for i, object := range objects {
		list[i] = name(object)
	}
	return list
}
