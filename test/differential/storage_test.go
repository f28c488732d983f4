package differential

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	storagehelper "k8s.io/component-helpers/storage/volume"

	"github.com/allot-scheduler/allot/internal/controlplane/objects"
)

const (
	plainDriver   = "plain.example.com"
	meteredDriver = "metered.example.com" // It publishes its capacity.
	ebsDriver     = "ebs.csi.aws.com"     // It serves the built-in EBS volumes.
	finalizer     = "example.com/hold"
)

var sizes = []string{"1Gi", "5Gi", "20Gi"}

type storage struct {
	classes     []*storagev1.StorageClass
	capacities  []*storagev1.CSIStorageCapacity
	csiNodes    []*storagev1.CSINode
	attachments []*storagev1.VolumeAttachment
	volumes     []*corev1.PersistentVolume
	pvcs        []*corev1.PersistentVolumeClaim
	owners      map[*corev1.PersistentVolumeClaim]*corev1.Pod // Of ephemeral volumes.
}

func name(format string, args ...any) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: fmt.Sprintf(format, args...)}
}

func (w *world) size() corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(oneOf(w, sizes...))}
}

func (w *world) makeStorage() {
	w.owners = map[*corev1.PersistentVolumeClaim]*corev1.Pod{}
	for _, c := range [][2]string{
		{"local", storagehelper.NotSupportedProvisioner}, {"static", storagehelper.NotSupportedProvisioner},
		{"plain", plainDriver}, {"metered", meteredDriver}, {"ebs", "kubernetes.io/aws-ebs"},
	} {
		w.classes = append(w.classes, w.class(c[0], c[1]))
	}
	w.classes = append(w.classes, &storagev1.StorageClass{ObjectMeta: name("immediate"), Provisioner: plainDriver})
	for range 30 {
		w.volume("local").Spec.NodeAffinity = confinedTo(corev1.LabelHostname, w.nodeName())
	}
	for range 10 {
		w.volume(oneOf(w, "static", "static", "plain", "metered")).Spec.NodeAffinity = w.volumeAffinity()
	}
	for i := range 4 {
		w.capacities = append(w.capacities, &storagev1.CSIStorageCapacity{
			ObjectMeta: name("capacity-%d", i), StorageClassName: "metered",
			NodeTopology:      oneOf(w, nil, &metav1.LabelSelector{MatchLabels: objects.Labels(w.labels(nodeLabels[:1])...)}, &metav1.LabelSelector{MatchLabels: objects.Labels("rack=r1")}),
			Capacity:          new(resource.MustParse(oneOf(w, sizes...))),
			MaximumVolumeSize: oneOf(w, nil, new(resource.MustParse("2Gi"))),
		})
	}
	for _, node := range w.nodes {
		w.csiNodes = append(w.csiNodes, w.csiNode(node.Name))
		if zone, ok := node.Labels[corev1.LabelTopologyZone]; ok && w.percent(80) {
			node.Labels["topology."+ebsDriver+"/zone"] = zone
		}
	}
}

func (w *world) class(className, provisioner string) *storagev1.StorageClass {
	class := &storagev1.StorageClass{ObjectMeta: name("%s", className), Provisioner: provisioner, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)}
	if w.percent(60) {
		for _, l := range someOf(w, 2, nodeLabels[:2]...) {
			class.AllowedTopologies = append(class.AllowedTopologies, corev1.TopologySelectorTerm{
				MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: l.key, Values: someOf(w, 2, l.values...)}},
			})
		}
	}
	return class
}

func (w *world) csiNode(node string) *storagev1.CSINode {
	csiNode := &storagev1.CSINode{ObjectMeta: name("%s", node)}
	csiNode.Annotations = map[string]string{corev1.MigratedPluginsAnnotationKey: "kubernetes.io/aws-ebs"}
	for _, driver := range []string{plainDriver, meteredDriver, ebsDriver} {
		csiNode.Spec.Drivers = append(csiNode.Spec.Drivers, storagev1.CSINodeDriver{
			Name: driver, NodeID: node, Allocatable: oneOf(w, nil, &storagev1.VolumeNodeResources{Count: new(1 + w.Int32N(2))}),
		})
	}
	return csiNode
}

func confinedTo(key string, values ...string) *corev1.VolumeNodeAffinity {
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}},
	}}}}
}

