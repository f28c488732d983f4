package volume

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	storagehelper "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
)

// unbound is a pvc that waits for its first consumer, with the ways to give it a volume.
type unbound struct {
	pvc *corev1.PersistentVolumeClaim
	// candidates are the existing volumes that suit it.
	candidates []*corev1.PersistentVolume
	// local holds those that name their hosts, by host, and elsewhere the rest, with
	// the smallest first. They are made when a volume is first chosen.
	local     map[string][]*corev1.PersistentVolume
	elsewhere []*corev1.PersistentVolume
	// A new volume can be made for a node that is within all of these. It is nil if the class makes none.
	provisioning []reach
}

func provisions(class *storagev1.StorageClass) bool {
	return class.Provisioner != "" && class.Provisioner != storagehelper.NotSupportedProvisioner
}

func (m *Manager) optionsFor(pvc *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) *unbound {
	u := &unbound{pvc: pvc}
	if provisions(class) {
		u.provisioning = []reach{allowedTopologies(class), m.withCapacity(pvc, class)}
	}
	if node, chosen := pvc.Annotations[storagehelper.AnnSelectedNode]; chosen {
		if provisions(class) {
			u.provisioning = append(u.provisioning, named(corev1.NodeSelectorOpIn, node))
		}
		return u
	}
	u.candidates = m.candidates(pvc, class)
	return u
}

func (u *unbound) arrange() {
	u.local = make(map[string][]*corev1.PersistentVolume, len(u.candidates))
	for _, volume := range u.candidates {
		hosts := hostsOf(volume)
		for _, host := range hosts {
			u.local[host] = append(u.local[host], volume)
		}
		if len(hosts) == 0 {
			u.elsewhere = append(u.elsewhere, volume)
		}
	}
	slices.SortFunc(u.elsewhere, smallerFirst)
}

// candidates is the volume that is set aside for the pvc, or else the free ones that suit it.
func (m *Manager) candidates(pvc *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) []*corev1.PersistentVolume {
	suits := func(volume *corev1.PersistentVolume) bool {
		match, _ := storagehelper.FindMatchingVolume(pvc, []*corev1.PersistentVolume{volume}, nil, nil, false, true)
		return match != nil // Nothing matches a selector that does not parse.
	}
	if b := m.bindings[pvc.UID]; b != nil && b.volume != nil {
		return []*corev1.PersistentVolume{b.volume}
	}
	for _, volume := range lookUp[*corev1.PersistentVolume](m.volumeIndex, byPVC, keyOf(pvc)) {
		if storagehelper.GetPersistentVolumeClass(volume) == class.Name && suits(volume) {
			return []*corev1.PersistentVolume{volume}
		}
	}
	return slices.DeleteFunc(lookUp[*corev1.PersistentVolume](m.volumeIndex, byClass, class.Name), func(volume *corev1.PersistentVolume) bool {
		return !suits(volume) || !storagehelper.CheckAccessModes(pvc, volume)
	})
}

func smallerFirst(a, b *corev1.PersistentVolume) int {
	return cmp.Or(a.Spec.Capacity.Storage().Cmp(*b.Spec.Capacity.Storage()), cmp.Compare(a.Name, b.Name))
}

// withCapacity is where the class has room for the pvc, if its driver publishes that.
func (m *Manager) withCapacity(pvc *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) reach {
	size, sized := pvc.Spec.Resources.Requests[corev1.ResourceStorage]
	driver, err := m.drivers.Get(class.Provisioner)
	if !sized || err != nil || !ptr.Deref(driver.Spec.StorageCapacity, false) {
		return everywhere
	}
	var roomy []reach
	for _, capacity := range lookUp[*storagev1.CSIStorageCapacity](m.capacityIndex, byClass, class.Name) {
		if largest := cmp.Or(capacity.MaximumVolumeSize, capacity.Capacity); largest != nil && largest.Cmp(size) >= 0 {
			roomy = append(roomy, labelled(capacity.NodeTopology))
		}
	}
	return union(roomy...)
}

// takesLocalVolume reports whether the pvc is sure to use up a free volume of the pod's host.
func (u *unbound) takesLocalVolume() bool {
	return u.provisioning == nil && isFree(u.candidates[0]) &&
		!slices.ContainsFunc(u.candidates, func(volume *corev1.PersistentVolume) bool { return len(hostsOf(volume)) == 0 })
}

// reaches must all hold of a node for the pvc to get a volume there. "A candidate, or
// A and B" is written "a candidate or A, and a candidate or B", which needs no product.
func (u *unbound) reaches() []reach {
	existing := make([]reach, len(u.candidates))
	for i, volume := range u.candidates {
		existing[i] = affinityOf(volume)
	}
	anyExisting := union(existing...)
	if u.provisioning == nil {
		return []reach{anyExisting}
	}
	all := make([]reach, len(u.provisioning))
	for i, r := range u.provisioning {
		all[i] = union(anyExisting, r)
	}
	return all
}

// choose picks the smallest candidate that the node can reach and that is not taken, or
// else nil for a new volume. It is not ok if neither is possible.
func (u *unbound) choose(node *corev1.Node, taken func(*corev1.PersistentVolume) bool) (_ *corev1.PersistentVolume, ok bool) {
	if u.local == nil {
		u.arrange()
	}
	usable := func(volume *corev1.PersistentVolume) bool { return !taken(volume) && affinityOf(volume).includes(node) }
	var best *corev1.PersistentVolume
	if i := slices.IndexFunc(u.elsewhere, usable); i >= 0 {
		best = u.elsewhere[i]
	}
	for _, volume := range u.local[node.Labels[corev1.LabelHostname]] {
		if usable(volume) && (best == nil || smallerFirst(volume, best) < 0) {
			best = volume
		}
	}
	return best, best != nil || u.provisioning != nil && allInclude(u.provisioning, node)
}

// chooseAll picks for each pvc in turn, and never one volume twice. If it fails, it
// returns the pvc that got none.
func chooseAll(all []*unbound, node *corev1.Node, taken map[string]struct{}) (volumes []*corev1.PersistentVolume, lacking *unbound) {
	for _, u := range all {
		volume, ok := u.choose(node, func(volume *corev1.PersistentVolume) bool {
			_, isTaken := taken[volume.Name]
			return isTaken || slices.Contains(volumes, volume)
		})
		if !ok {
			return nil, u
		}
		volumes = append(volumes, volume)
	}
	return volumes, nil
}
