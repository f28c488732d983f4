package volume_test

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelper "k8s.io/component-helpers/storage/volume"

	"github.com/allot-scheduler/allot/internal/controlplane/objects"
)

// Which nodes a volume allows is checked against kube-scheduler, in test/differential.
// These tests cover what happens over time.

const static = storagehelper.NotSupportedProvisioner

func TestAWaitingPodFollowsItsStorage(t *testing.T) {
	o := newCluster(t, static).observe()
	a, b, pod := o.node("a"), o.node("b"), o.pod("p", "data")
	o.untilBlocked(pod, `"data" does not exist`)
	o.pvc("data")
	o.untilBlocked(pod, "no free PersistentVolume")
	o.localVolume(a, "first", "1Gi")
	o.untilAllowed(pod, a.Name)
	o.localVolume(b, "second", "1Gi")
	o.untilAllowed(pod, a.Name, b.Name)
	o.must(client.CoreV1().PersistentVolumeClaims(o.name).Delete(t.Context(), "data", metav1.DeleteOptions{}))
	o.untilBlocked(pod, "is being deleted")

	pod.Spec.NodeName = a.Name
	if constraints, why := o.add(pod); why != "" || len(constraints.GetVolumeSelectors()) > 0 {
		t.Errorf("a running pod got %q and %v", why, constraints)
	}
}

func TestAWaitingPodFollowsStorageCapacity(t *testing.T) {
	o := newCluster(t, "metered.example.com").observe()
	pod := o.pod("p", "data")
	o.pvc("data")
	o.untilAllowed(pod)
	create(o.cluster, client.StorageV1().CSIStorageCapacities(o.name).Create, &storagev1.CSIStorageCapacity{
		ObjectMeta: metav1.ObjectMeta{Name: "room"}, StorageClassName: o.name, Capacity: new(resource.MustParse("1Gi")),
		NodeTopology: &metav1.LabelSelector{MatchLabels: objects.Labels(corev1.LabelHostname + "=roomy")},
	})
	create(o.cluster, client.StorageV1().CSIDrivers().Create, &storagev1.CSIDriver{
		ObjectMeta: metav1.ObjectMeta{Name: "metered.example.com"}, Spec: storagev1.CSIDriverSpec{StorageCapacity: new(true)},
	})
	o.untilAllowed(pod, "roomy")
}

func TestTwoPodsNeverGetOneVolume(t *testing.T) {
	o := newCluster(t, static).observe()
	node, pool := o.node("a"), "free local volumes of class "+o.name
	large, small := o.localVolume(node, "large", "9Gi"), o.localVolume(node, "small", "2Gi")
	o.untilLimit(node, pool, 2)
	var pods []*corev1.Pod
	for _, name := range []string{"x", "y", "z"} {
		o.pvc(name)
		pods = append(pods, o.pod(name, name))
		o.untilAllowed(pods[len(pods)-1], node.Name)
	}

	x, y := o.reserve(pods[0], node), o.reserve(pods[1], node)
	_, err := o.Reserve(pods[2], node)
	o.fails(err, `has no volume for PersistentVolumeClaim "z"`)
	y.Release()
	z := o.reserve(pods[2], node)
	o.must(errors.Join(<-o.ready(x), <-o.ready(z)))

	if x, y, z := o.getPVC("x").Spec.VolumeName, o.getPVC("y").Spec.VolumeName, o.getPVC("z").Spec.VolumeName; x != small || y != "" || z != large {
		t.Errorf("the volumes are %q, %q and %q", x, y, z)
	}
	o.untilLimit(node, pool, 0)
	o.untilBlocked(pods[1], "no free PersistentVolume")
	if again := o.reserve(pods[0], node); again != nil {
		t.Error("a pod with a bound volume has something to wait for")
	}
}

