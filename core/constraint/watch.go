package constraint

// Watcher is told when the coming or going of a pod may have let a profile in.
type Watcher interface {
	// Wake may be called more than once, and in any order among watchers.
	Wake()
}

type watchers map[Watcher]struct{}

func (ws *watchers) keep(w Watcher, wanted bool) {
	switch {
	case !wanted:
		delete(*ws, w)
	case *ws == nil:
		*ws = watchers{w: {}}
	default:
		(*ws)[w] = struct{}{}
	}
}

func (ws watchers) wake() {
	for w := range ws {
		w.Wake()
	}
}

// Watch starts or stops telling w of the changes among other pods that could help p.
// Changes to nodes are for the caller to notice.
func (p *Profile) Watch(w Watcher, wanted bool) {
	both := func(s *Selector) {
		s.arrivals.keep(w, wanted)
		s.departures.keep(w, wanted)
	}
	for _, t := range p.rules.affinity {
		both(t.selector)
	}
	for _, s := range p.rules.spreads {
		both(s.selector)
	}
	for _, t := range p.rules.antiAffinity {
		t.selector.departures.keep(w, wanted)
	}
	for _, s := range p.matched {
		s.departures.keep(w, wanted)
	}
	for _, claim := range p.rules.claims {
		ws := p.cluster.claimWatchers[claim.Name]
		if ws.keep(w, wanted); len(ws) == 0 {
			delete(p.cluster.claimWatchers, claim.Name)
		} else {
			p.cluster.claimWatchers[claim.Name] = ws
		}
	}
}

// Arrived wakes those whom a pod of profile p could help by coming. [Profile.Count]
// wakes nobody, so that a trial leaves no trace.
func (p *Profile) Arrived() {
	for _, s := range p.matched {
		s.arrivals.wake()
	}
	for _, claim := range p.rules.claims {
		if claim.Pool != "" {
			p.cluster.claimWatchers[claim.Name].wake()
		}
	}
}

// Departed wakes those whom a pod of profile p could help by going.
func (p *Profile) Departed() {
	for _, s := range p.matched {
		s.departures.wake()
	}
	for _, t := range p.rules.antiAffinity {
		t.selector.departures.wake()
	}
	for _, claim := range p.rules.claims {
		if claim.ClusterWide {
			p.cluster.claimWatchers[claim.Name].wake()
		}
	}
}
