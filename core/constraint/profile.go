package constraint

import (
	"slices"

	"github.com/allot-scheduler/allot/core/node"
)

// Profile is all that constraints know of a pod: its rules, and the selectors that match it.
type Profile struct {
	cluster *Cluster
	rules   *Rules
	matched []*Selector
	social  bool
	// hard has a rule for each hard term, and wishes one for each preference, if that has a term.
	hard, wishes []rule
}

// Cause is a constraint that rules a node out.
type Cause uint8

// The causes, in the order in which they are tested. Met is none.
const (
	Met Cause = iota
	Untolerated
	Unselected
	VolumeOutOfReach
	ClaimTaken
	ClaimLimit
	NoAffinity
	AntiAffinity
	Skewed
	Repelled
)

var causeText = [...]string{
	Untolerated:      "a taint that the pod does not tolerate",
	Unselected:       "the pod's node selector or affinity",
	VolumeOutOfReach: "where the pod's volumes are",
	ClaimTaken:       "a port or volume that is in use",
	ClaimLimit:       "the limit on attached volumes",
	NoAffinity:       "the pod's affinity to other pods",
	AntiAffinity:     "the pod's anti-affinity",
	Repelled:         "the anti-affinity of another pod",
	Skewed:           "the pod's topology spread",
}

// String completes the words "ruled out by".
func (c Cause) String() string { return causeText[c] }

// Profile joins rules to a result of [Cluster.Match].
func (c *Cluster) Profile(r *Rules, matched []*Selector) *Profile {
	social := len(matched)+len(r.affinity)+len(r.antiAffinity)+len(r.spreads)+len(r.claims) > 0
	p := &Profile{cluster: c, rules: r, matched: matched, social: social}
	for _, t := range slices.Concat(r.affinity, r.antiAffinity, r.spreads) {
		p.hard = append(p.hard, c.rule(t, p))
	}
	for _, wish := range r.preferences {
		var wished rule
		if wish.nodes == nil {
			wished = c.rule(wish.term, p)
		}
		p.wishes = append(p.wishes, wished)
	}
	return p
}

// Social reports whether other pods bear on where p may run, or p on where they may.
func (p *Profile) Social() bool { return p.social }

// Follows reports whether p has a hard affinity to other pods.
func (p *Profile) Follows() bool { return len(p.rules.affinity) > 0 }

// Nodes returns the nodes that p's selectors and tolerations allow.
func (p *Profile) Nodes() *node.Set { return p.cluster.nodes(p.rules.hard) }

// Count adds delta pods of profile p to h. If p is social, call [node.Index.Changed] too.
func (p *Profile) Count(h *Host, as Presence, delta int32) {
	if !p.social {
		return
	}
	for _, s := range p.matched {
		s.count(h, as, delta)
	}
	for _, t := range p.rules.antiAffinity {
		t.countRepelling(h, delta)
	}
	for _, claim := range p.rules.claims {
		p.cluster.countClaim(claim, h, delta)
	}
}

// Check returns the first hard constraint that keeps p off h, or Met.
func (p *Profile) Check(h *Host) Cause {
	switch {
	case p.Nodes().Has(&h.Node):
		return p.checkNeighbours(h)
	case !p.rules.hard.tolerates(h):
		return Untolerated
	case !matchesAll(p.rules.spec.NodeSelectors, h):
		return Unselected
	default:
		return VolumeOutOfReach
	}
}

func (p *Profile) checkNeighbours(h *Host) Cause {
	if !p.social {
		return Met
	}
	if cause := p.cluster.checkClaims(p.rules.claims, h); cause != Met {
		return cause
	}
	for r := range p.hardRules {
		if r.prepare(); !r.allowsHost(h) {
			return r.cause
		}
	}
	return Met
}

// hardRules yields the rules that p puts on itself, and those that other pods put on it.
func (p *Profile) hardRules(yield func(*rule) bool) {
	for i := range p.hard {
		if !yield(&p.hard[i]) {
			return
		}
	}
	for _, s := range p.matched {
		for _, t := range s.tallies {
			if len(t.repelling) > 0 && !yield(&t.repel) {
				return
			}
		}
	}
}

// lonely reports whether p must be near a kind of pod of which none runs.
func (p *Profile) lonely() bool {
	return len(p.rules.affinity) > 0 &&
		!slices.ContainsFunc(p.rules.affinity, func(t term) bool { return len(t.present) > 0 })
}

// pioneers reports whether p is the first of a kind of pod that must be near its like.
func (p *Profile) pioneers() bool {
	return p.lonely() && slices.Contains(p.matched, p.rules.affinity[0].selector)
}

// Nowhere reports whether p is kept off every node that there is or could be.
func (p *Profile) Nowhere() bool {
	return p.lonely() && !p.pioneers() || slices.ContainsFunc(p.rules.claims, p.cluster.takenEverywhere)
}
