package console

import (
	"context"
	"slices"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/quantity"
	"github.com/allot-scheduler/allot/internal/present"
)

const partitionsAdvice = "`allot get partitions` lists the partitions."

// Partitions lists the partition that was named, or else all, with those that have not synced.
func (c *Console) Partitions(ctx context.Context) error {
	sessions := c.sessions
	if c.Partition != "" {
		sessions = []*allotv1.SessionInfo{present.Session(sessions, c.Partition)}
	}
	if len(sessions) == 0 || sessions[0] == nil {
		return c.readable()
	}
	synced := &allotv1.ListPartitionsResponse{}
	if c.forPrograms() || slices.ContainsFunc(sessions, (*allotv1.SessionInfo).GetSynced) {
		var err error
		if synced, err = c.Client.ListPartitions(ctx, &allotv1.ListPartitionsRequest{Partition: c.Partition}); err != nil {
			return c.failed(err, partitionsAdvice)
		}
	}
	if c.forPrograms() {
		return c.document(synced)
	}
	byName := map[string]*allotv1.PartitionInfo{}
	for _, p := range synced.GetPartitions() {
		byName[p.GetName()] = p
	}
	t := newTable("name", "shim", "nodes", "apps", "pods", "waiting", quantity.VCore, quantity.Memory)
	if c.Format == Wide {
		t.header = append(t.header, "state", "node-order", "shim-id", "epoch", "session-age")
	}
	for _, session := range sessions {
		t.add(c.partitionRow(session, byName[session.GetPartition()])...)
	}
	return c.showList(t, "partition", len(sessions), int64(len(sessions)))
}

// partitionRow takes a nil p for a partition that has not synced, whose counts are unknown and not zero.
func (c *Console) partitionRow(session *allotv1.SessionInfo, p *allotv1.PartitionInfo) []cell {
	counts := []cell{
		number(p.GetTotalNodes()), number(p.GetApplications()["Running"]), number(p.GetTotalContainers()), waiting(p.GetWaitingPods()),
		smallBar(present.PartitionGauge(p, quantity.VCore)), smallBar(present.PartitionGauge(p, quantity.Memory)),
	}
	if p == nil {
		counts = slices.Repeat([]cell{text("")}, len(counts))
	}
	row := append([]cell{text(session.GetPartition()), state(present.SessionState(session))}, counts...)
	if c.Format == Wide {
		row = append(row, text(p.GetState()), text(p.GetNodeSortingPolicy().GetType()),
			text(session.GetShimId()), number(int64(session.GetEpoch())), text(present.Age(session.GetStartTime())))
	}
	return row
}
