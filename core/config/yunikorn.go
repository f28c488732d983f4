package config

// This file holds what the validator knows of how YuniKorn 1.9 reads a file, for the Differences
// and Refusals of a Report.

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/placement"
	"github.com/allot-scheduler/allot/core/resource"
)

// What YuniKorn takes for a quantity, and for a name in each place where it is stricter than we are.
var (
	yunikornQuantity = regexp.MustCompile(`^\d+\s*([mkMGTPE]|[KMGTPE]i)?$`)
	yunikornGroup    = regexp.MustCompile(`^[_a-zA-Z][a-zA-Z0-9:_.-]*$`)
	yunikornACLUser  = regexp.MustCompile(`^[_a-zA-Z][a-zA-Z0-9_.@-]*\$?$`)
	yunikornACLGroup = regexp.MustCompile(`^[_a-zA-Z][a-zA-Z0-9_-]*$`)
)

func (s scope) notePartitions(entries []PartitionEntry) {
	if len(entries) < 2 {
		return
	}
	for i := range entries {
		entry := &entries[i]
		if entry.UserGroupResolver != entries[0].UserGroupResolver {
			s.at(entry).at(&entry.UserGroupResolver).differf("each partition has its own group resolver; YuniKorn uses the first partition's for all")
		}
		s.noteSharedLimits(&entry.Queues[0])
	}
}

func (s scope) noteSharedLimits(queue *QueueEntry) {
	if len(queue.Limits) > 0 {
		s.in(queue).at(&queue.Limits[0]).differf("limits hold for their own partition; in YuniKorn each partition's overwrite the others'")
	}
	for i := range queue.Queues {
		s.noteSharedLimits(&queue.Queues[i])
	}
}

func (s scope) notePartition(entry *PartitionEntry) {
	if line, written := s.lines[&entry.Capacity]; written {
		s.line = line
		s.refusef("capacity is not one of YuniKorn's keys")
	}
	if entry.UserGroupResolver.Type == "test" {
		s.at(&entry.UserGroupResolver.Type).differf("the default group resolver is used; YuniKorn has one named test, with made-up users")
	}
	if on := entry.Preemption.QuotaPreemptionEnabled; on != nil && *on {
		s.at(on).differf("quota preemption acts whenever a queue stays over its max, and takes opted-out pods and originators last; YuniKorn acts once, and takes them first")
	}
}

func (b *builder) noteQueue(s scope, n *node) {
	entry := n.entry
	if n.parent == nil && entry.Name != placement.Root {
		s.at(&entry.Name).refusef("root is written with capitals")
	}
	if n.parent != nil && n.Name == placement.Root && len(n.Guaranteed)+len(n.Max) > 0 {
		s.at(&entry.Resources).differf("these resources apply; YuniKorn ignores those of any queue named root")
	}
	for above := n; above != nil && len(n.Limits) > 0; above = above.parent {
		if above.entry.Name != above.Name {
			s.at(&entry.Limits).differf("these limits are enforced; YuniKorn ignores them, because %.80q is written with capitals", above.entry.Name)
			break
		}
	}
	for key, value := range entry.Properties {
		if _, known := properties[key]; !known {
			continue
		}
		switch s := s.at(mapKey{&entry.Properties, key}); {
		case value == "" && n.parent.passesOn(key):
			s.differf("the empty %s is inherited; YuniKorn takes the default", key)
		case n.Parent && b.createsQueues && n.passesOn(key) && value != "" && !strings.HasPrefix(key, backoffKey) && !n.templateSets(key):
			s.differf("dynamic queues below this one inherit %s; in YuniKorn they do not", key)
		}
	}
}

// passesOn reports whether the children of n inherit a value for the property.
func (n *node) passesOn(key string) bool {
	for ; n != nil; n = n.parent {
		if value, set := n.Properties[key]; set {
			return key != priorityOffsetKey && inherited(key, value) != "default"
		}
	}
	return false
}

// templateSets reports whether the template in force below n sets the property.
func (n *node) templateSets(key string) bool {
	for ; n != nil; n = n.parent {
		if n.Template != nil {
			return n.Template.Properties[key] != ""
		}
	}
	return false
}

func (s scope) noteQuantity(name, text string, quota Quota) {
	text = strings.TrimSpace(text)
	switch {
	case !s.compares:
	case quota.Relative:
		s.refusef("%.80q is a percentage", text)
	case !yunikornQuantity.MatchString(text):
		s.refusef("%.80q has a fraction or an exponent", text)
	case strings.HasSuffix(text, "m") && name != resource.VCore:
		s.refusef("%.80q has the suffix m, which is only for the name vcore", text)
	}
}