func (w *world) volumeAffinity() *corev1.VolumeNodeAffinity {
	if w.percent(60) {
		return confinedTo(corev1.LabelTopologyZone, someOf(w, 2, zones...)...)
	}
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: several(w, func() corev1.NodeSelectorTerm {
		return corev1.NodeSelectorTerm{MatchExpressions: several(w, w.nodeRequirement)}
	})}}
}

func (w *world) volume(class string) *corev1.PersistentVolume {
	volume := &corev1.PersistentVolume{ObjectMeta: name("pv-%d", len(w.volumes)), Spec: corev1.PersistentVolumeSpec{
		StorageClassName: class, Capacity: w.size(),
		AccessModes: append(oneOf(w, nil, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}), corev1.ReadWriteOnce),
	}}
	// No two are of one size, since kube-scheduler chooses among equals by chance.
	volume.Spec.Capacity[corev1.ResourceStorage] = *resource.NewQuantity(volume.Spec.Capacity.Storage().Value()+int64(len(w.volumes)), resource.BinarySI)
	volume.Labels = objects.Labels("speed=" + oneOf(w, "fast", "slow"))
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: plainDriver, VolumeHandle: volume.Name}
	w.volumes = append(w.volumes, volume)
	return volume
}

func (w *world) pvc(namespace, pvcName string) *corev1.PersistentVolumeClaim {
	pvc := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pvcName}, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, Resources: corev1.VolumeResourceRequirements{Requests: w.size()},
	}}
	w.pvcs = append(w.pvcs, pvc)
	return pvc
}

func (w *world) bind(pvc *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	volume := w.volume("plain")
	volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: pvc.Namespace, Name: pvc.Name}
	pvc.Spec.VolumeName, pvc.Annotations = volume.Name, map[string]string{storagehelper.AnnBindCompleted: "yes"}
	if w.percent(40) {
		volume.Spec.NodeAffinity = w.volumeAffinity()
	}
	if w.percent(20) {
		volume.Spec.CSI, volume.Spec.AWSElasticBlockStore = nil, &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "vol-" + volume.Name}
	} else if w.percent(25) {
		w.attachments = append(w.attachments, &storagev1.VolumeAttachment{ObjectMeta: name("%s", volume.Name), Spec: storagev1.VolumeAttachmentSpec{
			Attacher: plainDriver, NodeName: w.nodeName(), Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume.Name},
		}})
	}
	return volume
}

func (w *world) leaveUnbound(pvc *corev1.PersistentVolumeClaim, class string) {
	pvc.Spec.StorageClassName = &class
	switch w.IntN(12) {
	case 0:
		pvc.Spec.Selector = &metav1.LabelSelector{MatchLabels: objects.Labels("speed=fast")}
	case 1:
		pvc.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	case 2:
		pvc.Annotations = map[string]string{storagehelper.AnnSelectedNode: w.nodeName()}
	case 3:
		setAside := w.volume(class)
		setAside.Spec.ClaimRef, setAside.Spec.NodeAffinity = &corev1.ObjectReference{Namespace: pvc.Namespace, Name: pvc.Name}, w.volumeAffinity()
	}
}

func (w *world) addVolumes(pod *corev1.Pod) {
	class := oneOf(w, "local", "local", "static", "plain", "metered", "ebs") // One for all, so that they compete.
	for range several(w, w.Int) {
		v := corev1.Volume{Name: fmt.Sprint("v", len(pod.Spec.Volumes))}
		pvcName := pod.Name + "-" + v.Name
		switch n := w.IntN(20); {
		case n < 3:
			v.VolumeSource = w.inlineDisk()
		case n < 6:
			v.Ephemeral = w.ephemeral(pod, pvcName, class)
		default:
			v.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: w.pvcFor(pod, pvcName, class)}
		}
		pod.Spec.Volumes = append(pod.Spec.Volumes, v)
	}
}

func (w *world) inlineDisk() corev1.VolumeSource {
	disk, readOnly := oneOf(w, "a", "b"), w.percent(50)
	return oneOf(w,
		corev1.VolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "vol-" + disk, ReadOnly: readOnly}},
		corev1.VolumeSource{GCEPersistentDisk: &corev1.GCEPersistentDiskVolumeSource{PDName: disk, ReadOnly: readOnly}},
		corev1.VolumeSource{ISCSI: &corev1.ISCSIVolumeSource{TargetPortal: "portal", IQN: "iqn.2001-04.com.example:" + disk, ReadOnly: readOnly}},
		corev1.VolumeSource{RBD: &corev1.RBDVolumeSource{CephMonitors: someOf(w, 2, "m1", "m2", "m3"), RBDImage: "image", ReadOnly: readOnly}})
}

