package constraint

import (
	"slices"

	"github.com/allot-scheduler/allot/core/node"
)

// term is a compiled affinity, anti-affinity or spread. Its cause says which.
type term struct {
	*tally
	cause               Cause
	hard                bool
	maxSkew, minDomains int32
}

// rule is a term as it bears on one profile: a test of a node's domain.
type rule struct {
	term
	cluster *Cluster
	profile *Profile
	// slack is what the rule depends on besides the domain's counts: for a spread, the most
	// that a domain may have; for an affinity, 1 if any domain will do. See [rule.prepare].
	slack int32
	*lesson
}

// lesson is the nodes that are known to fail a rule. All rules of a tally that give the same answers share one.
type lesson struct {
	about  question
	memory node.Memory
	// learnt is the circumstances in which the failures in memory hold.
	learnt circumstances
}

// question is all that the answers of a rule depend on, besides the pods and nodes that there are.
type question struct {
	term
	// countsItself says that the tally would count the pod that asks.
	countsItself bool
}

// rule returns t as it bears on p, which is nil for a rule that is the same for all.
func (c *Cluster) rule(t term, p *Profile) rule {
	about := question{t, p != nil && slices.Contains(p.matched, t.selector)}
	i := slices.IndexFunc(t.lessons, func(l *lesson) bool { return l.about == about })
	if i < 0 {
		i, t.lessons = len(t.lessons), append(t.lessons, &lesson{about: about})
	}
	return rule{term: t, cluster: c, profile: p, lesson: t.lessons[i]}
}

type circumstances struct {
	slack          int32
	hosts, changes uint64
}

// prepare must be called before the rule is applied, if any pod has come or gone since.
func (r *rule) prepare() {
	switch r.slack = 0; {
	case r.cause == NoAffinity && r.hard && r.profile.pioneers():
		r.slack = 1
	case r.cause == Skewed:
		r.slack = r.cluster.emptiest(r.tally, r.minDomains) + r.maxSkew
		if r.about.countsItself {
			r.slack--
		}
	}
}

// allows tests a domain or, if not labelled, the nodes that are in none.
func (r *rule) allows(domain string, labelled bool) bool {
	switch r.cause {
	case NoAffinity:
		return labelled && r.present[domain]+r.slack > 0
	case Skewed:
		return labelled && r.present[domain] <= r.slack
	case Repelled:
		return !labelled || r.repelling[domain] == 0
	default:
		return !labelled || r.present[domain]+r.held[domain] == 0
	}
}

func (r *rule) allowsHost(h *Host) bool {
	domain, labelled := h.Labels[r.topology]
	return r.allows(domain, labelled)
}

func (r *rule) Passes(n *node.Node) bool { return r.allowsHost(r.cluster.host(n)) }

func (r *rule) Memory() *node.Memory { return &r.memory }

// revise forgets the failures that may no longer hold. Where each domain is one node, a pod
// that comes or goes changes the answer only on its own node, which the index sees to.
func (r *rule) revise(t *topology) {
	now := circumstances{slack: r.slack, hosts: r.cluster.hosts.version}
	switch {
	case t.isPerHost():
	case r.cause == NoAffinity:
		now.changes = r.arrivals
	default:
		now.changes = r.departures
	}
	if now != r.learnt {
		r.cluster.index.Forget(&r.memory)
		r.learnt = now
	}
}
