package config

import (
	"github.com/allot-scheduler/allot/core/access"
)

// limits builds the queue's limits, and checks what can be checked without looking at other queues.
func (b *builder) limits(s scope, n *node) {
	if len(n.entry.Limits) == 0 {
		return
	}
	users, groups := limitNames{"user", map[string]int{}}, limitNames{"group", map[string]int{}}
	for i := range n.entry.Limits {
		entry := &n.entry.Limits[i]
		s := s.at(entry)
		users.add(s, entry.Users)
		groups.add(s, entry.Groups)
		if _, wildcard := groups.lines[access.Wildcard]; wildcard && len(groups.lines) == 1 && len(entry.Groups) > 0 {
			s.at(&entry.Groups).errorf(`the group "*" stands for the other groups, so a named group must come before it`)
		}
		amounts := b.amounts(s, &entry.MaxResources)
		s.checkLimit(n, entry, amounts)
		s.noteLimit(entry)
		n.writtenLimits = append(n.writtenLimits, amounts)
		n.Limits = append(n.Limits, Limit{
			Users:           append([]string(nil), entry.Users...),
			Groups:          append([]string(nil), entry.Groups...),
			MaxResources:    canonical(amounts),
			MaxApplications: count(entry.MaxApplications),
		})
	}
}

func (s scope) checkLimit(n *node, entry *LimitEntry, amounts map[string]int64) {
	if len(entry.Users)+len(entry.Groups) == 0 {
		s.errorf("a limit needs users or groups")
	}
	switch {
	case len(entry.MaxResources) == 0 && entry.MaxApplications == 0:
		s.errorf("a limit needs maxresources or maxapplications")
	case len(amounts) > 0 && len(amounts) == len(entry.MaxResources) && isZero(amounts):
		s.at(&entry.MaxResources).errorf("maxresources needs a value above 0")
	}
	if own := n.entry.MaxApplications; own != 0 && entry.MaxApplications > own {
		s.at(&entry.MaxApplications).errorf("the limit's maxapplications is %d, more than the queue's %d", entry.MaxApplications, own)
	}
}

// limitNames are the users, or the groups, that a queue's limits have named so far.
type limitNames struct {
	kind  string
	lines map[string]int
}

func (l limitNames) add(s scope, names []string) {
	for i, name := range names {
		s := s.at(&names[i])
		first, repeated := l.lines[name]
		wildcard, afterWildcard := l.lines[access.Wildcard]
		switch {
		case repeated:
			s.errorf("the %s %.80q already has a limit on this queue, on line %d", l.kind, name, first)
			continue
		case afterWildcard:
			s.errorf(`the %s %.80q must come before "*", which is on line %d`, l.kind, name, wildcard)
		case name != access.Wildcard && !access.ValidName(name):
			s.errorf("%.80q is not a %s's name, which is a letter or _ and then letters, digits and : # / _ . @ -", name, l.kind)
		}
		l.lines[name] = s.line
	}
}