func TestAVolumeThatAnotherSchedulerTookIsNotOverwritten(t *testing.T) {
	c := newCluster(t, static)
	ours, theirs := c.observe(), c.observe()
	node := c.node("a")
	only := c.localVolume(node, "only", "1Gi")
	c.pvc("ours")
	c.pvc("theirs")
	ourPod, theirPod := c.pod("ours", "ours"), c.pod("theirs", "theirs")
	ours.untilAllowed(ourPod, node.Name)
	theirs.untilAllowed(theirPod, node.Name)

	late := ours.reserve(ourPod, node)
	c.must(<-theirs.ready(theirs.reserve(theirPod, node)))
	c.fails(<-ours.ready(late), "has been modified")
	if got := c.getPVC("theirs").Spec.VolumeName; got != only {
		t.Errorf("their volume is %q", got)
	}
}

func TestASlowVolumeDelaysOnlyItsOwnPod(t *testing.T) {
	o := newCluster(t, driver).observe()
	node, slow, quick := o.node("a"), o.pod("slow", "slow"), o.pod("quick", "quick")
	o.pvc("slow")
	o.pvc("quick")
	o.untilAllowed(slow)
	o.untilAllowed(quick)

	ctx, cancel := context.WithCancel(t.Context())
	slowResult, reservation := make(chan error, 1), o.reserve(slow, node)
	go func() { slowResult <- reservation.Ready(ctx) }()
	o.asked("slow")
	quickResult := o.ready(o.reserve(quick, node))
	o.provision("quick")
	o.must(<-quickResult)
	cancel()
	o.fails(<-slowResult, `"slow" is still not bound`)

	o.untilAllowed(slow, node.Name) // The provisioner is at work for this node.
	secondTry := o.ready(o.reserve(slow, node))
	o.provision("slow")
	o.must(<-secondTry)
}

func TestAPodIsFreedWhenTheProvisionerGivesUp(t *testing.T) {
	o := newCluster(t, driver).observe()
	pod := o.pod("p", "data")
	o.pvc("data")
	o.untilAllowed(pod)
	result := o.ready(o.reserve(pod, o.node("a")))
	o.giveUp("data")
	o.fails(<-result, "the provisioner could not make a volume")
	o.untilAllowed(pod)
}

func TestPodsThatShareAClaimShareItsVolume(t *testing.T) {
	o := newCluster(t, driver).observe()
	a, b := o.node("a"), o.node("b")
	first, near, far := o.pod("first", "data"), o.pod("near", "data"), o.pod("far", "data")
	o.pvc("data")
	o.untilAllowed(first)

	abandoned, nearReservation, farReservation := o.reserve(first, a), o.reserve(near, a), o.reserve(far, b)
	abandoned.Release()
	nearResult, farResult := o.ready(nearReservation), o.ready(farReservation)
	if node := o.provision("data"); node != a.Name {
		t.Errorf("the volume was made for %s", node)
	}
	o.must(<-nearResult)
	o.fails(<-farResult, "cannot reach")
	o.untilAllowed(far, a.Name)
}

func TestAVolumeLeftAttachedCountsAgainstItsNode(t *testing.T) {
	o := newCluster(t, driver).observe()
	node, pod, pool := o.node("a"), o.pod("p", "data"), "volumes of "+driver
	create(o.cluster, client.StorageV1().CSINodes().Create, &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: node.Name}, Spec: storagev1.CSINodeSpec{
		Drivers: []storagev1.CSINodeDriver{{Name: driver, NodeID: "a", Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(3))}}},
	}})
	o.untilLimit(node, pool, 3)
	o.pvc("data")
	o.untilAllowed(pod)
	result := o.ready(o.reserve(pod, node))
	o.provision("data")
	o.must(<-result)

	create(o.cluster, client.StorageV1().VolumeAttachments().Create, &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: o.name}, Spec: storagev1.VolumeAttachmentSpec{
		Attacher: driver, NodeName: node.Name, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new(o.name + "-data")},
	}})
	o.untilLimit(node, pool, 2) // The pod's shape does not name the volume yet.
	o.add(pod)
	o.untilLimit(node, pool, 3)
	o.Forget(pod.UID)
	o.untilLimit(node, pool, 2)
	o.must(client.StorageV1().VolumeAttachments().Delete(t.Context(), o.name, metav1.DeleteOptions{}))
	o.untilLimit(node, pool, 3)
}
