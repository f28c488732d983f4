package ui

import (
	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/present"
)

const accountsPerPage = 50

// kindOfAccount tells users from groups, which share their pages.
func (v *visit) kindOfAccount() present.Kind {
	if v.Param("kind") == string(present.KindGroup) {
		return present.KindGroup
	}
	return present.KindUser
}

type accountsPage struct {
	Kind     present.Kind
	Accounts []present.Account
	Pager    Pager
}

func loadAccounts(v *visit) (accountsPage, error) {
	w, kind := v.window(accountsPerPage), v.kindOfAccount()
	if kind == present.KindGroup {
		found, err := present.Collect(v.client.ListGroups(v.ctx, &allotv1.ListGroupsRequest{Partition: v.Partition, Search: v.typed("search"), Limit: w.size, Offset: w.offset()}))
		return accountsPage{kind, present.Accounts(found.GetGroups()), v.pager(w, found.GetTotal())}, err
	}
	found, err := present.Collect(v.client.ListUsers(v.ctx, &allotv1.ListUsersRequest{Partition: v.Partition, Search: v.typed("search"), Limit: w.size, Offset: w.offset()}))
	return accountsPage{kind, present.Accounts(found.GetUsers()), v.pager(w, found.GetTotal())}, err
}

type accountPage struct {
	Kind   present.Kind
	Shares []present.Share
	Pager  Pager
	Events []present.Event
}

func loadAccount(v *visit) (p accountPage, err error) {
	p.Kind, v.Title = v.kindOfAccount(), v.Param("name")
	owner, err := v.owner(p.Kind, v.Title)
	if err != nil {
		return p, err
	}
	w, shares := v.window(accountsPerPage), present.AccountOf(owner).Queues
	p.Shares, p.Pager = cut(shares, w), v.pager(w, int64(len(shares)))
	p.Events, err = v.eventsOf(v.Title)
	return p, err
}

func (v *visit) owner(kind present.Kind, name string) (present.Owner, error) {
	if kind == present.KindGroup {
		found, err := v.client.GetGroup(v.ctx, &allotv1.GetGroupRequest{Partition: v.Partition, Group: name})
		return found.GetGroup(), err
	}
	found, err := v.client.GetUser(v.ctx, &allotv1.GetUserRequest{Partition: v.Partition, User: name})
	return found.GetUser(), err
}
