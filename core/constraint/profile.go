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
	Repelled
	Skewed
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
	return &Profile{cluster: c, rules: r, matched: matched, social: social}
}

// Social reports whether other pods bear on where p may run, or p on where they may.
func (p *Profile) Social() bool { return p.social }

// Follows reports whether p has a hard affinity to other pods.
func (p *Profile) Follows() bool { return len(p.rules.affinity) > 0 }

// Nodes returns the nodes that p's selectors and tolerations allow.
func (p *Profile) Nodes() *node.Set { return p.cluster.nodes(p.rules.hard) }

// Count adds delta pods of profile p to h.
func (p *Profile) Count(h *Host, as Presence, delta int32) {
	if !p.social {
		return
	}
	for _, s := range p.matched {
		s.count(h, as, delta)
	}
	for _, t := range p.rules.antiAffinity {
		if domain, ok := h.Labels[t.topology]; ok {
			adjust(t.repelling, domain, delta)
		}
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
	for _, t := range p.rules.affinity {
		if _, ok := h.Labels[t.topology]; !ok || !t.attracts(h) && !p.pioneers() {
			return NoAffinity
		}
	}
	for _, t := range p.rules.antiAffinity {
		if t.crowds(h) {
			return AntiAffinity
		}
	}
	for _, s := range p.matched {
		if slices.ContainsFunc(s.tallies, func(t *tally) bool { return t.repels(h) }) {
			return Repelled
		}
	}
	for _, s := range p.rules.spreads {
		if !p.evens(s, h) {
			return Skewed
		}
	}
	return Met
}

func (p *Profile) evens(s spread, h *Host) bool {
	if slices.Contains(p.matched, s.selector) {
		return p.cluster.evens(s, h, 1)
	}
	return p.cluster.evens(s, h, 0)
}

// lonely reports whether p must be near a kind of pod of which none runs.
func (p *Profile) lonely() bool {
	return len(p.rules.affinity) > 0 &&
		!slices.ContainsFunc(p.rules.affinity, func(t *tally) bool { return len(t.present) > 0 })
}

// pioneers reports whether p is the first of a kind of pod that must be near its like.
func (p *Profile) pioneers() bool {
	return p.lonely() && slices.Contains(p.matched, p.rules.affinity[0].selector)
}

// Nowhere reports whether p is kept off every node that there is or could be.
func (p *Profile) Nowhere() bool {
	return p.lonely() && !p.pioneers() || slices.ContainsFunc(p.rules.claims, p.cluster.takenEverywhere)
}
