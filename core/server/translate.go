package server

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/constraint"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/resource"
)

// The functions in this file turn updates into the engine's types. They refuse what
// is wrong in form, and leave what is wrong in meaning to the engine.

func nodeFrom(m *allotv1.Node) (engine.Node, error) {
	return engine.Node{
		Name: m.Name, Capacity: m.Capacity, Labels: m.Labels, Taints: each(m.Taints, taintFrom), Cordoned: m.Cordoned,
		ClaimLimits: m.ClaimLimits, Attributes: m.Attributes, InstanceType: m.InstanceType,
	}, errors.Join(checkNames(name{"name", m.Name}, name{"instance_type", m.InstanceType}), checkResourceNames(m.Capacity))
}

func shapeFrom(m *allotv1.Shape) (engine.Shape, error) {
	if m.Id == 0 {
		return engine.Shape{}, errors.New("id is 0")
	}
	return engine.Shape{ID: engine.ShapeID(m.Id), Resources: m.Resources, Constraints: specFrom(m.Constraints)}, checkResourceNames(m.Resources)
}

func checkResourceNames(quantities resource.Named) error {
	for text := range quantities {
		if err := checkNames(name{"a resource's name", text}); err != nil {
			return err
		}
	}
	return nil
}

func applicationFrom(m *allotv1.Application) (engine.Application, error) {
	quota := m.QueueQuota
	app := engine.Application{
		ID: m.Id, Queue: m.Queue, User: access.User{Name: m.User, Groups: m.Groups}, Tags: m.Tags,
		Quota: engine.QueueQuota{Max: quota.GetMax(), Guaranteed: quota.GetGuaranteed(), MaxApplications: int(quota.GetMaxApplications())},
	}
	if m.User == "" {
		app.User = access.Nobody()
	}
	var err error
	if m.Gang != nil {
		app.Gang, err = gangFrom(m.Gang)
	}
	return app, errors.Join(checkNames(name{"id", m.Id}, name{"queue", m.Queue}, name{"user", m.User}),
		checkResourceNames(app.Quota.Max), checkResourceNames(app.Quota.Guaranteed), err)
}

func gangFrom(m *allotv1.Gang) (*engine.Gang, error) {
	if len(m.TaskGroups) > MaxTaskGroups {
		return nil, fmt.Errorf("the gang has %d task groups, and the limit is %d", len(m.TaskGroups), MaxTaskGroups)
	}
	gang := &engine.Gang{Hard: m.Hard, Timeout: time.Duration(m.TimeoutSeconds) * time.Second, WaitingSince: engine.Time(m.WaitingSince)}
	members := 0
	for _, group := range m.TaskGroups {
		if err := errors.Join(checkNames(name{"a task group's name", group.Name}, name{"a task group's namespace", group.Namespace}), checkLabels(group.Labels)); err != nil {
			return nil, err
		}
		members += int(group.MinMembers)
		gang.Groups = append(gang.Groups, engine.TaskGroup{
			Name: group.Name, Min: int(group.MinMembers), Shape: engine.ShapeID(group.ShapeId), Namespace: group.Namespace, Labels: group.Labels,
		})
	}
	if members > MaxGangMembers {
		return nil, fmt.Errorf("the gang has %d members, and the limit is %d", members, MaxGangMembers)
	}
	return gang, nil
}

func refusalFrom(m *allotv1.Refusal) engine.Refusal {
	return engine.Refusal{Pod: m.PodKey, Placement: engine.PlacementID(m.PlacementId), Reason: clip(m.Reason), AvoidNodes: m.AvoidNodes}
}

func specFrom(m *allotv1.Constraints) constraint.Spec {
	return constraint.Spec{
		NodeSelectors:   each(m.GetNodeSelectors(), nodeSelectorFrom),
		VolumeSelectors: each(m.GetVolumeSelectors(), nodeSelectorFrom),
		NodePreferences: each(m.GetNodePreferences(), func(p *allotv1.NodePreference) constraint.NodePreference {
			return constraint.NodePreference{Weight: p.Weight, Term: nodeTermFrom(p.Term)}
		}),
		Tolerations: each(m.GetTolerations(), func(t *allotv1.Toleration) constraint.Toleration {
			return constraint.Toleration{Key: t.Key, Value: t.Value, AnyValue: t.AnyValue, Effect: narrow[constraint.Effect](t.Effect)}
		}),
		Affinity:     each(m.GetAffinity(), affinityFrom),
		AntiAffinity: each(m.GetAntiAffinity(), affinityFrom),
		Spread: each(m.GetSpread(), func(s *allotv1.TopologySpread) constraint.Spread {
			return constraint.Spread{
				Pods: podSelectorFrom(s.Pods), TopologyKey: s.TopologyKey, MaxSkew: s.MaxSkew, MinDomains: s.MinDomains,
				Preferred: s.Preferred, IgnoreNodeSelectors: s.IgnoreNodeSelectors, HonorTaints: s.HonorTaints,
			}
		}),
		Claims: each(m.GetClaims(), func(c *allotv1.Claim) constraint.Claim {
			return constraint.Claim{Name: c.Name, Exclusive: c.Exclusive, ClusterWide: c.ClusterWide, Pool: c.Pool}
		}),
	}
}

func nodeSelectorFrom(m *allotv1.NodeSelector) constraint.NodeSelector {
	return each(m.Terms, nodeTermFrom)
}

func nodeTermFrom(m *allotv1.NodeSelectorTerm) constraint.NodeTerm {
	return constraint.NodeTerm{Labels: each(m.GetLabels(), requirementFrom), Names: each(m.GetNames(), requirementFrom)}
}

func requirementFrom(m *allotv1.Requirement) constraint.Requirement {
	return constraint.Requirement{Key: m.Key, Operator: narrow[constraint.Operator](m.Operator), Values: m.Values}
}

func affinityFrom(m *allotv1.PodAffinityTerm) constraint.AffinityTerm {
	return constraint.AffinityTerm{Pods: podSelectorFrom(m.Pods), TopologyKey: m.TopologyKey, Weight: m.Weight}
}

func podSelectorFrom(m *allotv1.PodSelector) constraint.PodSelector {
	return constraint.PodSelector{Namespaces: m.GetNamespaces(), AllNamespaces: m.GetAllNamespaces(), Labels: each(m.GetLabels(), requirementFrom)}
}

func taintFrom(m *allotv1.Taint) constraint.Taint {
	return constraint.Taint{Key: m.Key, Value: m.Value, Effect: narrow[constraint.Effect](m.Effect)}
}

// narrow converts an enumeration so that an unknown number stays unknown, for the engine to refuse.
func narrow[To ~uint8, From ~int32](number From) To { return To(min(uint32(number), math.MaxUint8)) }

// each converts a list. An empty one gives nil.
func each[From, To any](list []From, convert func(From) To) []To {
	if len(list) == 0 {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
