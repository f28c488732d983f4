package constraint

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
)

// Selector is a [PodSelector] that some rules use, with counts of the pods that it matches.
type Selector struct {
	spec PodSelector
	key  string
	// serial is never reused.
	serial uint64
	// onHost lets a tally that is made later catch up.
	onHost  map[placed]int32
	tallies []*tally
	// Watchers wait for a matching pod to arrive, or for a matching or repelling one to depart.
	arrivals, departures watchers
}

type placed struct {
	host *Host
	as   Presence
}

// Anchors returns labels, as key=value, of which every pod that s matches has one.
// It returns nil if there are no such labels.
func (s *Selector) Anchors() []string {
	i := slices.IndexFunc(s.spec.Labels, func(r Requirement) bool { return r.Operator == In })
	if i < 0 {
		return nil
	}
	var anchors []string
	for _, value := range s.spec.Labels[i].Values {
		anchors = append(anchors, s.spec.Labels[i].Key+"="+value)
	}
	slices.Sort(anchors)
	return slices.Compact(anchors)
}

// Anchors yields the anchors of every selector in use, in no order.
func (c *Cluster) Anchors() iter.Seq[string] { return maps.Keys(c.anchored) }

// Matches tests a pod, whose labels are of the form key=value.
func (s *Selector) Matches(namespace string, labels []string) bool {
	if !s.spec.AllNamespaces && !slices.Contains(s.spec.Namespaces, namespace) {
		return false
	}
	for _, r := range s.spec.Labels {
		if !r.matches(lookUp(labels, r.Key)) {
			return false
		}
	}
	return true
}

func lookUp(labels []string, key string) (value string, present bool) {
	for _, l := range labels {
		if len(l) > len(key) && l[len(key)] == '=' && strings.HasPrefix(l, key) {
			return l[len(key)+1:], true
		}
	}
	return "", false
}

// Match returns the selectors that match a pod, oldest first.
func (c *Cluster) Match(namespace string, labels []string) []*Selector {
	if len(c.selectors) == 0 {
		return nil
	}
	var matched []*Selector
	test := func(selectors []*Selector) {
		for _, s := range selectors {
			if s.Matches(namespace, labels) {
				matched = append(matched, s)
			}
		}
	}
	test(c.adrift)
	for _, l := range labels {
		test(c.anchored[l])
	}
	slices.SortFunc(matched, func(a, b *Selector) int { return cmp.Compare(a.serial, b.serial) })
	return slices.Compact(matched)
}

// MatchKey is equal for equal results of [Cluster.Match].
func MatchKey(matched []*Selector) string {
	var key []byte
	for _, s := range matched {
		key = fmt.Appendf(key, "%d,", s.serial)
	}
	return string(key)
}

func (c *Cluster) acquireSelector(spec PodSelector) (s *Selector, created bool) {
	key := fmt.Sprintf("%q%t%q", spec.Namespaces, spec.AllNamespaces, spec.Labels)
	s = c.selectors.acquire(key, func() *Selector {
		c.serial++
		created = true
		return &Selector{spec: spec, key: key, serial: c.serial, onHost: map[placed]int32{}}
	})
	if created {
		anchors := s.Anchors()
		for _, l := range anchors {
			c.anchored[l] = append(c.anchored[l], s)
		}
		if anchors == nil {
			c.adrift = append(c.adrift, s)
		}
	}
	return s, created
}

// releaseSelector stops matching new pods against s when its last user goes. Older
// profiles still count toward it, which is harmless: nothing reads it again.
func (c *Cluster) releaseSelector(s *Selector) {
	if !c.selectors.release(s.key) {
		return
	}
	anchors := s.Anchors()
	for _, l := range anchors {
		if c.anchored[l] = without(c.anchored[l], s); len(c.anchored[l]) == 0 {
			delete(c.anchored, l)
		}
	}
	if anchors == nil {
		c.adrift = without(c.adrift, s)
	}
}

func (s *Selector) count(h *Host, as Presence, delta int32) {
	adjust(s.onHost, placed{h, as}, delta)
	for _, t := range s.tallies {
		t.count(h, as, delta)
	}
}

// intersect returns a selector for the pods that match both a and b.
func intersect(a, b PodSelector) PodSelector {
	both := PodSelector{AllNamespaces: a.AllNamespaces && b.AllNamespaces, Labels: slices.Concat(a.Labels, b.Labels)}
	if a.AllNamespaces {
		a, b = b, a
	}
	for _, namespace := range a.Namespaces {
		if b.AllNamespaces || slices.Contains(b.Namespaces, namespace) {
			both.Namespaces = append(both.Namespaces, namespace)
		}
	}
	return both
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
