package engine

import "github.com/allot-scheduler/allot/core/heap"

// siting finds nodes on which to gather room for one holder.
type siting struct {
	*review
	claimant *holder
	// shunned are nodes that the holder is moving away from.
	shunned map[*host]bool
	sites   map[*kind]*heap.Heap[*site]
}

// site is a node that could take a pod in time, and how far it was from that when last measured.
type site struct {
	host *host
	gap  float64
	slot heap.Slot
}

func (s *site) Before(t *site) bool {
	return s.gap < t.gap || s.gap == t.gap && s.host.Name < t.host.Name
}

func (s *site) Slot() *heap.Slot { return &s.slot }

func (r *review) siting(claimant *holder) *siting {
	return &siting{review: r, claimant: claimant, sites: map[*kind]*heap.Heap[*site]{}}
}

// forMembers returns a host for each member of the claimant's line, or nil if one has none.
func (s *siting) forMembers() []*host {
	t := s.try()
	defer t.rollBack()
	var hosts []*host
	for _, p := range s.claimant.line.members() {
		h := s.closest(p.kind)
		if h == nil {
			return nil
		}
		t.add(p.app, p.kind, h, rehearsed)
		hosts = append(hosts, h)
	}
	return hosts
}

// closest returns a node that has room for k or, failing that, the one that is nearest
// to having it. It returns nil if none could ever.
func (s *siting) closest(k *kind) *host {
	if h := s.choose(k); h != nil {
		return h
	}
	sites := s.sitesFor(k)
	var unsuited []*site
	defer func() {
		for _, candidate := range unsuited {
			sites.Push(candidate) // It may suit once the next member has evened out a spread.
		}
	}()
	for sites.Len() > 0 {
		best := sites.First()
		switch gap := best.host.gap(s.claimant, k.size, 1, now); {
		case best.host.gap(s.claimant, k.size, 1, ever) > 0:
			sites.Remove(best)
		case !best.host.suits(k):
			sites.Remove(best)
			unsuited = append(unsuited, best)
		case gap != best.gap:
			best.gap = gap
			sites.Fix(best)
		default:
			return best.host
		}
	}
	return nil
}

func (s *siting) sitesFor(k *kind) *heap.Heap[*site] {
	sites := s.sites[k]
	if sites != nil {
		return sites
	}
	sites = &heap.Heap[*site]{}
	s.sites[k] = sites
	for h := range s.hostsAllowing(k) {
		s.effort += costOfSite
		if !s.shunned[h] && h.gap(s.claimant, k.size, 1, ever) == 0 {
			sites.Push(&site{host: h, gap: h.gap(s.claimant, k.size, 1, now)})
		}
	}
	return sites
}

// hostsAllowing yields the nodes on which k may run, whatever else runs there.
func (e *Engine) hostsAllowing(k *kind) func(func(*host) bool) {
	return func(yield func(*host) bool) {
		if k.requiredNode != "" {
			if h := e.hosts[k.requiredNode]; h != nil && k.allows(h) {
				yield(h)
			}
			return
		}
		for id := range k.search().Among.IDs {
			if h := e.hostByID[id]; k.allows(h) && !yield(h) {
				return
			}
		}
	}
}
