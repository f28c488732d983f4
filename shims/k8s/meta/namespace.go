package meta

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Namespace is what a namespace's annotations say about the dynamic queue of its applications.
// A zero field sets nothing.
type Namespace struct {
	Name            string
	ParentQueue     string
	Quota           corev1.ResourceList
	Guaranteed      corev1.ResourceList
	MaxApplications uint32
	Warnings        []string
}

// ParseNamespace reads a namespace. An annotation that does not parse is left out whole, with a warning.
func ParseNamespace(object *metav1.ObjectMeta) Namespace {
	annotation := func(key string) string { return strings.TrimSpace(object.Annotations[key]) }
	ns := Namespace{Name: object.Name, ParentQueue: annotation(KeyParentQueue)}

	deprecated := amounts{}
	if cpu := annotation(KeyNamespaceMaxCPU); cpu != "" {
		deprecated[string(corev1.ResourceCPU)] = json.RawMessage(cpu)
	}
	if memory := annotation(KeyNamespaceMaxMemory); memory != "" {
		deprecated[string(corev1.ResourceMemory)] = json.RawMessage(memory)
	}
	const deprecatedKeys = KeyNamespaceMaxCPU + " or .memory"
	if quota := annotation(KeyNamespaceQuota); quota == "" {
		ns.Quota = ns.limit(deprecatedKeys, deprecated)
	} else {
		ns.Quota = ns.parseLimit(KeyNamespaceQuota, quota)
		if len(deprecated) > 0 {
			ns.ignore(deprecatedKeys, KeyNamespaceQuota+" is set")
		}
	}

	if guaranteed := annotation(KeyNamespaceGuaranteed); guaranteed != "" {
		ns.Guaranteed = ns.parseLimit(KeyNamespaceGuaranteed, guaranteed)
	}
	if text := annotation(KeyNamespaceMaxApps); text != "" {
		if count, err := strconv.ParseUint(text, 10, 32); err != nil {
			ns.ignore(KeyNamespaceMaxApps, fmt.Sprintf("%.40q is not a number of applications", text))
		} else {
			ns.MaxApplications = uint32(count)
		}
	}
	return ns
}

func (ns *Namespace) parseLimit(key, text string) corev1.ResourceList {
	var written amounts
	if err := decode([]byte(text), &written); err != nil {
		ns.ignore(key, err.Error())
		return nil
	}
	return ns.limit(key, written)
}

func (ns *Namespace) limit(key string, written amounts) corev1.ResourceList {
	list, warnings, err := written.resources()
	if err != nil {
		ns.ignore(key, err.Error())
		return nil
	}
	for _, warning := range warnings {
		ns.Warnings = append(ns.Warnings, "annotation "+key+": "+warning)
	}
	for _, amount := range list {
		if !amount.IsZero() {
			return list
		}
	}
	if len(list) > 0 {
		ns.ignore(key, "all its amounts are zero")
	}
	return nil
}

func (ns *Namespace) ignore(key, why string) {
	ns.Warnings = append(ns.Warnings, "annotation "+key+" is ignored: "+why)
}

// NamespaceSwitch reads KeyNamespaceEnable or KeyNamespaceGenerateID. If the annotation is there
// at all, any value but true turns the switch off.
func NamespaceSwitch(object *metav1.ObjectMeta, key string) (on, set bool) {
	text, set := object.Annotations[key]
	return strings.EqualFold(strings.TrimSpace(text), "true"), set
}

// Tags returns what the "tag" placement rule can see of an application, given its first pod.
// YuniKorn's tags that hold JSON are left out, since no queue can have such a name.
func Tags(pod *corev1.Pod, ns Namespace) map[string]string {
	tags := map[string]string{"namespace": pod.Namespace}
	if ns.ParentQueue != "" {
		tags["namespace.parentqueue"] = ns.ParentQueue
	}
	if ns.MaxApplications > 0 {
		tags["namespace.resourcemaxapps"] = strconv.FormatUint(uint64(ns.MaxApplications), 10)
	}
	if len(pod.Spec.ImagePullSecrets) > 0 {
		names := make([]string, len(pod.Spec.ImagePullSecrets))
		for i, secret := range pod.Spec.ImagePullSecrets {
			names[i] = secret.Name
		}
		tags["imagePullSecrets"] = strings.Join(names, ",")
	}
	return tags
}
