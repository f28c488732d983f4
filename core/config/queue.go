package config

import (
	"math"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/placement"
	"github.com/allot-scheduler/allot/core/resource"
)

// node is a Queue together with what the checks need to know about its entry.
type node struct {
	*Queue
	entry    *QueueEntry
	parent   *node
	children []*node
	byName   map[string]*node
	depth    int
	// open is the nearest queue, this one or above, whose ACL admits everybody.
	open *node
	// The quotas and limits with the resource names as they were written.
	writtenGuaranteed, writtenMax Quotas
	writtenLimits                 []resource.Named
}

func (b *builder) queue(s scope, entry *QueueEntry, parent *node) *node {
	s = s.in(entry)
	name := strings.ToLower(clip(entry.Name, 80))
	n := &node{entry: entry, parent: parent, depth: 1}
	n.Queue = &Queue{Name: name, Path: name, Parent: entry.Parent || len(entry.Queues) > 0}
	if parent != nil {
		n.Path, n.depth, n.open = parent.Path+"."+name, parent.depth+1, parent.open
	}
	s.paths[entry] = n.Path
	s.checkName(n)
	b.acls(s, n)
	n.writtenGuaranteed, n.writtenMax = b.resources(s, &entry.Resources)
	n.Settings = settings(n.writtenGuaranteed, n.writtenMax, entry.MaxApplications, b.properties(s, &entry.Properties))
	n.Template = b.template(s, n)
	b.limits(s, n)
	b.noteQueue(s, n)
	b.children(s, n)
	return n
}

// settings drops a guarantee of nothing. A max of nothing stays, and forbids what it names.
func settings(guaranteed, maximum Quotas, applications uint64, properties map[string]string) Settings {
	if guaranteed.allZero() {
		guaranteed = nil
	}
	return Settings{
		Guaranteed:      canonical(guaranteed),
		Max:             canonical(maximum),
		MaxApplications: count(applications),
		Properties:      properties,
	}
}

func count(applications uint64) int { return int(min(applications, math.MaxInt32)) }

func (b *builder) children(s scope, n *node) {
	if len(n.entry.Queues) == 0 {
		return
	}
	n.byName = make(map[string]*node, len(n.entry.Queues))
	for i := range n.entry.Queues {
		child := b.queue(s, &n.entry.Queues[i], n)
		s := s.in(child.entry)
		if first, repeated := n.byName[child.Name]; repeated && child.Name != "" {
			s.errorf("%s already has a child of this name, on line %d; names ignore case", n.Path, s.at(first.entry).line)
		}
		n.byName[child.Name] = child
		switch own, above := child.entry.MaxApplications, n.entry.MaxApplications; {
		case above != 0 && own == 0:
			s.errorf("maxapplications must be set, to at most %d, because %s sets it", above, n.Path)
		case above != 0 && own > above:
			s.at(&child.entry.MaxApplications).errorf("maxapplications is %d, more than the %d of %s", own, above, n.Path)
		}
		n.children = append(n.children, child)
		n.Children = append(n.Children, child.Queue)
	}
}

func (s scope) checkName(n *node) {
	s = s.at(&n.entry.Name)
	switch err := placement.CheckName(n.entry.Name); {
	case n.entry.Name == "":
		s.errorf("a queue needs a name")
	case err != nil && strings.Contains(n.entry.Name, "."):
		s.errorf(`%v; list a child under its parent's "queues"`, err)
	case err != nil:
		s.errorf("%v", err)
	case n.depth == placement.MaxDepth+1:
		s.errorf("queues have at most %d levels", placement.MaxDepth)
	case n.Path == placement.RecoveryQueue && n.Parent:
		s.errorf("the recovery queue is a leaf")
	case n.Path == placement.RecoveryQueue:
		s.warnf("this is the recovery queue, to which nobody can submit")
	case n.Path == placement.Root+"."+placement.Root && len(n.parent.entry.Queues) > 1:
		s.warnf("this is a child of the real root; to make it the root, indent the queues beside it under it")
	}
}

func (b *builder) acls(s scope, n *node) {
	n.SubmitACL = s.acl("submitacl", &n.entry.SubmitACL)
	n.AdminACL = s.acl("adminacl", &n.entry.AdminACL)
	b.admitsAnybody = b.admitsAnybody || strings.TrimSpace(n.entry.SubmitACL+n.entry.AdminACL) != ""
	switch {
	case n.SubmitACL.AllowsEverybody() || n.AdminACL.AllowsEverybody():
		n.open = n
	case n.open != nil && n.SubmitACL.AllowsAnybody():
		s.at(&n.entry.SubmitACL).warnf("submitacl keeps nobody out, because %s admits everybody to all queues below it", n.open.Path)
	}
}

func (s scope) acl(key string, text *string) access.ACL {
	if *text == "" {
		return access.ACL{}
	}
	s = s.at(text)
	acl, err := access.ParseACL(*text)
	if err != nil {
		s.errorf("%s %.80q has too many spaces: %v", key, *text, err)
		return acl
	}
	users, groups := acl.Names()
	if strings.Contains(*text, ", ") && len(groups) > 0 {
		s.warnf("in %s, %.80q is a group because it follows a space; users have no space after their commas", key, groups[0])
	}
	for _, name := range slices.Concat(users, groups) {
		if !access.ValidName(name) {
			s.warnf("in %s, %.80q matches only a user or group of exactly that name", key, name)
		}
	}
	s.noteACL(key, *text, acl)
	return acl
}

// template returns nil for a template that sets nothing, so that the one above it is passed on.
func (b *builder) template(s scope, n *node) *Settings {
	entry := &n.entry.ChildTemplate
	if entry.MaxApplications == 0 && blank(entry.Properties) && blank(entry.Resources.Guaranteed) && blank(entry.Resources.Max) {
		return nil
	}
	switch s = s.at(entry); {
	case !n.Parent:
		s.warnf(`childtemplate has no effect on a leaf; add "parent: true"`)
		return nil
	case !b.createsQueues:
		s.warnf(`childtemplate is for queues that rules create, and no placement rule has "create: true"`)
	}
	b.differsInEffect = true
	guaranteed, maximum := b.resources(s, &entry.Resources)
	return new(settings(guaranteed, maximum, entry.MaxApplications, b.properties(s, &entry.Properties)))
}

func blank(values map[string]string) bool {
	for _, value := range values {
		if value != "" {
			return false
		}
	}
	return true
}
