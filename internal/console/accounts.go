package console

import (
	"context"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/quantity"
	"github.com/allot-scheduler/allot/internal/present"
)

// Users lists what each user whose name contains search runs, up to limit of them.
func (c *Console) Users(ctx context.Context, search string, limit uint32) error {
	if err := c.readable(); err != nil {
		return err
	}
	stream, err := c.Client.ListUsers(ctx, &allotv1.ListUsersRequest{Partition: c.partition, Search: search, Limit: limit})
	return list(c, stream, err, partitionsAdvice, func(whole *allotv1.ListUsersResponse) error {
		return c.showAccounts("user", present.Accounts(whole.GetUsers()), whole.GetTotal())
	})
}

// Groups is [Console.Users] for groups.
func (c *Console) Groups(ctx context.Context, search string, limit uint32) error {
	if err := c.readable(); err != nil {
		return err
	}
	stream, err := c.Client.ListGroups(ctx, &allotv1.ListGroupsRequest{Partition: c.partition, Search: search, Limit: limit})
	return list(c, stream, err, partitionsAdvice, func(whole *allotv1.ListGroupsResponse) error {
		return c.showAccounts("group", present.Accounts(whole.GetGroups()), whole.GetTotal())
	})
}

func (c *Console) showAccounts(noun string, accounts []present.Account, total int64) error {
	t := newTable(noun, "apps", quantity.VCore, quantity.Memory, "nearest-limit", "of", "in-queue")
	for _, a := range accounts {
		limit := []cell{text(""), text(""), text("")}
		if nearest := a.Nearest(); nearest != nil {
			limit = []cell{smallBar(nearest.Gauge), text(nearest.Gauge.Resource), text(nearest.Queue)}
		}
		t.add(append(shareRow(a.Name, a.Total()), limit...)...)
	}
	return c.showList(t, noun, len(accounts), total)
}

func shareRow(name string, s present.Share) []cell {
	return []cell{text(name), number(s.Applications), amount(s.Used, quantity.VCore), amount(s.Used, quantity.Memory)}
}

// User shows what one user runs, queue by queue.
func (c *Console) User(ctx context.Context, name string) error {
	if err := c.readable(); err != nil {
		return err
	}
	response, err := c.Client.GetUser(ctx, &allotv1.GetUserRequest{Partition: c.partition, User: name})
	if err != nil {
		return c.failed(err, "`allot get users` lists those who have an application.")
	}
	return c.showAccount(response, response.GetUser())
}

// Group is [Console.User] for a group.
func (c *Console) Group(ctx context.Context, name string) error {
	if err := c.readable(); err != nil {
		return err
	}
	response, err := c.Client.GetGroup(ctx, &allotv1.GetGroupRequest{Partition: c.partition, Group: name})
	if err != nil {
		return c.failed(err, "`allot get groups` lists the groups that a limit applies to.")
	}
	return c.showAccount(response, response.GetGroup())
}

func (c *Console) showAccount(response proto.Message, owner present.Owner) error {
	if c.forPrograms() {
		return c.document(response)
	}
	t, s := newTable("queue", "apps", quantity.VCore, quantity.Memory, "limits"), c.screen()
	for _, share := range present.AccountOf(owner).Queues {
		var limits []string
		for _, g := range share.Limits {
			limits = append(limits, g.Format(g.Used)+" of "+g.Format(g.Scale)+" "+g.Resource)
		}
		t.add(append(shareRow(share.Queue, share), text(strings.Join(limits, ", ")))...)
	}
	s.table(t)
	return c.show(s)
}
