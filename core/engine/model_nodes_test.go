package engine_test

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/core/constraint"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/resource"
)

// choose returns the node that p gets, or "".
func (m *model) choose(p *engine.Pod) string {
	nodes := slices.DeleteFunc(slices.Collect(maps.Values(m.nodes)), func(n engine.Node) bool { return !m.takes(n, p) })
	for _, wish := range m.wishes(p) {
		if kept := slices.DeleteFunc(slices.Clone(nodes), func(n engine.Node) bool { return !wish(n) }); len(kept) > 0 {
			nodes = kept
		}
	}
	if len(nodes) == 0 {
		return ""
	}
	return slices.MinFunc(nodes, func(a, b engine.Node) int {
		return cmp.Or(cmp.Compare(m.score(a), m.score(b)), cmp.Compare(a.Name, b.Name))
	}).Name
}

func (m *model) usedOn(node string) resource.Named {
	return m.used(func(s seat) bool { return s.node == node })
}

func (m *model) score(n engine.Node) float64 {
	var sum, weights float64
	used := m.usedOn(n.Name)
	for _, name := range []string{resource.VCore, resource.Memory, gpu} {
		if weight, capacity := m.partition.NodeWeights[name], n.Capacity[name]; weight > 0 && capacity > 0 {
			sum += float64(weight * (1 - float64(capacity-used[name])/float64(capacity)))
			weights += weight
		}
	}
	if weights == 0 {
		return 0
	}
	if m.partition.NodeSort == "binpacking" {
		return -sum / weights
	}
	return sum / weights
}

func (m *model) hasRoom(n engine.Node, p *engine.Pod) bool {
	used := m.usedOn(n.Name)
	for name, v := range m.size(p) {
		if v > 0 && used[name]+v > n.Capacity[name] {
			return false
		}
	}
	return true
}

func (m *model) takes(n engine.Node, p *engine.Pod) bool {
	spec, refusal := m.shapes[p.Shape].Constraints, m.refusals[p.Key]
	switch {
	case p.RequiredNode != "" && p.RequiredNode != n.Name, p.RequiredNode == "" && n.Cordoned:
		return false
	case m.now < refusal.avoidanceEnds && slices.Contains(refusal.avoids, n.Name):
		return false
	case !m.hasRoom(n, p), !selects(spec.NodeSelectors, n), !tolerates(spec, n, constraint.NoSchedule):
		return false
	}
	for _, rule := range spec.Spread {
		if !rule.Preferred && !m.spreads(rule, p, n) {
			return false
		}
	}
	return m.isNearFriends(p, n) && !slices.ContainsFunc(m.seats, func(s seat) bool { return m.clashes(p, n, s) })
}

func (m *model) clashes(p *engine.Pod, n engine.Node, s seat) bool {
	ours, theirs := m.shapes[p.Shape].Constraints, m.shapes[s.Shape].Constraints
	for _, a := range ours.Claims {
		for _, b := range theirs.Claims {
			if s.node != "" && a.Name == b.Name && (a.Exclusive || b.Exclusive) && (a.ClusterWide || s.node == n.Name) {
				return true
			}
		}
	}
	repels := func(spec constraint.Spec, other *engine.Pod) bool {
		return slices.ContainsFunc(hard(spec.AntiAffinity), func(t constraint.AffinityTerm) bool {
			return matchesPod(t.Pods, other) && m.sameDomain(t.TopologyKey, n, s)
		})
	}
	return repels(ours, s.Pod) || repels(theirs, p)
}

func (m *model) sameDomain(key string, n engine.Node, s seat) bool {
	ours, ok := n.Labels[key]
	theirs, also := m.nodes[s.node].Labels[key]
	return ok && also && ours == theirs
}

func (m *model) isNearFriends(p *engine.Pod, n engine.Node) bool {
	terms := hard(m.shapes[p.Shape].Constraints.Affinity)
	isFriend := func(other *engine.Pod) bool {
		return !slices.ContainsFunc(terms, func(t constraint.AffinityTerm) bool { return !matchesPod(t.Pods, other) })
	}
	near, anywhere := true, false
	for _, t := range terms {
		if _, ok := n.Labels[t.TopologyKey]; !ok {
			return false
		}
		here := false
		for _, s := range m.seats {
			if _, counted := m.nodes[s.node].Labels[t.TopologyKey]; counted && !s.held && isFriend(s.Pod) {
				anywhere, here = true, here || m.sameDomain(t.TopologyKey, n, s)
			}
		}
		near = near && here
	}
	return near || !anywhere && isFriend(p)
}

