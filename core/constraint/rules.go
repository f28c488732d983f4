package constraint

import (
	"cmp"
	"reflect"
	"slices"
)

// Rules are a compiled [Spec].
type Rules struct {
	spec Spec
	// hard is the nodes that selectors and taints allow, and untainted those with no soft taint in the way.
	hard, untainted *filter
	// affinity all count one selector: that of the pods which match every hard term.
	affinity, antiAffinity, spreads []term
	claims                          []Claim
	// claimTest is nil if there are no claims.
	claimTest *claimTest
	// preferences are heaviest first.
	preferences []preference

	// users counts the calls of Compile that gave these rules. The rest is what to release after the last.
	users   int
	filters []*filter
	tallies []*tally
}

// preference is a wish. It is for a set of nodes, or else has a term.
type preference struct {
	weight int32
	nodes  *filter
	term   term
}

// Compile turns a valid spec into rules. It returns the selectors that are new to
// the cluster: the caller must give the pods that they match new profiles.
func (c *Cluster) Compile(spec Spec) (*Rules, []*Selector) {
	// Shapes that come in a row often differ only in size.
	if r := c.latest; r != nil && r.users > 0 && r.Describe(spec) {
		r.users++
		return r, nil
	}
	b := builder{Cluster: c, Rules: &Rules{spec: spec, claims: distinct(spec.Claims), users: 1}}
	c.latest = b.Rules
	b.hard = b.filter(slices.Concat(spec.NodeSelectors, spec.VolumeSelectors), hardTaints)
	b.untainted = b.filter(nil, softTaints)
	for _, p := range spec.NodePreferences {
		b.prefer(preference{weight: p.Weight, nodes: b.filter([]NodeSelector{{p.Term}}, noTaints)})
	}
	if len(b.Rules.claims) > 0 {
		b.claimTest = c.acquireClaimTest(b.Rules.claims)
	}
	b.addAffinity()
	b.addAntiAffinity()
	b.addSpreads()
	slices.SortStableFunc(b.preferences, func(x, y preference) int { return cmp.Compare(y.weight, x.weight) })
	return b.Rules, b.created
}

// Describe reports whether r was compiled from an equal spec.
func (r *Rules) Describe(spec Spec) bool { return reflect.DeepEqual(&r.spec, &spec) }

// Release frees what only r used. No profile of r may be counted any more.
func (c *Cluster) Release(r *Rules) {
	if r.users--; r.users > 0 {
		return
	}
	if r.claimTest != nil {
		c.claimTests.release(r.claimTest.key)
	}
	for _, t := range r.tallies {
		c.releaseTally(t)
	}
	for _, f := range r.filters {
		c.releaseFilter(f)
	}
}

type builder struct {
	*Cluster
	*Rules
	created []*Selector
}

func (b *builder) addAffinity() {
	all := PodSelector{AllNamespaces: true}
	for _, in := range b.spec.Affinity {
		if in.Weight == 0 {
			all = intersect(all, in.Pods)
		}
	}
	for _, in := range b.spec.Affinity {
		if in.Weight == 0 {
			b.affinity = append(b.affinity, term{tally: b.tally(all, in.TopologyKey, nil), cause: NoAffinity, hard: true})
		} else {
			b.prefer(preference{weight: in.Weight, term: term{tally: b.tally(in.Pods, in.TopologyKey, nil), cause: NoAffinity}})
		}
	}
}

func (b *builder) addAntiAffinity() {
	for _, in := range b.spec.AntiAffinity {
		t := term{tally: b.tally(in.Pods, in.TopologyKey, nil), cause: AntiAffinity, hard: in.Weight == 0}
		if t.hard {
			b.antiAffinity = append(b.antiAffinity, t)
		} else {
			b.prefer(preference{weight: in.Weight, term: t})
		}
	}
}

func (b *builder) addSpreads() {
	for _, in := range b.spec.Spread {
		t := term{b.tally(in.Pods, in.TopologyKey, b.scope(in)), Skewed, !in.Preferred, in.MaxSkew, in.MinDomains}
		if t.hard {
			b.spreads = append(b.spreads, t)
		} else {
			b.prefer(preference{term: t})
		}
	}
}

// scope returns the nodes that a spread counts. They carry the topology key of
// every spread of the same hardness, as in kube-scheduler.
func (b *builder) scope(rule Spread) *filter {
	var keyed NodeTerm
	for _, other := range b.spec.Spread {
		if other.Preferred == rule.Preferred {
			keyed.Labels = append(keyed.Labels, Requirement{Key: other.TopologyKey, Operator: Exists})
		}
	}
	selectors := []NodeSelector{{keyed}}
	if !rule.IgnoreNodeSelectors {
		selectors = append(selectors, b.spec.NodeSelectors...)
	}
	if rule.HonorTaints {
		return b.filter(selectors, hardTaints)
	}
	return b.filter(selectors, noTaints)
}

func (b *builder) prefer(p preference) { b.preferences = append(b.preferences, p) }

func (b *builder) filter(selectors []NodeSelector, taints taintClass) *filter {
	f := b.acquireFilter(selectors, b.spec.Tolerations, taints)
	b.Rules.filters = append(b.Rules.filters, f)
	return f
}

func (b *builder) tally(pods PodSelector, topology string, scope *filter) *tally {
	s, created := b.acquireSelector(pods)
	if created {
		b.created = append(b.created, s)
	}
	t := b.acquireTally(s, topology, scope)
	b.tallies = append(b.tallies, t)
	return t
}
