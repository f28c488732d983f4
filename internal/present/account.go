package present

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// Owner is a user or a group.
type Owner interface {
	GetName() string
	GetQueues() *allotv1.QueueUsage
}

// Account is what a user or a group runs, and may run.
type Account struct {
	Name string
	// Queues has root first, and each parent before its children.
	Queues []Share
}

// Share is the part of an account that is in one queue or below it.
type Share struct {
	Queue        string
	Used         map[string]int64
	Applications int64
	// Limits has a gauge for each limited resource, and for the number of applications if that is limited.
	Limits []Gauge
}

// AccountOf flattens the use of a user or a group.
func AccountOf(owner Owner) Account {
	return Account{Name: owner.GetName(), Queues: appendShares(nil, owner.GetQueues())}
}

// Accounts is [AccountOf] for a list.
func Accounts[O Owner](owners []O) []Account {
	accounts := make([]Account, len(owners))
	for i, owner := range owners {
		accounts[i] = AccountOf(owner)
	}
	return accounts
}

func appendShares(shares []Share, usage *allotv1.QueueUsage) []Share {
	s := Share{Queue: usage.GetQueuePath(), Used: usage.GetResourceUsage(), Applications: int64(len(usage.GetRunningApplications()))}
	s.Limits = Gauges(Resources(usage.GetMaxResources()), func(name string) Gauge {
		return limitGauge(name, s.Used, usage.GetMaxResources(), nil)
	})
	if most := usage.GetMaxApplications(); most > 0 {
		s.Limits = append(s.Limits, Gauge{Resource: "applications", Used: s.Applications, Scale: most, Limited: true})
	}
	shares = append(shares, s)
	for _, child := range usage.GetChildren() {
		shares = appendShares(shares, child)
	}
	return shares
}

// Total is the account's use of the whole partition.
func (a Account) Total() Share { return a.Queues[0] }

// Limit is one limit of an account.
type Limit struct {
	Queue string
	Gauge Gauge
}

// Nearest returns the limit that the account is nearest to, or nil if it has none.
func (a Account) Nearest() *Limit {
	var limits []*Limit
	for _, s := range a.Queues {
		if len(s.Limits) > 0 {
			limits = append(limits, &Limit{s.Queue, Fullest(s.Limits)})
		}
	}
	if len(limits) == 0 {
		return nil
	}
	return slices.MaxFunc(limits, func(a, b *Limit) int { return cmp.Compare(a.Gauge.Percent(), b.Gauge.Percent()) })
}