func (w *world) ephemeral(pod *corev1.Pod, pvcName, class string) *corev1.EphemeralVolumeSource {
	pvc := w.pvc(pod.Namespace, pvcName)
	source := &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: pvc.Spec}}
	w.owners[pvc] = pod
	if pod.Spec.NodeName != "" || w.percent(30) {
		w.bind(pvc)
		return source
	}
	w.leaveUnbound(pvc, class)
	switch w.IntN(8) {
	case 0:
		delete(w.owners, pvc)
	case 1:
		pvc.Name += "-not-this-one"
	}
	return source
}

// pvcFor names a new pvc in any state, or that of an earlier pod.
func (w *world) pvcFor(pod *corev1.Pod, pvcName, class string) string {
	if w.percent(20) && len(w.running) > 0 && pod.Spec.NodeName == "" {
		for _, i := range w.Perm(len(w.running)) {
			for _, v := range w.running[i].Spec.Volumes {
				if v.PersistentVolumeClaim != nil && w.running[i].Namespace == pod.Namespace {
					return v.PersistentVolumeClaim.ClaimName
				}
			}
		}
	}
	pvc := w.pvc(pod.Namespace, pvcName)
	if pod.Spec.NodeName != "" || w.percent(30) {
		volume := w.bind(pvc)
		if w.percent(30) {
			volume.Labels[oneOf(w, corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone)] = strings.Join(someOf(w, 2, zones...), "__")
		}
		if w.percent(20) {
			pvc.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod}
		}
		return pvcName
	}
	w.leaveUnbound(pvc, class)
	switch w.IntN(30) {
	case 0:
		pvc.Spec.StorageClassName = new(oneOf(w, "immediate", "missing", ""))
	case 1:
		pvc.Finalizers = []string{finalizer} // It is deleted, and so stays terminating.
	case 2:
		return "missing"
	}
	return pvcName
}

func createAll[T any](t *testing.T, all []*T, create func(context.Context, *T, metav1.CreateOptions) (*T, error)) {
	t.Helper()
	must(t, objects.Each(t.Context(), all, func(ctx context.Context, object *T) error {
		created, err := create(ctx, object, metav1.CreateOptions{})
		if err == nil {
			*object = *created
		}
		return err
	}))
}

func (w *world) createStorage(t *testing.T, client kubernetes.Interface) {
	core, api := client.CoreV1(), client.StorageV1()
	createAll(t, []*storagev1.CSIDriver{{ObjectMeta: name(meteredDriver), Spec: storagev1.CSIDriverSpec{StorageCapacity: new(true)}}}, api.CSIDrivers().Create)
	createAll(t, w.classes, api.StorageClasses().Create)
	createAll(t, w.capacities, api.CSIStorageCapacities(namespaces[0]).Create)
	createAll(t, w.csiNodes, api.CSINodes().Create)
	createAll(t, w.attachments, api.VolumeAttachments().Create)
	createAll(t, w.volumes, core.PersistentVolumes().Create)
	must(t, objects.Each(t.Context(), w.volumes, func(ctx context.Context, volume *corev1.PersistentVolume) (err error) {
		if volume.Spec.ClaimRef == nil {
			volume.Status.Phase = corev1.VolumeAvailable
			_, err = core.PersistentVolumes().UpdateStatus(ctx, volume, metav1.UpdateOptions{})
		}
		return err
	}))
	must(t, objects.Each(t.Context(), w.pvcs, func(ctx context.Context, pvc *corev1.PersistentVolumeClaim) error {
		if pod := w.owners[pvc]; pod != nil {
			pvc.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))}
		}
		_, err := core.PersistentVolumeClaims(pvc.Namespace).Create(ctx, pvc, metav1.CreateOptions{})
		if err == nil && len(pvc.Finalizers) > 0 {
			err = core.PersistentVolumeClaims(pvc.Namespace).Delete(ctx, pvc.Name, metav1.DeleteOptions{})
		}
		return err
	}))
}

func liftFinalizers(ctx context.Context, client kubernetes.Interface) error {
	pvcs, err := client.CoreV1().PersistentVolumeClaims("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	return objects.Each(ctx, pvcs.Items, func(ctx context.Context, pvc corev1.PersistentVolumeClaim) (err error) {
		if len(pvc.Finalizers) > 0 {
			_, err = client.CoreV1().PersistentVolumeClaims(pvc.Namespace).Patch(ctx, pvc.Name, types.MergePatchType,
				[]byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})
		}
		return err
	})
}
