package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/resource"
)

// account is what a queue, or one user or group within it, uses and may use.
// An application is charged to the accounts of every queue on its path.
type account struct {
	usage
	allowance
	// admitted counts the applications that run or hold room.
	admitted int

	queue *queue
	// owner says whose account it is: WaitsForQueueQuota, WaitsForUserLimit or WaitsForGroupLimit.
	owner ReasonKind
	name  string
	// members counts the applications charged to a user's or group's account.
	members int

	// quotaGate and slotGate are set while lines are parked for its limits.
	quotaGate, slotGate *gate
	loosened            bool
}

// allowance is the limits of an account.
type allowance struct {
	max resource.Limit
	// firm is max without the bounds that more nodes would raise.
	firm resource.Limit
	// maxApps is 0 for no limit.
	maxApps int
}

// wildcard stands for the users or groups that a queue's limits do not name.
const wildcard = "*"

// obstacle is what keeps a line from being placed. The zero obstacle is none.
type obstacle struct {
	kind ReasonKind
	// account is set if a limit is in the way.
	account *account
}

func (a *account) isFull() bool { return a.maxApps > 0 && a.admitted >= a.maxApps }

// limitOn returns the first limit that keeps app from taking size more.
func limitOn(app *application, size resource.Amount) obstacle {
	if !app.admitted {
		if i := slices.IndexFunc(app.accounts, (*account).isFull); i >= 0 {
			return obstacle{WaitsForApplicationSlot, app.accounts[i]}
		}
	}
	for _, a := range app.accounts {
		if !a.max.Admits(a.used, size) {
			return obstacle{a.owner, a}
		}
	}
	return obstacle{}
}

// openAccounts charges app, with all that it uses, to the accounts of its queue. Those of
// the user and the group come first, since no preemption helps against them.
func (e *Engine) openAccounts(app *application) {
	path := app.queue.lineage
	app.group = chargedGroup(app)
	app.accounts = make([]*account, 0, 3*len(path))
	for _, q := range slices.Backward(path) {
		app.accounts = append(app.accounts, q.accountOf(WaitsForUserLimit, app.User.Name))
		if app.group != "" {
			app.accounts = append(app.accounts, q.accountOf(WaitsForGroupLimit, app.group))
		}
	}
	for _, q := range slices.Backward(path) {
		app.accounts = append(app.accounts, &q.account)
	}
	app.charge(1)
	if app.group != "" {
		e.record(event.UserGroup, event.Set, event.AppGroupLink, app.group, app.ID, nil)
	}
}

func (e *Engine) closeAccounts(app *application) {
	app.charge(-1)
	e.loosen(app.accounts)
	for _, a := range app.accounts {
		if a.members == 0 && a.owner != WaitsForQueueQuota {
			delete(a.queue.accounts, accountKey{a.owner, a.name})
		}
	}
	if app.group != "" {
		e.record(event.UserGroup, event.Remove, event.AppGroupLink, app.group, app.ID, nil)
	}
	app.accounts, app.group = nil, ""
}

func (app *application) charge(n int) {
	for _, a := range app.accounts {
		a.merge(&app.usage, int64(n))
		a.members += n
		if app.admitted {
			a.admitted += n
		}
	}
}

// chargedGroup returns the one group whose limits bind app: going up from its queue, the
// first that the limits name and the user is in, or else the wildcard.
func chargedGroup(app *application) string {
	for q := app.queue; q != nil; q = q.parent {
		for _, group := range q.limitedGroups {
			if group == wildcard || slices.Contains(app.User.Groups, group) {
				return group
			}
		}
	}
	return ""
}

type accountKey struct {
	owner ReasonKind
	name  string
}

// accountOf returns the account of a user or group in q, and opens it if need be.
func (q *queue) accountOf(owner ReasonKind, name string) *account {
	key := accountKey{owner, name}
	a := q.accounts[key]
	if a == nil {
		if q.accounts == nil {
			q.accounts = map[accountKey]*account{}
		}
		a = &account{queue: q, owner: owner, name: name, allowance: q.allowanceOf(key)}
		q.accounts[key] = a
	}
	return a
}

func (q *queue) allowanceOf(key accountKey) allowance {
	given, ok := q.allowances[key]
	if !ok && key.owner == WaitsForUserLimit {
		return q.allowances[accountKey{key.owner, wildcard}]
	}
	return given
}
