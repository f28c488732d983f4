package engine

import (
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/placement"
	"github.com/allot-scheduler/allot/core/policy"
	"github.com/allot-scheduler/allot/core/resource"
)

// Configure puts a configuration in force. Listed and dynamic queues get the settings
// that a fresh start would give them; the others drain. No application that has a queue moves.
func (e *Engine) Configure(p *config.Partition) {
	first := e.partition == nil
	e.partition, e.closed = p, ""
	if first {
		e.record(event.Queue, event.Add, event.NoDetail, e.root.path, "", nil)
	}
	e.sortNodesBy(p)
	e.unparkAll()

	for _, q := range e.queues {
		if q.origin == configured {
			q.origin = unlisted
		}
	}
	e.list(e.root, p.Root)
	e.reviews.capped = nil
	e.root.walk(e.derive)
	e.stale.capacity = true

	var empty []*queue
	e.root.walk(func(q *queue) {
		for _, app := range q.apps {
			e.recharge(app)
		}
		if len(q.children) == 0 {
			empty = append(empty, q)
		}
	})
	for _, q := range empty {
		e.prune(q)
	}
	e.placeAgain(first)
}

// Close makes the partition drain: applications that have a queue go on, and new ones
// wait with the reason given. If it never had a configuration, all asks wait.
func (e *Engine) Close(why string) {
	e.closed = why
	e.placeAgain(e.partition == nil)
}

// placeAgain runs the placement rules for each application that has no queue to keep.
// With all, it also looks again at whether the asks of the others may be tried.
func (e *Engine) placeAgain(all bool) {
	e.stale.drained = false
	var apps []*application
	for _, app := range e.apps {
		if app.State != Ended && (all || !app.isSettled()) {
			apps = append(apps, app)
		}
	}
	slices.SortFunc(apps, bySequence)
	for _, app := range apps {
		e.placeApplication(app)
		e.progress(app)
	}
	e.stir()
}

func (e *Engine) sortNodesBy(p *config.Partition) {
	var weights []float64
	for _, name := range slices.Sorted(maps.Keys(p.NodeWeights)) {
		i := e.names.Index(name)
		for len(weights) <= i {
			weights = append(weights, 0)
		}
		weights[i] = p.NodeWeights[name]
	}
	e.index.SortBy(policy.ForNodes(p.NodeSort), weights)
}

// list ties q and its descendants to their entries in the configuration.
func (e *Engine) list(q *queue, conf *config.Queue) {
	if q.conf != nil && q.isParent != conf.Parent {
		e.record(event.Queue, event.Set, event.QueueType, q.path, "", nil)
	}
	e.recordLimits(q, conf)
	q.origin, q.conf, q.isParent = configured, conf, conf.Parent
	for _, childConf := range conf.Children {
		child := e.queues[childConf.Path]
		if child == nil {
			child = e.addQueue(q, childConf.Name, configured)
		}
		e.list(child, childConf)
	}
}

// derive works out the settings of q from its parent's and its own.
func (e *Engine) derive(q *queue) {
	inherited := config.DefaultProperties()
	q.template, q.settings = nil, config.Settings{}
	if q.parent != nil {
		inherited, q.template = q.parent.properties, q.parent.template
	}
	switch {
	case q.conf != nil:
		q.settings = q.conf.Settings
		if q.conf.Template != nil && q.isParent {
			q.template = q.conf.Template
		}
		e.deriveAllowances(q)
	case q.takesTemplate():
		if q.template != nil {
			q.settings = *q.template
		}
		q.settings.Max = overridden(q.settings.Max, q.quota.Max)
		q.settings.Guaranteed = overridden(q.settings.Guaranteed, q.quota.Guaranteed)
		if q.quota.MaxApplications > 0 {
			q.settings.MaxApplications = q.quota.MaxApplications
		}
	}
	q.properties = inherited.Child(q.settings.Properties)
	q.sort = policy.ForApplications(q.properties.ApplicationSort)
	q.maxApps = q.settings.MaxApplications
	e.resolve(q)
	if q.origin == configured && q.properties.QuotaPreemptionDelay > 0 && e.partition.QuotaPreemption {
		e.reviews.capped = append(e.reviews.capped, q)
	} else {
		q.overSince = 0
	}
}

