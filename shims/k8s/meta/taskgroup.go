package meta

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TaskGroup is a number of alike members that a gang needs.
type TaskGroup struct {
	Name string `json:"name"`
	// MinMember is 0 for an empty group, such as one that scales from zero.
	MinMember                 int32                             `json:"minMember"`
	MinResource               corev1.ResourceList               `json:"minResource"`
	Labels                    map[string]string                 `json:"labels"`
	Annotations               map[string]string                 `json:"annotations"`
	NodeSelector              map[string]string                 `json:"nodeSelector"`
	Tolerations               []corev1.Toleration               `json:"tolerations"`
	Affinity                  *corev1.Affinity                  `json:"affinity"`
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints"`
}

var taskGroupKeys = []string{
	"name", "minMember", "minResource", "labels", "annotations",
	"nodeSelector", "tolerations", "affinity", "topologySpreadConstraints",
}

// Pod returns what a member that has not arrived is expected to look like. It has one container,
// without a name or an image, and shares no memory with the group.
func (g *TaskGroup) Pod(namespace string) *corev1.Pod {
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Labels: g.Labels, Annotations: g.Annotations},
		Spec: corev1.PodSpec{
			Containers:                []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: g.MinResource, Limits: g.MinResource}}},
			NodeSelector:              g.NodeSelector,
			Tolerations:               g.Tolerations,
			Affinity:                  g.Affinity,
			TopologySpreadConstraints: g.TopologySpreadConstraints,
		},
	}
	return pod.DeepCopy()
}

func parseTaskGroups(text string) (groups []TaskGroup, warnings []string, err error) {
	var items []json.RawMessage
	if err := decode([]byte(text), &items); err != nil {
		return nil, nil, err
	}
	names := make(map[string]bool, len(items))
	for i, item := range items {
		group, slips, err := parseTaskGroup(item)
		if err == nil && names[group.Name] {
			err = errors.New("another group has the same name")
		}
		which := fmt.Sprintf("group %d", i+1)
		if group.Name != "" {
			which = fmt.Sprintf("group %.80q", group.Name)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", which, err)
		}
		for _, slip := range slips {
			warnings = append(warnings, which+": "+slip)
		}
		names[group.Name] = true
		groups = append(groups, group)
	}
	if err := checkTotals(groups); err != nil {
		return nil, nil, err
	}
	return groups, warnings, nil
}

// parseTaskGroup returns the group's name even with an error, if it can.
func parseTaskGroup(text []byte) (TaskGroup, []string, error) {
	// The outer fields hide the inner ones, to tell absent from zero and to name a bad quantity.
	var written struct {
		TaskGroup
		MinMember   json.RawMessage `json:"minMember"`
		MinResource amounts         `json:"minResource"`
	}
	err := decode(text, &written)
	group := written.TaskGroup
	group.Name = strings.TrimSpace(group.Name)
	if err != nil {
		return group, nil, errors.New(strings.TrimPrefix(err.Error(), "TaskGroup."))
	}
	warnings := unknownKeys(text)
	missing := func(what string) error {
		return errors.New(strings.Join(append([]string{what}, warnings[:min(len(warnings), maxWarnings)]...), "; "))
	}
	// Templates and dynamic languages write 4 as "4" or 4.0.
	members, err := strconv.ParseFloat(strings.Trim(string(written.MinMember), `" `), 64)
	switch {
	case group.Name == "":
		return group, nil, missing("name is missing")
	case written.MinMember == nil:
		return group, nil, missing("minMember is missing")
	case err != nil || members != math.Trunc(members) || members < 0 || members > math.MaxInt32:
		return group, nil, fmt.Errorf("minMember must be a whole number from 0 to %d, not %.40s", math.MaxInt32, written.MinMember)
	case written.MinResource == nil:
		return group, nil, missing(`minResource is missing; give one member's size, such as {"cpu":"1","memory":"2Gi"}`)
	case written.MinResource[string(corev1.ResourcePods)] != nil:
		return group, nil, errors.New("minResource may not name pods: each member is one pod")
	}
	resources, slips, err := written.MinResource.resources()
	if err != nil {
		return group, nil, fmt.Errorf("minResource: %w", err)
	}
	group.MinMember, group.MinResource = int32(members), resources
	return group, append(warnings, slips...), nil
}

func unknownKeys(text []byte) (warnings []string) {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(text, &fields) // The same text has been decoded as an object.
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !slices.ContainsFunc(taskGroupKeys, func(known string) bool { return strings.EqualFold(known, key) }) {
			warnings = append(warnings, fmt.Sprintf("the unknown key %.40q is ignored", key))
		}
	}
	return warnings
}

func checkTotals(groups []TaskGroup) error {
	totals := map[corev1.ResourceName]float64{}
	for _, group := range groups {
		for _, name := range slices.Sorted(maps.Keys(group.MinResource)) {
			amount := group.MinResource[name]
			totals[name] += amount.AsApproximateFloat64() * float64(group.MinMember)
			if overflows(name, totals[name]) {
				return fmt.Errorf("the groups' total of %s is out of range", name)
			}
		}
	}
	return nil
}
