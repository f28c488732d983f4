package engine_test

import (
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/resource"
)

func parentOf(path string) string { return path[:max(0, strings.LastIndexByte(path, '.'))] }

func isUnder(path, ancestor string) bool {
	return path == ancestor || strings.HasPrefix(path, ancestor+".")
}

func (w *world) queueOf(app string) string {
	if record, placed := w.SeeRecord(app); placed {
		return record.Queue
	}
	return ""
}

func (m *model) usedIn(path string) resource.Named {
	return m.used(func(s seat) bool {
		return isUnder(m.queueOf(s.Application), path) && s.countsIn(path, engine.WaitsForQueueQuota)
	})
}

func (w *world) settings(path string) config.Settings {
	if q := w.queues[path]; q != nil {
		return q.Settings
	}
	if template := w.queues["root"].Template; template != nil && strings.HasPrefix(path, "root.dynamic") {
		return *template
	}
	return config.Settings{}
}

func (w *world) properties(path string) config.Properties {
	if path == "" {
		return config.DefaultProperties()
	}
	if _, ok := w.parsed[path]; !ok {
		w.parsed[path] = w.properties(parentOf(path)).Child(w.settings(path).Properties)
	}
	return w.parsed[path]
}

func (w *world) capacity() resource.Named {
	sum := resource.Named{}
	for _, n := range w.nodes {
		for name, v := range n.Capacity {
			sum[name] += v
		}
	}
	return sum
}

// ceiling is the nearest maximum on the path, in each resource.
func (w *world) ceiling(path string) resource.Named {
	if path == "root" {
		return resource.Named{}
	}
	ceiling := w.ceiling(parentOf(path))
	maps.Copy(ceiling, w.maximum(path))
	return ceiling
}

func (w *world) maximum(path string) resource.Named {
	own := resource.Named{}
	for name, quota := range w.settings(path).Max {
		if above, ok := w.ceiling(parentOf(path))[name]; ok {
			own[name] = min(quota.Of(above), above)
		} else {
			own[name] = quota.Of(w.capacity()[name])
		}
	}
	return own
}

// guaranteeBase is what the queue at path has to share among its children.
func (w *world) guaranteeBase(path, name string) (int64, bool) {
	if path == "root" {
		return w.capacity()[name], w.capacity()[name] > 0
	}
	if own, ok := w.guarantee(path)[name]; ok {
		return own, true
	}
	base, ok := w.guaranteeBase(parentOf(path), name)
	if ceiling, capped := w.ceiling(path)[name]; capped && (!ok || ceiling < base) {
		return ceiling, true
	}
	return base, ok
}

func (w *world) guarantee(path string) resource.Named {
	own := resource.Named{}
	for name, quota := range w.settings(path).Guaranteed {
		parent := parentOf(path)
		base, _ := w.guaranteeBase(parent, name)
		own[name] = quota.Of(base)
		_, elastic := w.guarantee(parent)[name]
		var promised int64
		for _, sibling := range w.listedChildren(parent) {
			promised += sibling.Guaranteed[name].Of(base)
			elastic = elastic || sibling.Guaranteed[name].Relative && sibling.Guaranteed[name].Of(base) > 0
		}
		if elastic && promised > base && slices.Contains(w.listedChildren(parent), w.queues[path]) {
			own[name] = own[name] * base / promised
		}
		if ceiling, ok := w.ceiling(path)[name]; ok {
			own[name] = min(own[name], ceiling)
		}
	}
	return own
}

func (w *world) listedChildren(path string) []*config.Queue {
	var find func(q *config.Queue) []*config.Queue
	find = func(q *config.Queue) (children []*config.Queue) {
		if q.Path == path {
			return q.Children
		}
		for _, child := range q.Children {
			children = append(children, find(child)...)
		}
		return children
	}
	return find(w.partition.Root)
}

func (w *world) share(path string, used resource.Named) float64 {
	base := w.capacity()
	maps.DeleteFunc(base, func(_ string, v int64) bool { return v == 0 })
	maps.Copy(base, w.ceiling(path))
	maps.Copy(base, w.guarantee(path))
	share := 0.0
	for name, b := range base {
		if used[name] > 0 && b == 0 {
			share = max(share, 1)
		} else if used[name] > 0 {
			share = max(share, float64(used[name])/float64(b))
		}
	}
	return share
}

func (w *world) chargedGroup(app string) string {
	for path := w.queueOf(app); path != ""; path = parentOf(path) {
		for _, limit := range w.limits(path) {
			for _, group := range limit.Groups {
				if group == "*" || slices.Contains(w.app(app).User.Groups, group) {
					return group
				}
			}
		}
	}
	return ""
}

func (w *world) limits(path string) []config.Limit {
	if q := w.queues[path]; q != nil {
		return q.Limits
	}
	return nil
}

func (m *model) isAdmitted(app string) bool {
	return m.active[app] || slices.ContainsFunc(m.holds, func(h engine.SeenHold) bool { return h.Application == app })
}

// withinLimits reports whether every queue, user and group limit lets app take size more.
func (m *model) withinLimits(app string, size resource.Named) bool {
	user, group := m.app(app).User.Name, m.chargedGroup(app)
	for path := m.queueOf(app); path != ""; path = parentOf(path) {
		allows := func(limit config.Limit, kind engine.ReasonKind, charged func(other string) bool) bool {
			if limit.MaxApplications+len(limit.MaxResources) == 0 {
				return true
			}
			counts := func(other string) bool { return isUnder(m.queueOf(other), path) && charged(other) }
			running := 0
			for _, other := range m.apps {
				if counts(other.ID) && m.isAdmitted(other.ID) {
					running++
				}
			}
			used := m.used(func(s seat) bool {
				return counts(s.Application) && s.countsIn(path, kind)
			})
			return (limit.MaxApplications == 0 || m.isAdmitted(app) || running < limit.MaxApplications) &&
				admits(limit.MaxResources, used, size)
		}
		var ofUser, ofGroup config.Limit
		for _, limit := range slices.Backward(m.limits(path)) { // The wildcards come last.
			if slices.Contains(limit.Users, user) || slices.Contains(limit.Users, "*") {
				ofUser = limit
			}
			if slices.Contains(limit.Groups, group) {
				ofGroup = limit
			}
		}
		ofQueue := config.Limit{MaxResources: m.maximum(path), MaxApplications: m.settings(path).MaxApplications}
		if !allows(ofQueue, engine.WaitsForQueueQuota, func(string) bool { return true }) ||
			!allows(ofUser, engine.WaitsForUserLimit, func(other string) bool { return m.app(other).User.Name == user }) ||
			!allows(ofGroup, engine.WaitsForGroupLimit, func(other string) bool { return m.chargedGroup(other) == group }) {
			return false
		}
	}
	return true
}