func (q *queue) takesTemplate() bool {
	return q.origin == dynamic && !q.isParent && q.path != placement.RecoveryQueue
}

func overridden(quotas config.Quotas, by resource.Named) config.Quotas {
	if len(by) == 0 {
		return quotas
	}
	merged := config.Quotas{}
	maps.Copy(merged, quotas)
	for name, value := range by {
		merged[name] = config.Quota{Value: value}
	}
	return merged
}

// setQuota applies what an application says about its queue.
func (e *Engine) setQuota(q *queue, quota QueueQuota) {
	same := maps.Equal(q.quota.Max, quota.Max) && maps.Equal(q.quota.Guaranteed, quota.Guaranteed) &&
		q.quota.MaxApplications == quota.MaxApplications
	if same || !q.takesTemplate() {
		return
	}
	q.quota = quota
	e.derive(q)
	e.loosen([]*account{&q.account})
	e.stir()
}

func (e *Engine) deriveAllowances(q *queue) {
	q.allowances, q.limitedGroups = nil, nil
	if len(q.conf.Limits) > 0 {
		q.allowances = map[accountKey]allowance{}
	}
	for _, limit := range q.conf.Limits {
		bounds := e.names.Limit(limit.MaxResources)
		for _, key := range limited(limit) {
			q.allowances[key] = allowance{max: bounds, firm: bounds, maxApps: limit.MaxApplications}
		}
		q.limitedGroups = append(q.limitedGroups, limit.Groups...)
	}
	// The wildcard is for those in no named group, wherever the file has it.
	if slices.Contains(q.limitedGroups, wildcard) {
		q.limitedGroups = append(without(q.limitedGroups, wildcard), wildcard)
	}
	for key, a := range q.accounts {
		a.allowance = q.allowanceOf(key)
	}
}

func limited(limit config.Limit) []accountKey {
	var keys []accountKey
	for _, user := range limit.Users {
		keys = append(keys, accountKey{WaitsForUserLimit, user})
	}
	for _, group := range limit.Groups {
		keys = append(keys, accountKey{WaitsForGroupLimit, group})
	}
	return keys
}

// recordLimits records the limits of q as removed and those of conf as set, if they differ.
func (e *Engine) recordLimits(q *queue, conf *config.Queue) {
	var old []config.Limit
	if q.conf != nil {
		old = q.conf.Limits
	}
	record := func(change event.Change, limits, unless []config.Limit) {
		for i, limit := range limits {
			if i < len(unless) && sameLimit(limit, unless[i]) {
				continue
			}
			for _, key := range limited(limit) {
				detail := event.UserLimit
				if key.owner == WaitsForGroupLimit {
					detail = event.GroupLimit
				}
				e.record(event.UserGroup, change, detail, key.name, q.path, e.names.Amount(limit.MaxResources))
			}
		}
	}
	record(event.Remove, old, conf.Limits)
	record(event.Set, conf.Limits, old)
}

func sameLimit(a, b config.Limit) bool {
	return slices.Equal(a.Users, b.Users) && slices.Equal(a.Groups, b.Groups) &&
		maps.Equal(a.MaxResources, b.MaxResources) && a.MaxApplications == b.MaxApplications
}

// recharge moves app to the accounts of another group, if the limits now say so.
func (e *Engine) recharge(app *application) {
	if chargedGroup(app) != app.group {
		e.dismissKeepers(app)
		e.closeAccounts(app)
		e.openAccounts(app)
	}
	if len(app.lines) > 0 {
		e.touch(app)
	}
}