func (s scope) noteACL(key, text string, acl access.ACL) {
	if !s.compares {
		return
	}
	if strings.Count(text, " ") > 1 {
		s.refusef("%s has more than one space", key)
		return
	}
	if strings.ContainsAny(text, "\t\r\n") && strings.TrimSpace(text) != access.Wildcard {
		s.differf("in %s, a tab or a line's end counts as a space; YuniKorn drops the names beside it", key)
	}
	users, groups := acl.Names()
	for _, name := range slices.Concat(misfits(users, yunikornACLUser.MatchString), misfits(groups, yunikornACLGroup.MatchString)) {
		if name != access.Wildcard {
			s.differf("%s admits %.80q; YuniKorn drops that name", key, name)
		}
	}
}

func misfits(names []string, fits func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), fits)
}

func (s scope) noteLimit(entry *LimitEntry) {
	for _, name := range misfits(entry.Groups, yunikornGroup.MatchString) {
		if access.ValidName(name) {
			s.at(&entry.Groups).refusef("the group name %.80q has one of # / @ $", name)
		}
	}
}

func (s scope) noteRule(entry *RuleEntry, rule *placement.Rule) {
	if rule.Filter.Deny && entry.Filter.Type != "deny" {
		s.at(&entry.Filter.Type).differf("the filter denies; YuniKorn takes %q for allow", entry.Filter.Type)
	}
	s.noteFilterNames(&entry.Filter.Users, access.ValidName)
	s.noteFilterNames(&entry.Filter.Groups, yunikornGroup.MatchString)
	if path, full := placement.Fixed(rule.Source); !full && strings.HasPrefix(path, placement.Root) {
		if s := s.at(&entry.Value); rule.Parent != nil {
			s.refusef("%.80q starts with root, so it counts as a full path, which cannot have a parent rule", entry.Value)
		} else {
			s.differf("%.80q is a queue below root; YuniKorn takes whatever starts with root for a full path", entry.Value)
		}
	}
	if rule.Parent != nil {
		if path, _ := placement.Fixed(rule.Parent.Source); path == placement.Root {
			s.at(&entry.Parent.Value).differf("the queue goes below root; YuniKorn puts it below root.root")
		}
	}
}

func (s scope) noteFilterNames(list *[]string, valid func(string) bool) {
	for _, name := range misfits(*list, valid) {
		switch {
		case len(*list) > 1:
			s.at(list).differf("the filter matches the name %.80q; YuniKorn drops it", name)
		case !placement.IsExpression(name) && access.ValidName(name):
			s.at(list).refusef("the group name %.80q has one of # / @", name)
		}
	}
}

// yunikornRoute is routeOf as YuniKorn's validator has it: case matters, and any value that
// starts with the letters of root is a full path.
func yunikornRoute(entry *RuleEntry) route {
	var r route
	if entry.Parent != nil {
		r = yunikornRoute(entry.Parent)
	}
	r.create = entry.Create
	switch {
	case r.continues || entry.Name != "fixed":
		r.continues = true
	case strings.HasPrefix(entry.Value, placement.Root):
		r.path = entry.Value
	case r.path == "":
		r.path = placement.Root + "." + entry.Value
	default:
		r.path += "." + entry.Value
	}
	return r
}

// yunikornRouteFault says why YuniKorn would refuse the rule's fixed path, if it would.
func yunikornRouteFault(entry *RuleEntry, root *node) string {
	r := yunikornRoute(entry)
	if r.path == "" {
		return ""
	}
	n := &node{entry: &QueueEntry{Parent: true}, byName: map[string]*node{placement.Root: root}}
	for name := range strings.SplitSeq(strings.ToLower(r.path), ".") {
		child, found := n.byName[name]
		found = found && child.entry.Name == name
		switch {
		case len(n.byName) == 0 && !n.entry.Parent:
			return fmt.Sprintf("the rule's path %.80q goes below a leaf", r.path)
		case !found && r.create:
			return ""
		case !found:
			return fmt.Sprintf("the rule's path %.80q matches no queue that is written in lower case", r.path)
		}
		n = child
	}
	switch {
	case r.continues && !n.entry.Parent:
		return fmt.Sprintf(`the rule puts queues below %.80q, which lacks a literal "parent: true"`, r.path)
	case !r.continues && n.entry.Parent:
		return fmt.Sprintf("the rule ends on the parent queue %.80q", r.path)
	}
	return ""
}
