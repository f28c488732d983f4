package admission

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A target is a set of resources that keep a pod, or a template for pods, in the same place.
type target struct {
	name string
	// resources holds the resources of each API group.
	resources map[string][]string
	// path leads from the object to the template. It is empty for a pod.
	path []string
}

var targets = []target{
	{name: "pods", resources: map[string][]string{"": {"pods"}}},
	{name: "workloads", path: []string{"spec", "template"}, resources: map[string][]string{
		"":      {"replicationcontrollers"},
		"apps":  {"daemonsets", "deployments", "replicasets", "statefulsets"},
		"batch": {"jobs"},
	}},
	{name: "cronjobs", path: []string{"spec", "jobTemplate", "spec", "template"}, resources: map[string][]string{
		"batch": {"cronjobs"},
	}},
}

func targetOf(resource metav1.GroupVersionResource) (target, bool) {
	for _, t := range targets {
		if slices.Contains(t.resources[resource.Group], resource.Resource) {
			return t, true
		}
	}
	return target{}, false
}

func (t target) isPod() bool { return len(t.path) == 0 }

// template is the part of a pod or a pod template that the webhook reads. Changes go back as a
// patch of these fields alone, so that nothing is lost to an API server newer than our types.
type template struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		SchedulerName     string            `json:"schedulerName"`
		PriorityClassName string            `json:"priorityClassName"`
		ResourceClaims    []json.RawMessage `json:"resourceClaims"`
		Containers        json.RawMessage   `json:"containers"`
		InitContainers    json.RawMessage   `json:"initContainers"`
	} `json:"spec"`
}

// decode returns nil if there is no object, as for the old one of a creation, or no template in it.
func (t target) decode(object []byte) (*template, error) {
	for _, field := range t.path {
		if len(object) == 0 {
			break
		}
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(object, &fields); err != nil {
			return nil, fmt.Errorf("cannot read the object: %w", err)
		}
		object = fields[field]
	}
	if len(object) == 0 {
		return nil, nil
	}
	var decoded *template
	if err := json.Unmarshal(object, &decoded); err != nil {
		return nil, fmt.Errorf("cannot read the pod: %w", err)
	}
	return decoded, nil
}

// patch returns the operations that turn before into after.
func (t target) patch(before, after *template) (operations []jsonpatch.Operation) {
	root := strings.Join(append([]string{""}, t.path...), "/")
	if !maps.Equal(before.Metadata.Labels, after.Metadata.Labels) {
		operations = append(operations, jsonpatch.NewOperation("add", root+"/metadata/labels", after.Metadata.Labels))
	}
	if !maps.Equal(before.Metadata.Annotations, after.Metadata.Annotations) {
		operations = append(operations, jsonpatch.NewOperation("add", root+"/metadata/annotations", after.Metadata.Annotations))
	}
	if before.Spec.SchedulerName != after.Spec.SchedulerName {
		operations = append(operations, jsonpatch.NewOperation("add", root+"/spec/schedulerName", after.Spec.SchedulerName))
	}
	return operations
}

// clone returns a copy whose labels, annotations and scheduler name may be changed.
func (t *template) clone() *template {
	clone := *t
	clone.Metadata.Labels = maps.Clone(t.Metadata.Labels)
	clone.Metadata.Annotations = maps.Clone(t.Metadata.Annotations)
	return &clone
}

// annotation is empty on a nil template.
func (t *template) annotation(key string) string {
	if t == nil {
		return ""
	}
	return t.Metadata.Annotations[key]
}

// sameWork reports whether two templates run the same containers under the same scheduler.
func (t *template) sameWork(other *template) bool {
	a, b := &t.Spec, &other.Spec
	return bytes.Equal(a.Containers, b.Containers) && bytes.Equal(a.InitContainers, b.InitContainers) &&
		a.SchedulerName == b.SchedulerName && len(a.ResourceClaims) == len(b.ResourceClaims)
}
