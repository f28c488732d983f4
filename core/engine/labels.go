package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/core/constraint"
)

// labelIndex finds the pods that a new selector could match. It files only the
// label keys that selectors use, so without selectors it costs nothing.
type labelIndex struct {
	keys map[string]bool
	pods map[string]map[*pod]struct{}
}

func (x *labelIndex) file(p *pod, present bool) {
	if len(x.keys) == 0 {
		return
	}
	for _, label := range p.labels {
		if !x.keys[labelKey(label)] {
			continue
		}
		switch pods := x.pods[label]; {
		case !present:
			if delete(pods, p); len(pods) == 0 {
				delete(x.pods, label)
			}
		case pods == nil:
			x.pods[label] = map[*pod]struct{}{p: {}}
		default:
			pods[p] = struct{}{}
		}
	}
}

func labelKey(label string) string {
	key, _, _ := strings.Cut(label, "=")
	return key
}

// rematch gives a new kind to each pod that one of the new selectors matches.
func (e *Engine) rematch(selectors []*constraint.Selector) {
	matched := map[*pod]struct{}{}
	for _, s := range selectors {
		e.candidatesFor(s, func(p *pod) {
			if s.Matches(p.namespace, p.labels) {
				matched[p] = struct{}{}
			}
		})
	}
	for _, p := range slices.SortedFunc(maps.Keys(matched), byArrival) {
		e.rekind(p, p.kind.avoided)
	}
}

func (e *Engine) candidatesFor(s *constraint.Selector, visit func(*pod)) {
	anchors := s.Anchors()
	if anchors == nil {
		e.eachPod(visit)
		return
	}
	if !e.labelled.keys[labelKey(anchors[0])] {
		// Starting afresh also forgets the keys that no selector uses any more.
		e.labelled = labelIndex{keys: map[string]bool{}, pods: map[string]map[*pod]struct{}{}}
		for label := range e.cluster.Anchors() {
			e.labelled.keys[labelKey(label)] = true
		}
		e.eachPod(func(p *pod) { e.labelled.file(p, true) })
	}
	for _, label := range anchors {
		for p := range e.labelled.pods[label] {
			visit(p)
		}
	}
}

// eachPod visits every pod, stand-ins included, in no order.
func (e *Engine) eachPod(visit func(*pod)) {
	for p := range e.pods.All {
		visit(p)
	}
	for _, app := range e.apps {
		if app.gang != nil {
			for _, group := range app.gang.groups {
				visit(group.standIn)
			}
		}
	}
}
