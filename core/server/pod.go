package server

import (
	"bytes"
	"hash/maphash"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/internal/wire"
)

// podDecoder makes pods with little garbage, and with memory shared among those of
// one application. The engine keeps each pod's strings for as long as the pod lives.
//
// The pods of a job differ in a few fields. Those are read in place, and the
// rest is decoded only if it is not what the pod before had.
type podDecoder struct {
	// common is the encoding of that rest, and template what it says. Spare is room for the next.
	common, spare []byte
	template      engine.Pod

	message allotv1.Pod
	// recent holds what the last pod of an application had, at a place chosen by hash.
	recent [512]podStrings
}

type podStrings struct {
	application, namespace, taskGroup string
	labels, budgets                   []string
}

var podSeed = maphash.MakeSeed()

// ownFields are those that set a pod apart from its like.
type ownFields struct {
	key, name, node                []byte
	placement, created, originator uint64
}

// take keeps f if it is one of them. What is malformed it leaves to the library, which says why.
func (own *ownFields) take(f *wire.Field) bool {
	switch isInteger := f.Type == protowire.VarintType; {
	case f.Holds(wire.PodKey) && utf8.Valid(f.Text):
		own.key = f.Text
	case f.Holds(wire.PodName) && utf8.Valid(f.Text):
		own.name = f.Text
	case f.Holds(wire.PodNode) && utf8.Valid(f.Text):
		own.node = f.Text
	case isInteger && f.Number == wire.PodPlacement:
		own.placement = f.Integer
	case isInteger && f.Number == wire.PodCreateTime:
		own.created = f.Integer
	case isInteger && f.Number == wire.PodOriginator:
		own.originator = f.Integer
	default:
		return false
	}
	return true
}

// decode replaces p by an encoded Pod.
func (d *podDecoder) decode(encoded []byte, p *engine.Pod) error {
	var own ownFields
	var f wire.Field
	common := d.spare[:0]
	for len(encoded) > 0 {
		rest, ok := f.Cut(encoded)
		if !ok || !own.take(&f) {
			common = append(common, encoded[:len(encoded)-len(rest)]...)
		}
		encoded = rest
	}
	if d.spare = common; !bytes.Equal(common, d.common) {
		if err := d.decodeTemplate(common); err != nil {
			return err
		}
		d.common, d.spare = common, d.common
	}
	*p = d.template
	p.Key, p.Name, p.Node = string(own.key), string(own.name), string(own.node)
	p.Placement, p.Created, p.Originator = engine.PlacementID(own.placement), engine.Time(own.created), own.originator != 0
	return checkNames(name{"key", p.Key}, name{"application_id", p.Application}, name{"name", p.Name}, name{"namespace", p.Namespace},
		name{"node", p.Node}, name{"required_node", p.RequiredNode}, name{"task_group", p.TaskGroup})
}

func (d *podDecoder) decodeTemplate(common []byte) error {
	m := &d.message
	labels, budgets := m.Labels[:0], m.DisruptionBudgets[:0]
	m.Reset()
	m.Labels, m.DisruptionBudgets = labels, budgets
	if err := (proto.UnmarshalOptions{Merge: true, DiscardUnknown: true}).Unmarshal(common, m); err != nil {
		return err
	}
	if err := checkLabels(m.Labels); err != nil {
		return err
	}
	like := &d.recent[maphash.String(podSeed, m.ApplicationId)%uint64(len(d.recent))]
	d.template = engine.Pod{
		Application:     share(&like.application, m.ApplicationId),
		Shape:           engine.ShapeID(m.ShapeId),
		Namespace:       share(&like.namespace, m.Namespace),
		Labels:          shareList(&like.labels, m.Labels),
		Priority:        m.Priority,
		RequiredNode:    m.RequiredNode,
		TaskGroup:       share(&like.taskGroup, m.TaskGroup),
		AvoidPreemption: m.AvoidPreemption,
		NeverPreempts:   m.NeverPreempts,
		Static:          m.Static,
		Budgets:         shareList(&like.budgets, m.DisruptionBudgets),
		LeavesAt:        engine.Time(m.LeaveTime),
		Blocked:         clip(m.BlockedReason),
	}
	return nil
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
