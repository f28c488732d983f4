package engine

import (
	"iter"
	"maps"

	"github.com/allot-scheduler/allot/core/resource"
)

// PodView is a pod. It waits if it has no Node, and is foreign if it has no Application.
type PodView struct {
	Key, Name, Namespace    string
	Labels                  []string
	Application, Node       string
	RequiredNode, TaskGroup string
	Size                    resource.Amount
	// Since is when the pod was placed or, while it waits, when Reason held.
	Created, Since Time
	// Reason is set by [Viewer.Application] for a pod that waits. Pods that wait together share it.
	Reason                      *Reason
	Priority                    int32
	Originator, Static, Evicted bool
}

func (p *pod) view() PodView {
	v := PodView{
		Key: p.key, Name: p.name, Namespace: p.namespace, Labels: p.labels, Size: p.kind.size, Priority: p.priority,
		RequiredNode: p.kind.requiredNode, TaskGroup: p.details().taskGroup, Created: p.created,
		Originator: p.originator, Static: p.static, Evicted: p.evicted,
	}
	if p.app != nil {
		v.Application = p.app.ID
	}
	if p.host != nil {
		v.Node, v.Since = p.host.Name, p.placedAt
	}
	return v
}

// ViewPod returns the pod with a key.
func (e *Engine) ViewPod(key string) (PodView, bool) {
	if p := e.pods.Get(key); p != nil {
		return p.view(), true
	}
	return PodView{}, false
}

// FindPods yields the applications' pods that have a name. It yields often, and mostly none.
func (e *Engine) FindPods(name string) iter.Seq[[]PodView] {
	return func(yield func([]PodView) bool) {
		var pods []*pod
		for block := range inBlocks(maps.Values(e.apps)) {
			for i, app := range block {
				if pods = append(pods, app.pods...); len(pods) < scanBlock && i < len(block)-1 {
					continue
				}
				var found []PodView
				for _, p := range pods {
					if p.name == name {
						found = append(found, p.view())
					}
				}
				if pods = pods[:0]; !yield(found) {
					return
				}
			}
		}
	}
}
