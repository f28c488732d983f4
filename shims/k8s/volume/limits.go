package volume

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	storagehelper "k8s.io/component-helpers/storage/volume"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/klog/v2"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// migration maps the cloud disks that were once built into Kubernetes to the CSI drivers that now serve them.
var migration = csitranslation.New()

func migrated(volume *corev1.PersistentVolume) *corev1.PersistentVolume {
	if migration.IsPVMigratable(volume) {
		if served, err := migration.TranslateInTreePVToCSI(klog.Background(), volume); err == nil {
			return served
		}
	}
	return volume
}

func attachPool(driver string) string { return "volumes of " + driver }

// localPool counts a node's free local volumes, so that the core does not send it more
// pods than it has disks for. A pod draws on it only until its pvc is bound.
func localPool(class string) string { return "free local volumes of class " + class }

func attachment(driver, handle string) *allotv1.Claim {
	return &allotv1.Claim{Name: "volume " + driver + "/" + handle, Pool: attachPool(driver)}
}

// attachmentOf is a volume's claim on its node's attach limit, or nil if it has no CSI driver.
func attachmentOf(volume *corev1.PersistentVolume) *allotv1.Claim {
	if csi := migrated(volume).Spec.CSI; csi != nil {
		return attachment(csi.Driver, csi.VolumeHandle)
	}
	return nil
}

// futureAttachment is the same for a volume that has yet to be made.
func futureAttachment(pvc *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) *allotv1.Claim {
	driver, err := migration.GetCSINameFromInTreeName(class.Provisioner)
	if err != nil {
		driver = class.Provisioner
	}
	return attachment(driver, "for "+keyOf(pvc))
}

func (n *needs) attach(claim *allotv1.Claim) {
	if claim != nil {
		n.claims = append(n.claims, claim)
		n.attached = append(n.attached, claim.GetName())
	}
}

// addInline claims a disk that the pod names itself. Pods on one node may share it only to read.
func (n *needs) addInline(pod *corev1.Pod, v *corev1.Volume) {
	disk := func(name string, readOnly bool) {
		n.claims = append(n.claims, &allotv1.Claim{Name: name, Exclusive: !readOnly})
	}
	switch {
	case v.GCEPersistentDisk != nil:
		disk("GCE disk "+v.GCEPersistentDisk.PDName, v.GCEPersistentDisk.ReadOnly)
	case v.AWSElasticBlockStore != nil:
		disk("EBS volume "+v.AWSElasticBlockStore.VolumeID, false)
	case v.ISCSI != nil:
		disk("iSCSI target "+v.ISCSI.IQN, v.ISCSI.ReadOnly)
	case v.RBD != nil:
		for _, monitor := range v.RBD.CephMonitors {
			disk("RBD image "+monitor+"/"+v.RBD.RBDPool+"/"+v.RBD.RBDImage, v.RBD.ReadOnly)
		}
	}
	if migration.IsInlineMigratable(v) {
		if volume, err := migration.TranslateInTreeInlineVolumeToCSI(klog.Background(), v, pod.Namespace); err == nil {
			n.attach(attachmentOf(volume))
		}
	}
}

// ClaimLimits says how many volumes of each CSI driver pods may bring to a node, and how
// many free local volumes it has of each class.
func (m *Manager) ClaimLimits(node *corev1.Node) map[string]int32 {
	limits := map[string]int32{}
	if csiNode, err := m.csiNodes.Get(node.Name); err == nil {
		for _, driver := range csiNode.Spec.Drivers {
			if driver.Allocatable != nil && driver.Allocatable.Count != nil {
				limits[attachPool(driver.Name)] = *driver.Allocatable.Count
			}
		}
	}
	for _, claim := range m.leftAttached(node.Name) {
		if limits[claim.GetPool()] > 0 {
			limits[claim.GetPool()]--
		}
	}
	for _, volume := range lookUp[*corev1.PersistentVolume](m.volumeIndex, byHost, node.Labels[corev1.LabelHostname]) {
		pool := localPool(storagehelper.GetPersistentVolumeClass(volume))
		count := limits[pool] // A volume in use still makes an entry: an absent pool has no limit.
		if isFree(volume) {
			count++
		}
		limits[pool] = count
	}
	return limits
}

// leftAttached lists the volumes that are attached to a node though no pod there uses
// them. The core cannot count those.
func (m *Manager) leftAttached(node string) []*allotv1.Claim {
	var claims []*allotv1.Claim
	for _, a := range m.attachmentsOn(node) {
		if name := a.Spec.Source.PersistentVolumeName; name != nil {
			if volume, err := m.volumes.Get(*name); err == nil && attachmentOf(volume) != nil {
				claims = append(claims, attachmentOf(volume))
			}
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for u := range m.onNode[node] {
		claims = slices.DeleteFunc(claims, func(claim *allotv1.Claim) bool { return slices.Contains(u.attached, claim.GetName()) })
	}
	return claims
}
