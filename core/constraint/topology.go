package constraint

import (
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/core/node"
)

// fewDomains is the number of domains up to which a topology has a set of nodes for each.
const fewDomains = 16

// topology is the nodes that have one label key, by its value.
type topology struct {
	domains map[string]hostSet
	hosts   int

	// zones are the domains as sets, as of a version of the hosts.
	zones   []zone
	version uint64
}

// zone is a domain of a topology that has few. The nodes without the label make one too.
type zone struct {
	domain   string
	labelled bool
	nodes    node.Set
}

func (x *hostIndex) topology(key string) *topology {
	if t := x.byLabel[key]; t != nil {
		return t
	}
	return &topology{}
}

// isPerHost reports whether each domain is a single node.
func (t *topology) isPerHost() bool { return len(t.domains) == t.hosts }

// zonesOf returns the zones of the topology of key, or nil if it has too many domains, or none.
func (x *hostIndex) zonesOf(key string) []zone {
	t := x.byLabel[key]
	if t == nil || len(t.domains) > fewDomains {
		return nil
	}
	if t.version != x.version {
		t.zones, t.version = make([]zone, len(t.domains)+1), x.version
		domains := slices.Sorted(maps.Keys(t.domains))
		for i, domain := range domains {
			t.zones[i].domain, t.zones[i].labelled = domain, true
		}
		for _, h := range x.byName {
			i := len(domains)
			if domain, ok := h.Labels[key]; ok {
				i = slices.Index(domains, domain)
			}
			t.zones[i].nodes.Put(&h.Node, true)
		}
	}
	return t.zones
}
