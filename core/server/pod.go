package server

import (
	"hash/maphash"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
)

// podDecoder makes pods with little garbage, and with memory shared among those of
// one application. The engine keeps each pod's strings for as long as the pod lives.
type podDecoder struct {
	message allotv1.Pod
	// recent holds what the last pod of an application had, at a place chosen by hash.
	recent [512]podStrings
}

type podStrings struct {
	application, namespace, taskGroup string
	labels, budgets                   []string
}

var podSeed = maphash.MakeSeed()

// decode replaces d.message, and reuses the memory of its lists.
func (d *podDecoder) decode(encoded []byte) error {
	labels, budgets := d.message.Labels[:0], d.message.DisruptionBudgets[:0]
	d.message.Reset()
	d.message.Labels, d.message.DisruptionBudgets = labels, budgets
	return proto.UnmarshalOptions{Merge: true, DiscardUnknown: true}.Unmarshal(encoded, &d.message)
}

// translate returns a pod that shares no list with m.
func (d *podDecoder) translate(m *allotv1.Pod) (engine.Pod, error) {
	if err := checkNames(name{"key", m.Key}, name{"application_id", m.ApplicationId}, name{"name", m.Name}, name{"namespace", m.Namespace},
		name{"node", m.Node}, name{"required_node", m.RequiredNode}, name{"task_group", m.TaskGroup}); err != nil {
		return engine.Pod{}, err
	}
	if err := checkLabels(m.Labels); err != nil {
		return engine.Pod{}, err
	}
	like := &d.recent[maphash.String(podSeed, m.ApplicationId)%uint64(len(d.recent))]
	return engine.Pod{
		Key:             m.Key,
		Application:     share(&like.application, m.ApplicationId),
		Shape:           engine.ShapeID(m.ShapeId),
		Name:            m.Name,
		Namespace:       share(&like.namespace, m.Namespace),
		Labels:          shareList(&like.labels, m.Labels),
		Priority:        m.Priority,
		Created:         engine.Time(m.CreateTime),
		Node:            m.Node,
		Placement:       engine.PlacementID(m.PlacementId),
		RequiredNode:    m.RequiredNode,
		TaskGroup:       share(&like.taskGroup, m.TaskGroup),
		Originator:      m.Originator,
		AvoidPreemption: m.AvoidPreemption,
		NeverPreempts:   m.NeverPreempts,
		Static:          m.Static,
		Budgets:         shareList(&like.budgets, m.DisruptionBudgets),
		LeavesAt:        engine.Time(m.LeaveTime),
		Blocked:         clip(m.BlockedReason),
	}, nil
}

// share returns text, in the memory of the last one if they are equal.
func share(last *string, text string) string {
	if *last != text {
		*last = text
	}
	return *last
}

// shareList returns a copy of list that has as much in common with the last one as it can.
func shareList(last *[]string, list []string) []string {
	if len(list) == 0 {
		return nil
	}
	if !slices.Equal(*last, list) {
		own := make([]string, len(list))
		copy(own, *last)
		for i, text := range list {
			share(&own[i], text)
		}
		*last = own
	}
	return *last
}
