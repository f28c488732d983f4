// Package gang holds what Kubernetes needs to know of a gang's missing members: the pods
// that show them to an autoscaler, and whether their namespace would admit them.
package gang

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/allot-scheduler/allot/shims/k8s/meta"
	"github.com/allot-scheduler/allot/shims/k8s/settings"
)

const (
	placeholderPrefix = "tg-"
	// maxPlaceholders keeps one annotation from filling etcd.
	maxPlaceholders = 5000
)

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Definition is an application's task groups, with the pod that declared them.
type Definition struct {
	Application string
	Source      *corev1.Pod
	Groups      []meta.TaskGroup
}

// IsPlaceholder reports whether a pod is a placeholder, Allot's or YuniKorn's. The shim
// deletes those, so it goes by the name too: an annotation can be put on any running pod.
func IsPlaceholder(pod *corev1.Pod) bool {
	return strings.HasPrefix(pod.Name, placeholderPrefix) && meta.IsPlaceholder(&pod.ObjectMeta)
}

// Placeholders returns a pod for each missing member. Their names follow from the
// definition, so making them twice, even in two processes, gives one set. They carry the
// source's partition, which partitionLabel names unless it is empty.
func (d Definition) Placeholders(missing map[string]uint32, options settings.Placeholder, partitionLabel, partition string) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, group := range d.Groups {
		template := d.template(group, options)
		if partitionLabel != "" {
			template.Labels[partitionLabel] = partition
		}
		for i := range min(int(missing[group.Name]), maxPlaceholders-len(pods)) {
			pod := *template
			hash := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%d", d.Source.UID, group.Name, i))
			pod.Name = fmt.Sprintf("%s%s-%s-%x", placeholderPrefix, namePart(d.Application, 28), namePart(group.Name, 20), hash[:5])
			pods = append(pods, &pod)
		}
	}
	return pods
}

func namePart(text string, length int) string {
	text = notInName.ReplaceAllString(strings.ToLower(text), "-")
	return text[:min(len(text), length)]
}

func (d Definition) template(group meta.TaskGroup, options settings.Placeholder) *corev1.Pod {
	pod := group.Pod(d.Source.Namespace)
	pod.Labels, pod.Annotations = withoutSchedulerKeys(group.Labels), withoutSchedulerKeys(group.Annotations)
	pod.Annotations[meta.KeyPlaceholder] = "true"
	pod.Annotations[meta.KeyTaskGroupName] = group.Name
	for key, value := range map[string]string{meta.KeyApplicationID: d.Application, meta.KeyQueue: meta.Queue(&d.Source.ObjectMeta)} {
		if len(validation.IsValidLabelValue(value)) == 0 {
			pod.Labels[key] = value
		} else {
			pod.Annotations[key] = value
		}
	}
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: d.Source.Name, UID: d.Source.UID}}

	spec := &pod.Spec
	spec.SchedulerName = d.Source.Spec.SchedulerName
	spec.PriorityClassName = d.Source.Spec.PriorityClassName
	spec.ImagePullSecrets = d.Source.Spec.ImagePullSecrets
	spec.RestartPolicy = corev1.RestartPolicyNever
	spec.TerminationGracePeriodSeconds = new(int64(0))
	spec.AutomountServiceAccountToken = new(false)
	// These pass the "restricted" Pod Security Standard, so any namespace admits the pod.
	spec.SecurityContext = &corev1.PodSecurityContext{
		RunAsNonRoot: new(true), RunAsUser: options.RunAsUser, RunAsGroup: options.RunAsGroup, FSGroup: options.FSGroup,
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	spec.Containers = []corev1.Container{{
		Name:            "pause",
		Image:           options.Image,
		ImagePullPolicy: corev1.PullIfNotPresent,
		Resources:       corev1.ResourceRequirements{Requests: group.MinResource, Limits: group.MinResource},
		SecurityContext: &corev1.SecurityContext{
			Privileged: new(false), AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}}
	return pod
}

// withoutSchedulerKeys copies a group's labels or annotations. The shim is trusted to write
// an identity or a memo on a pod, so it must not pass on those that a user wrote.
func withoutSchedulerKeys(written map[string]string) map[string]string {
	kept := map[string]string{}
	maps.Copy(kept, written)
	maps.DeleteFunc(kept, func(key, _ string) bool { return strings.HasPrefix(key, meta.Prefix) || key == meta.KeyMemo })
	return kept
}
