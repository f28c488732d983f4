package volume

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	storagehelper "k8s.io/component-helpers/storage/volume"
)

// subject is something that was read from the caches, or found missing.
type subject struct {
	kind subjectKind
	name string
}

type subjectKind int

const (
	aPVC subjectKind = iota
	aVolume
	aClass // With its free volumes and its capacity.
	aDriver
)

// watcher wants to know when one of its subjects changes. Caches are read and subjects
// recorded under one hold of the manager's lock, and an informer takes the lock after it
// has changed its cache, so no change is missed.
type watcher struct {
	subjects []subject
	notify   func()
}

func (m *Manager) watch(w *watcher, subjects []subject) {
	for _, s := range w.subjects {
		leave(m.watchers, s, w)
	}
	w.subjects = subjects
	for _, s := range subjects {
		join(m.watchers, s, w)
	}
}

func (m *Manager) changed(kind subjectKind, name string) {
	var notify []func()
	m.mu.Lock()
	for w := range m.watchers[subject{kind, name}] {
		notify = append(notify, w.notify)
	}
	m.mu.Unlock()
	for _, call := range notify {
		call()
	}
}

func (m *Manager) follow(factory informers.SharedInformerFactory) error {
	core, storage := factory.Core().V1(), factory.Storage().V1()
	return errors.Join(
		onChange(core.PersistentVolumes().Informer(), m.volumeChanged),
		onTouch(core.PersistentVolumeClaims().Informer(), func(pvc *corev1.PersistentVolumeClaim) { m.changed(aPVC, keyOf(pvc)) }),
		onTouch(storage.StorageClasses().Informer(), func(class *storagev1.StorageClass) { m.changed(aClass, class.Name) }),
		onTouch(storage.CSIStorageCapacities().Informer(), func(c *storagev1.CSIStorageCapacity) { m.changed(aClass, c.StorageClassName) }),
		onTouch(storage.CSIDrivers().Informer(), func(driver *storagev1.CSIDriver) { m.changed(aDriver, driver.Name) }),
		onTouch(storage.CSINodes().Informer(), func(node *storagev1.CSINode) { m.listener.NodeChanged(node.Name) }),
		onTouch(storage.VolumeAttachments().Informer(), func(a *storagev1.VolumeAttachment) { m.listener.NodeChanged(a.Spec.NodeName) }),
	)
}

func (m *Manager) volumeChanged(before, after *corev1.PersistentVolume) {
	for _, volume := range []*corev1.PersistentVolume{before, after} {
		if volume == nil {
			continue
		}
		m.changed(aVolume, volume.Name)
		for _, pvc := range pvcOf(volume) {
			m.changed(aPVC, pvc)
		}
		hosts := hostsOf(volume)
		for _, host := range hosts {
			for _, node := range lookUp[*corev1.Node](m.nodeIndex, byHost, host) {
				m.listener.NodeChanged(node.Name)
			}
		}
		// When a local volume is used up, its node's limit says so. Telling every
		// waiting pod as well would take the square of their number.
		class := storagehelper.GetPersistentVolumeClass(volume)
		if isFree(volume) && (volume == after || len(hosts) == 0 || !m.anyFree(class)) {
			m.changed(aClass, class)
		}
	}
}

func (m *Manager) anyFree(class string) bool {
	keys, _ := m.volumeIndex.IndexKeys(byClass, class)
	return len(keys) > 0
}

// onChange calls handle with an object before and after each change. One may be nil.
func onChange[T any](informer cache.SharedIndexInformer, handle func(before, after *T)) error {
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { handle(nil, object.(*T)) },
		UpdateFunc: func(before, after any) { handle(before.(*T), after.(*T)) },
		DeleteFunc: func(object any) {
			if unknown, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = unknown.Obj
			}
			handle(object.(*T), nil)
		},
	})
	return err
}

// onTouch calls handle with the last known state of each object that comes, changes or goes.
func onTouch[T any](informer cache.SharedIndexInformer, handle func(*T)) error {
	return onChange(informer, func(before, after *T) {
		if after == nil {
			after = before
		}
		handle(after)
	})
}
