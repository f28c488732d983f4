package volume_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/core/server/servertest"
	"github.com/allot-scheduler/allot/internal/controlplane/objects"
	"github.com/allot-scheduler/allot/internal/logging"
	"github.com/allot-scheduler/allot/shims/k8s"
)

// schedule runs a core and a shim for the cluster's pods until the test ends.
func (c *cluster) schedule() {
	core := servertest.Start(c.T, server.Options{})
	shim, err := k8s.New(k8s.Options{
		Kubernetes: plane.Config, Namespace: c.name, Scheduler: c.name, Partition: "default", Cores: []string{core.Addr},
		LeaseDuration: time.Minute, Logs: logging.Discard(),
	})
	c.must(err)
	var running sync.WaitGroup
	running.Go(func() {
		if err := shim.Run(c.Context()); err != nil && c.Context().Err() == nil {
			c.Error(err)
		}
	})
	c.Cleanup(running.Wait)
}

func (c *cluster) submit(pods ...*corev1.Pod) {
	c.must(objects.CreatePods(c.Context(), client, pods...))
}

// getPod returns an empty pod for one that does not exist yet.
func (c *cluster) getPod(name string) *corev1.Pod {
	pod, _ := client.CoreV1().Pods(c.name).Get(context.WithoutCancel(c.Context()), name, metav1.GetOptions{})
	return pod
}

func (c *cluster) boundTo(pod string) (node string) {
	c.Helper()
	c.eventually(pod+" is bound", func() bool { node = c.getPod(pod).Spec.NodeName; return node != "" })
	return node
}

func (c *cluster) waitsFor(pod, reason string) {
	c.Helper()
	c.eventually(pod+" says "+reason, func() bool { return strings.Contains(fmt.Sprint(c.getPod(pod).Status.Conditions), reason) })
}

func TestAStatefulSetGetsEveryLocalDisk(t *testing.T) {
	c := newCluster(t, static)
	hostOf := map[string]string{}
	for name, disks := range map[string]int{"a": 4, "b": 1, "c": 0} {
		node := c.node(name)
		for i := range disks {
			hostOf[c.localVolume(node, fmt.Sprint(name, i), "1Gi")] = node.Name
		}
	}
	c.schedule()
	labels := objects.Labels("app=db")
	create(c, client.AppsV1().StatefulSets(c.name).Create, &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "db"}, Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(5)), PodManagementPolicy: appsv1.ParallelPodManagement, Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template:             corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: c.pod("").Spec},
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: c.pvcSpec()}},
	}})
	for i := range 5 {
		node := c.boundTo(fmt.Sprint("db-", i))
		if disk := c.getPVC(fmt.Sprint("data-db-", i)).Spec.VolumeName; hostOf[disk] != node {
			t.Errorf("db-%d is on %s, with the disk %q", i, node, disk)
		}
	}

	c.pvc("extra")
	c.submit(c.pod("extra", "extra"))
	c.waitsFor("extra", "no free PersistentVolume")
	late := c.node("late")
	c.localVolume(late, "late", "1Gi")
	if node := c.boundTo("extra"); node != late.Name {
		t.Errorf("the extra pod is on %s", node)
	}
}

func TestAPodIsBoundOnlyOnceItsVolumeIsProvisioned(t *testing.T) {
	c := newCluster(t, driver)
	c.node("a")
	c.node("b")
	c.schedule()
	scratch := c.pod("scratch")
	scratch.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{
		Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: c.pvcSpec()}},
	}}}
	c.submit(c.pod("slow", "data"), scratch)
	c.waitsFor("slow", "does not exist")
	c.pvc("data")
	first := c.asked("data").Annotations["volume.kubernetes.io/selected-node"]

	if made, node := c.provision("scratch-tmp"), c.boundTo("scratch"); made != node {
		t.Errorf("the ephemeral volume is on %s, and its pod on %s", made, node)
	}
	if node := c.getPod("slow").Spec.NodeName; node != "" {
		t.Fatalf("the pod was bound to %s without its volume", node)
	}

	c.giveUp("data")
	if made, node := c.provision("data"), c.boundTo("slow"); made != node || node == first {
		t.Errorf("after failing on %s, the volume is on %s, and its pod on %s", first, made, node)
	}
}

func TestAGangThatSharesAClaimStartsWhereItsVolumeIs(t *testing.T) {
	c := newCluster(t, driver)
	c.node("a")
	c.node("b")
	c.pvc("data")
	c.schedule()
	members := []*corev1.Pod{c.pod("x", "data"), c.pod("y", "data")}
	for _, pod := range members {
		pod.Labels = objects.Labels("applicationId=gang")
		pod.Annotations = map[string]string{
			"yunikorn.apache.org/task-group-name": "all",
			"yunikorn.apache.org/task-groups":     `[{"name": "all", "minMember": 2, "minResource": {"cpu": "100m"}}]`,
		}
	}
	c.submit(members...)
	if made, x, y := c.provision("data"), c.boundTo("x"), c.boundTo("y"); x != made || y != made {
		t.Errorf("the volume is on %s, and the members on %s and %s", made, x, y)
	}
}
