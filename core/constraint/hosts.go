package constraint

import "slices"

// hostIndex finds the few nodes that a narrow filter could match, so that a label
// or taint per node does not cost a pass over the cluster per filter.
type hostIndex struct {
	byID    []*Host
	byName  map[string]*Host
	byLabel map[string]*topology
	// byTaint and byTaintKey file each host under one of its hard taints, or under
	// the zero label if it has none. The labels of byTaintKey have no value.
	byTaint, byTaintKey map[label]hostSet
	// softlyTainted counts the hosts with a PreferNoSchedule taint.
	softlyTainted int
	// version changes whenever a host does.
	version uint64
}

type label struct{ key, value string }

type hostSet map[*Host]struct{}

func newHostIndex() hostIndex {
	return hostIndex{
		byName:     map[string]*Host{},
		byLabel:    map[string]*topology{},
		byTaint:    map[label]hostSet{},
		byTaintKey: map[label]hostSet{},
	}
}

func (x *hostIndex) add(h *Host) {
	for uint(len(x.byID)) <= h.ID {
		x.byID = append(x.byID, nil)
	}
	x.byID[h.ID], x.byName[h.Name] = h, h
	x.file(h, 1)
}

func (x *hostIndex) remove(h *Host) {
	if x.byName[h.Name] != h {
		return
	}
	x.byID[h.ID] = nil
	delete(x.byName, h.Name)
	x.file(h, -1)
}

func (x *hostIndex) file(h *Host, delta int) {
	x.version++
	for key, value := range h.Labels {
		t := x.byLabel[key]
		if t == nil {
			t = &topology{domains: map[string]hostSet{}}
			x.byLabel[key] = t
		}
		fileUnder(t.domains, value, h, delta > 0)
		if t.hosts += delta; t.hosts == 0 {
			delete(x.byLabel, key)
		}
	}
	var filed label
	if i := slices.IndexFunc(h.Taints, func(t Taint) bool { return !t.soft() }); i >= 0 {
		filed = label{h.Taints[i].Key, h.Taints[i].Value}
	}
	fileUnder(x.byTaint, filed, h, delta > 0)
	fileUnder(x.byTaintKey, label{key: filed.key}, h, delta > 0)
	if slices.ContainsFunc(h.Taints, Taint.soft) {
		x.softlyTainted += delta
	}
}

func fileUnder[K comparable](sets map[K]hostSet, l K, h *Host, add bool) {
	switch set := sets[l]; {
	case add && set == nil:
		sets[l] = hostSet{h: {}}
	case add:
		set[h] = struct{}{}
	case len(set) == 1:
		delete(sets, l)
	default:
		delete(set, h)
	}
}

// candidates calls visit, in no order, for at least every host that f matches.
func (x *hostIndex) candidates(f *filter, visit func(*Host)) {
	var best []hostSet
	fewest := len(x.byName)
	consider := func(sets []hostSet, complete bool) {
		size := 0
		for _, set := range sets {
			size += len(set)
		}
		if complete && size < fewest {
			best, fewest = sets, size
		}
	}
	for _, selector := range f.selectors {
		consider(x.selected(selector))
	}
	if f.taints == hardTaints {
		consider(x.tolerated(f.tolerations))
	}
	if fewest == len(x.byName) {
		for _, h := range x.byID {
			if h != nil {
				visit(h)
			}
		}
	}
	for _, set := range best {
		for h := range set {
			visit(h)
		}
	}
}

// selected returns sets that hold every match of s, if each of its terms names values.
func (x *hostIndex) selected(s NodeSelector) (sets []hostSet, complete bool) {
	isIn := func(r Requirement) bool { return r.Operator == In }
	for _, term := range s {
		if i := slices.IndexFunc(term.Names, isIn); i >= 0 {
			for _, name := range term.Names[i].Values {
				if h := x.byName[name]; h != nil {
					sets = append(sets, hostSet{h: {}})
				}
			}
		} else if i := slices.IndexFunc(term.Labels, isIn); i >= 0 {
			for _, value := range term.Labels[i].Values {
				sets = append(sets, x.topology(term.Labels[i].Key).domains[value])
			}
		} else {
			return nil, false
		}
	}
	return sets, true
}

// tolerated returns sets that hold every host whose hard taints are all tolerated.
func (x *hostIndex) tolerated(tolerations []Toleration) (sets []hostSet, complete bool) {
	sets = append(sets, x.byTaint[label{}])
	for _, t := range tolerations {
		switch {
		case t.Key == "":
			return nil, false
		case !t.AnyValue:
			sets = append(sets, x.byTaint[label{t.Key, t.Value}])
		default:
			sets = append(sets, x.byTaintKey[label{key: t.Key}])
		}
	}
	return sets, true
}