func (m *model) spreads(rule constraint.Spread, p *engine.Pod, n engine.Node) bool {
	spec, counts := m.shapes[p.Shape].Constraints, map[string]int32{}
	for _, other := range m.nodes {
		domain, ok := other.Labels[rule.TopologyKey]
		if !ok || !rule.IgnoreNodeSelectors && !selects(spec.NodeSelectors, other) || rule.HonorTaints && !tolerates(spec, other, constraint.NoSchedule) {
			continue
		}
		counts[domain] += 0
		for _, s := range m.seats {
			if s.node == other.Name && !s.held && s.LeavesAt == 0 && matchesPod(rule.Pods, s.Pod) {
				counts[domain]++
			}
		}
	}
	domain, ok := n.Labels[rule.TopologyKey]
	var emptiest, own int32
	if len(counts) >= max(1, int(rule.MinDomains)) {
		emptiest = slices.Min(slices.Collect(maps.Values(counts)))
	}
	if matchesPod(rule.Pods, p) {
		own = 1
	}
	return ok && counts[domain]+own-emptiest <= rule.MaxSkew
}

// wishes returns the preferences of p, heaviest first.
func (m *model) wishes(p *engine.Pod) []func(engine.Node) bool {
	spec := m.shapes[p.Shape].Constraints
	wishes := []func(engine.Node) bool{func(n engine.Node) bool { return tolerates(spec, n, constraint.PreferNoSchedule) }}
	near := func(t constraint.AffinityTerm, n engine.Node, holdsToo bool) bool {
		return slices.ContainsFunc(m.seats, func(s seat) bool {
			return (holdsToo || !s.held) && matchesPod(t.Pods, s.Pod) && m.sameDomain(t.TopologyKey, n, s)
		})
	}
	for weight := int32(maxWeight); weight > 0; weight-- {
		for _, wish := range spec.NodePreferences {
			if wish.Weight == weight {
				wishes = append(wishes, func(n engine.Node) bool { return selects([]constraint.NodeSelector{{wish.Term}}, n) })
			}
		}
		for _, t := range spec.Affinity {
			if t.Weight == weight {
				wishes = append(wishes, func(n engine.Node) bool { return near(t, n, false) })
			}
		}
		for _, t := range spec.AntiAffinity {
			if t.Weight == weight {
				wishes = append(wishes, func(n engine.Node) bool { return !near(t, n, true) })
			}
		}
	}
	for _, rule := range spec.Spread {
		if rule.Preferred {
			wishes = append(wishes, func(n engine.Node) bool { return m.spreads(rule, p, n) })
		}
	}
	return wishes
}

func hard(terms []constraint.AffinityTerm) []constraint.AffinityTerm {
	return slices.DeleteFunc(slices.Clone(terms), func(t constraint.AffinityTerm) bool { return t.Weight > 0 })
}

func tolerates(spec constraint.Spec, n engine.Node, effect constraint.Effect) bool {
	return !slices.ContainsFunc(n.Taints, func(taint constraint.Taint) bool {
		return taint.Effect == effect && !slices.ContainsFunc(spec.Tolerations, func(t constraint.Toleration) bool {
			return t.Key == taint.Key && (t.AnyValue || t.Value == taint.Value)
		})
	})
}

func selects(selectors []constraint.NodeSelector, n engine.Node) bool {
	return !slices.ContainsFunc(selectors, func(s constraint.NodeSelector) bool {
		return !slices.ContainsFunc(s, func(t constraint.NodeTerm) bool { return meets(t.Labels, n.Labels) })
	})
}

func matchesPod(s constraint.PodSelector, p *engine.Pod) bool {
	labels := map[string]string{}
	for _, label := range p.Labels {
		key, value, _ := strings.Cut(label, "=")
		labels[key] = value
	}
	return (s.AllNamespaces || slices.Contains(s.Namespaces, p.Namespace)) && meets(s.Labels, labels)
}

func meets(requirements []constraint.Requirement, labels map[string]string) bool {
	return !slices.ContainsFunc(requirements, func(r constraint.Requirement) bool {
		value, present := labels[r.Key]
		listed := present && slices.Contains(r.Values, value)
		return !map[constraint.Operator]bool{
			constraint.In: listed, constraint.NotIn: !listed, constraint.Exists: present, constraint.DoesNotExist: !present,
		}[r.Operator]
	})
}
