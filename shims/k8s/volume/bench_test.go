package volume

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"

	"github.com/allot-scheduler/allot/internal/controlplane/objects"
	"github.com/allot-scheduler/allot/shims/k8s/translate"
)

// BenchmarkAdd times the dearest case: a pod that may take any of 2,000 free disks on 1,000 nodes.
func BenchmarkAdd(b *testing.B) {
	b.Run("local", func(b *testing.B) { benchmarkAdd(b, corev1.LabelHostname) })
	b.Run("zonal", func(b *testing.B) { benchmarkAdd(b, corev1.LabelTopologyZone) })
}

// benchmarkAdd confines each disk by a label of the nodes.
func benchmarkAdd(b *testing.B, label string) {
	factory := informers.NewSharedInformerFactory(nil, 0) // It is never started.
	m, err := New(nil, factory, Listener{})
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	must(err)
	class, size := "local", corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	must(factory.Storage().V1().StorageClasses().Informer().GetStore().Add(&storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: class}, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}))
	for i := range 2000 {
		node := objects.Node(fmt.Sprint("node-", i/2), "1", "1Gi", fmt.Sprint(corev1.LabelTopologyZone, "=zone-", i/2%3))
		must(m.nodeIndex.Add(node))
		must(m.volumeIndex.Add(&corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("disk-", i)},
			Spec: corev1.PersistentVolumeSpec{StorageClassName: class, Capacity: size, NodeAffinity: &corev1.VolumeNodeAffinity{
				Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term(in(label, node.Labels[label]))}},
			}},
			Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeAvailable},
		}))
	}
	pod := objects.Pod("default", "pod", "allot", "1", "")
	for _, name := range []string{"one", "two"} {
		must(factory.Core().V1().PersistentVolumeClaims().Informer().GetStore().Add(&corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: name, UID: types.UID(name)},
			Spec:       corev1.PersistentVolumeClaimSpec{StorageClassName: &class, Resources: corev1.VolumeResourceRequirements{Requests: size}},
		}))
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
		}})
		b.Run("claims="+name, func(b *testing.B) {
			for b.Loop() {
				if blocked := m.Add(pod, translate.Shape(pod, nil)); blocked != "" {
					b.Fatal(blocked)
				}
			}
		})
	}
}
