package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/core/constraint"
)

// allocate tries the next line in the order: it places its first ask or its gang, or
// parks it. It reports whether there was a line to try.
func (e *Engine) allocate() bool {
	l := e.nextLine()
	if l == nil {
		return false
	}
	o := limitOn(l.app, l.need.size)
	if o.kind == 0 && !e.tryNodes(l) {
		o.kind = WaitsForNodes
	}
	if o.kind != 0 && !e.holdWithSlot(l, o) {
		e.park(l, o)
	}
	return true
}

func (e *Engine) tryNodes(l *line) bool {
	if l.need.isShut() {
		return false
	}
	if l.gang == nil {
		p := l.asks.First()
		h := e.choose(p.kind)
		if h != nil {
			e.notePassing(l, h)
			e.placeAlone(p, h)
		}
		return h != nil
	}
	hosts, ok := e.wouldFit(l)
	if ok {
		e.notePassing(l, hosts[0])
		e.startGang(l.gang, hosts)
	}
	return ok
}

// maxFits bounds the tries at fitting a gang whose members must be near each other.
const maxFits = 16

// wouldFit returns a host for each member of l, if there is one for all.
func (e *Engine) wouldFit(l *line) ([]*host, bool) {
	spoilt := e.try()
	defer spoilt.rollBack()
	members := l.members()
	for fits := 1; ; fits++ {
		t := e.try()
		hosts := e.fit(t, l)
		t.rollBack()
		if len(hosts) == len(members) {
			return hosts, true
		}
		if len(hosts) == 0 || fits == maxFits || l.holder != nil || !members[len(hosts)].kind.profile.Follows() {
			return hosts, false
		}
		// The first member may have led the rest into a zone or rack that is too small.
		// With that room taken, but by nothing to follow, it leads them elsewhere.
		for i, h := range hosts {
			spoilt.add(nil, members[i].kind, h, held)
		}
	}
}

// fit books the members of l one after another, each on the node that is held for it or
// else on the one that it would get alone. It stops at the first that finds none.
func (e *Engine) fit(t trial, l *line) []*host {
	var holds []*hold
	if l.holder != nil {
		holds = l.holder.holds
		t.liftHolds(holds...)
		for _, hd := range holds {
			t.liftHoldsBelow(l.holder, hd.host)
		}
	}
	members := l.members()
	hosts := make([]*host, 0, len(members))
	for i, p := range members {
		var h *host
		if holds != nil {
			h = holds[i].host.ifTakes(p.kind)
		}
		if h == nil {
			if h = e.choose(p.kind); h == nil {
				break
			}
		}
		t.add(l.app, p.kind, h, running)
		hosts = append(hosts, h)
	}
	return hosts
}

// choose returns the node that a pod of kind k gets now, or nil.
func (e *Engine) choose(k *kind) *host {
	if k.requiredNode != "" {
		return e.hosts[k.requiredNode].ifTakes(k)
	}
	if h := k.profile.Choose(k.search(), k.avoided); h != nil {
		return e.hostByID[h.ID]
	}
	return nil
}

// takes reports whether a pod of kind k could be placed on h now.
func (h *host) takes(k *kind) bool { return k.size.FitsIn(h.Free) && h.suits(k) }

// ifTakes returns h, which may be nil, if it takes k, and nil otherwise.
func (h *host) ifTakes(k *kind) *host {
	if h == nil || !h.takes(k) {
		return nil
	}
	return h
}

// suits reports whether h meets all that k needs but room.
func (h *host) suits(k *kind) bool { return k.allows(h) && k.profile.Check(&h.Host) == constraint.Met }

// allows reports whether k may run on h, whatever else runs there.
func (k *kind) allows(h *host) bool { return k.exclusion(h) == "" && k.search().Among.Has(&h.Node) }

// exclusion returns what the engine itself, constraints aside, has against k on h.
func (k *kind) exclusion(h *host) string {
	switch {
	case !h.present:
		return "being gone"
	case k.requiredNode != "" && k.requiredNode != h.Name:
		return "the pod's required node"
	case k.requiredNode == "" && h.cordoned:
		return "being cordoned"
	case slices.Contains(k.avoided, h.Name):
		return "an earlier refusal"
	default:
		return ""
	}
}

func (e *Engine) placeAlone(p *pod, h *host) {
	app := p.app
	placement := e.place(p, h)
	e.progress(app) // Sends the memo, which must go first.
	e.out.Place(placement)
}

func (e *Engine) place(p *pod, h *host) Placement {
	e.takeOut(p)
	e.lastPlacement++
	e.credit--
	e.arrive(p, h, e.lastPlacement)
	e.countPlacement(p)
	e.changed()
	return Placement{ID: p.placement, Pod: p.key, Node: h.Name}
}
