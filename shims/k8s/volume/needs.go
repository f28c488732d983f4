package volume

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	storagehelper "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// needs is what a pod's volumes ask of a node, as the caches have it now.
type needs struct {
	blocked  error // The first reason that no node will do.
	bound    []*corev1.PersistentVolume
	unbound  []*unbound // Smallest first.
	claims   []*allotv1.Claim
	attached []string
	subjects []subject
}

func (n *needs) block(format string, args ...any) {
	if n.blocked == nil {
		n.blocked = fmt.Errorf(format, args...)
	}
}

func (n *needs) read(kind subjectKind, name string) {
	n.subjects = append(n.subjects, subject{kind, name})
}

func hasVolumes(pod *corev1.Pod) bool {
	for i := range pod.Spec.Volumes {
		v := &pod.Spec.Volumes[i]
		if v.PersistentVolumeClaim != nil || v.Ephemeral != nil || v.ISCSI != nil || v.RBD != nil || migration.IsInlineMigratable(v) {
			return true
		}
	}
	return false
}

func (m *Manager) needsOf(pod *corev1.Pod) *needs {
	n := &needs{}
	for i := range pod.Spec.Volumes {
		v := &pod.Spec.Volumes[i]
		if v.PersistentVolumeClaim == nil && v.Ephemeral == nil {
			n.addInline(pod, v)
		} else if pvc := m.pvcFor(n, pod, v); pvc != nil {
			m.addPVC(n, pod, pvc)
		}
	}
	slices.SortStableFunc(n.unbound, func(a, b *unbound) int {
		return a.pvc.Spec.Resources.Requests.Storage().Cmp(*b.pvc.Spec.Resources.Requests.Storage())
	})
	return n
}

func (m *Manager) pvcFor(n *needs, pod *corev1.Pod, v *corev1.Volume) *corev1.PersistentVolumeClaim {
	name := ephemeral.VolumeClaimName(pod, v)
	if v.Ephemeral == nil {
		name = v.PersistentVolumeClaim.ClaimName
	}
	n.read(aPVC, pod.Namespace+"/"+name)
	pvc, err := m.pvcs.PersistentVolumeClaims(pod.Namespace).Get(name)
	switch {
	case err != nil && v.Ephemeral != nil:
		n.block("PersistentVolumeClaim %q of the ephemeral volume %q has not been created yet", name, v.Name)
	case err != nil:
		n.block("PersistentVolumeClaim %q does not exist", name)
	case v.Ephemeral != nil && ephemeral.VolumeIsForPod(pod, pvc) != nil:
		n.block("PersistentVolumeClaim %q of the ephemeral volume %q belongs to another pod", name, v.Name)
	default:
		return pvc
	}
	return nil
}

func isBound(pvc *corev1.PersistentVolumeClaim) bool {
	return pvc.Spec.VolumeName != "" && metav1.HasAnnotation(pvc.ObjectMeta, storagehelper.AnnBindCompleted)
}

func (m *Manager) addPVC(n *needs, pod *corev1.Pod, pvc *corev1.PersistentVolumeClaim) {
	switch {
	case pvc.DeletionTimestamp != nil:
		n.block("PersistentVolumeClaim %q is being deleted", pvc.Name)
	case pvc.Status.Phase == corev1.ClaimLost:
		n.block("PersistentVolumeClaim %q has lost its volume %q", pvc.Name, pvc.Spec.VolumeName)
	}
	if slices.Contains(pvc.Spec.AccessModes, corev1.ReadWriteOncePod) {
		n.claims = append(n.claims, &allotv1.Claim{Name: "ReadWriteOncePod volume " + keyOf(pvc), Exclusive: true, ClusterWide: true})
	}
	if pvc.Spec.VolumeName == "" {
		m.addUnbound(n, pod, pvc)
		return
	}
	n.read(aVolume, pvc.Spec.VolumeName)
	volume, err := m.volumes.Get(pvc.Spec.VolumeName)
	if err != nil {
		n.block("PersistentVolume %q of PersistentVolumeClaim %q does not exist", pvc.Spec.VolumeName, pvc.Name)
		return
	}
	if !isBound(pvc) {
		n.block("PersistentVolumeClaim %q is not yet bound to its volume %q", pvc.Name, volume.Name)
	}
	n.bound = append(n.bound, volume)
	n.attach(attachmentOf(volume))
}

func (m *Manager) addUnbound(n *needs, pod *corev1.Pod, pvc *corev1.PersistentVolumeClaim) {
	className := storagehelper.GetPersistentVolumeClaimClass(pvc)
	n.read(aClass, className)
	class, err := m.classes.Get(className)
	if err != nil {
		n.block("PersistentVolumeClaim %q is not bound, and its StorageClass %s does not exist", pvc.Name, cmp.Or(className, "(none)"))
		return
	}
	if provisions(class) {
		n.attach(futureAttachment(pvc, class))
	}
	if ptr.Deref(class.VolumeBindingMode, "") != storagev1.VolumeBindingWaitForFirstConsumer {
		n.block("PersistentVolumeClaim %q is not bound yet", pvc.Name)
		return
	}
	if pod.Spec.NodeName != "" || slices.ContainsFunc(n.unbound, func(u *unbound) bool { return u.pvc.UID == pvc.UID }) {
		return
	}
	n.read(aDriver, class.Provisioner)
	u := m.optionsFor(pvc, class)
	n.unbound = append(n.unbound, u)
	switch {
	case len(u.candidates) == 0 && !provisions(class):
		n.block("no free PersistentVolume of StorageClass %s suits PersistentVolumeClaim %q", className, pvc.Name)
	case u.takesLocalVolume():
		n.claims = append(n.claims, &allotv1.Claim{Name: "volume for " + keyOf(pvc), Pool: localPool(className)})
	}
}
