package admission

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

// guardedAnnotations are those that not everyone may write. They are checked in every namespace,
// since a pod anywhere can name the scheduler itself.
var guardedAnnotations = []string{meta.KeyUserInfo, meta.KeyPlaceholder, meta.KeyMemo}

// changed reports whether the request sets, alters or removes an annotation.
func (r *review) changed(key string) bool {
	return r.pod.annotation(key) != r.old.annotation(key)
}

func (r *review) checkPodUpdate() error {
	for _, key := range guardedAnnotations {
		if r.changed(key) && (key != meta.KeyUserInfo || !r.settings.Admission.BypassAuth) {
			return fmt.Errorf("annotation %s cannot be added to, changed on or removed from an existing pod", key)
		}
	}
	return nil
}

// checkSchedulerMarks keeps what the shim writes on pods off a new pod or a template.
func (r *review) checkSchedulerMarks() error {
	if r.changed(meta.KeyPlaceholder) && meta.IsPlaceholder(&r.pod.Metadata) {
		return fmt.Errorf("annotation %s is for the scheduler's own pods", meta.KeyPlaceholder)
	}
	// A memo comes along innocently when a pod is copied or restored from a backup.
	if r.changed(meta.KeyMemo) {
		delete(r.pod.Metadata.Annotations, meta.KeyMemo)
	}
	return nil
}

// settleUser decides in whose name a new pod, or the pods of a template, will run.
func (r *review) settleUser(managed bool) error {
	if r.settings.Admission.BypassAuth {
		return nil
	}
	claimed, previous := r.pod.annotation(meta.KeyUserInfo), r.old.annotation(meta.KeyUserInfo)
	switch {
	case claimed != "" && r.trusted():
		if claimed == previous {
			return nil
		}
		_, err := meta.User(&r.pod.Metadata)
		return err

	// Whoever changes what a workload runs becomes its user. That also lets a rollback through,
	// which brings back an earlier user with the earlier containers. A Job's template is fixed.
	case r.old != nil && r.resource != "jobs" && !r.pod.sameWork(r.old):
		if managed || claimed != "" {
			r.recordRequester()
		}

	// A manifest that replaces a workload lacks the annotation. To drop it would restart the
	// pods in the name of their controller.
	case claimed == "" && previous != "":
		metav1.SetMetaDataAnnotation(&r.pod.Metadata, meta.KeyUserInfo, previous)

	case claimed != previous:
		if err := r.checkOwnName(); err != nil {
			return err
		}
		r.recordRequester() // in full, since leaving out a group would escape its limit

	case managed && r.old == nil:
		r.recordRequester()
	}
	return nil
}

// trusted reports whether the requester may act in another's name.
func (r *review) trusted() bool {
	access := &r.settings.Admission
	return access.TrustControllers && access.SystemUsers.Match(r.requester.Username) ||
		access.ExternalUsers.Match(r.requester.Username) ||
		slices.ContainsFunc(r.requester.Groups, access.ExternalGroups.Match)
}

// checkOwnName passes an annotation that claims no more than the requester has.
func (r *review) checkOwnName() error {
	claim, err := meta.User(&r.pod.Metadata)
	if err != nil {
		return err
	}
	const remedy = "remove annotation " + meta.KeyUserInfo + ", or have an administrator add you to admissionController.accessControl.externalUsers"
	if claim.User != r.requester.Username {
		return fmt.Errorf("user %q may not submit pods as %.80q: %s", r.requester.Username, claim.User, remedy)
	}
	for _, group := range claim.Groups {
		if !slices.Contains(r.requester.Groups, group) {
			return fmt.Errorf("user %q is not in group %.80q: %s", r.requester.Username, group, remedy)
		}
	}
	return nil
}

func (r *review) recordRequester() {
	if before, err := meta.User(&r.pod.Metadata); err == nil && before.User != meta.Nobody && before.User != r.requester.Username {
		r.warnings = append(r.warnings, fmt.Sprintf("the pods will run as %q, who changed their containers, and not as %.80q", r.requester.Username, before.User))
	}
	user := meta.UserInfo{User: r.requester.Username, Groups: r.requester.Groups}
	metav1.SetMetaDataAnnotation(&r.pod.Metadata, meta.KeyUserInfo, user.Annotation())
}
