package volume

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/tools/cache"
	storagehelper "k8s.io/component-helpers/storage/volume"
)

// The names of the indexes.
const (
	byClass = "class"
	byPVC   = "pvc"
	byHost  = "host"
	byNode  = "node"
)

// caches are the informers' views of the cluster. A lister's only error is "not found".
type caches struct {
	pvcs     corelisters.PersistentVolumeClaimLister
	volumes  corelisters.PersistentVolumeLister
	nodes    corelisters.NodeLister
	classes  storagelisters.StorageClassLister
	drivers  storagelisters.CSIDriverLister
	csiNodes storagelisters.CSINodeLister

	volumeIndex, nodeIndex, capacityIndex, attachmentIndex cache.Indexer
}

func (c *caches) open(factory informers.SharedInformerFactory) error {
	core, storage := factory.Core().V1(), factory.Storage().V1()
	pvcs, volumes, nodes := core.PersistentVolumeClaims(), core.PersistentVolumes(), core.Nodes()
	capacities, attachments := storage.CSIStorageCapacities().Informer(), storage.VolumeAttachments().Informer()
	*c = caches{
		pvcs: pvcs.Lister(), volumes: volumes.Lister(), nodes: nodes.Lister(),
		classes: storage.StorageClasses().Lister(), drivers: storage.CSIDrivers().Lister(), csiNodes: storage.CSINodes().Lister(),
		volumeIndex: volumes.Informer().GetIndexer(), nodeIndex: nodes.Informer().GetIndexer(),
		capacityIndex: capacities.GetIndexer(), attachmentIndex: attachments.GetIndexer(),
	}
	var errs []error
	for _, informer := range []cache.SharedIndexInformer{pvcs.Informer(), volumes.Informer(), storage.CSINodes().Informer(), capacities, attachments} {
		errs = append(errs, informer.SetTransform(dropManagedFields))
	}
	return errors.Join(append(errs,
		volumes.Informer().AddIndexers(cache.Indexers{byClass: index(classIfFree), byPVC: index(pvcOf), byHost: index(hostsOf)}),
		nodes.Informer().AddIndexers(cache.Indexers{byHost: index(func(n *corev1.Node) []string { return []string{n.Labels[corev1.LabelHostname]} })}),
		capacities.AddIndexers(cache.Indexers{byClass: index(func(c *storagev1.CSIStorageCapacity) []string { return []string{c.StorageClassName} })}),
		attachments.AddIndexers(cache.Indexers{byNode: index(func(a *storagev1.VolumeAttachment) []string { return []string{a.Spec.NodeName} })}),
	)...)
}

// dropManagedFields trims no more than that, because pvcs and volumes are written back.
func dropManagedFields(object any) (any, error) {
	if meta, ok := object.(metav1.Object); ok {
		meta.SetManagedFields(nil)
	}
	return object, nil
}

func index[T any](keys func(T) []string) cache.IndexFunc {
	return func(object any) ([]string, error) { return keys(object.(T)), nil }
}

func lookUp[T any](indexer cache.Indexer, index, key string) []T {
	objects, _ := indexer.ByIndex(index, key) // It fails only for an index that does not exist.
	found := make([]T, len(objects))
	for i, object := range objects {
		found[i] = object.(T)
	}
	return found
}

func (c *caches) attachmentsOn(node string) []*storagev1.VolumeAttachment {
	return lookUp[*storagev1.VolumeAttachment](c.attachmentIndex, byNode, node)
}

func isFree(volume *corev1.PersistentVolume) bool {
	return volume != nil && volume.Spec.ClaimRef == nil && volume.DeletionTimestamp == nil && volume.Status.Phase == corev1.VolumeAvailable
}

func classIfFree(volume *corev1.PersistentVolume) []string {
	if !isFree(volume) {
		return nil
	}
	return []string{storagehelper.GetPersistentVolumeClass(volume)}
}

func pvcOf(volume *corev1.PersistentVolume) []string {
	if ref := volume.Spec.ClaimRef; ref != nil {
		return []string{ref.Namespace + "/" + ref.Name}
	}
	return nil
}

func keyOf(pvc *corev1.PersistentVolumeClaim) string { return pvc.Namespace + "/" + pvc.Name }
