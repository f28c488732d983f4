package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// operator makes pods from the templates in a file under testdata, as the operator that wrote them would.
type operator struct {
	site      *site
	templates corev1.PodList
	made      int
}

func (s *site) operator(file string) *operator {
	text, err := os.ReadFile(filepath.Join("testdata", file))
	check(s.t, err)
	o := &operator{site: s}
	check(s.t, yaml.UnmarshalStrict(text, &o.templates))
	return o
}

func (o *operator) create(template string, count int) (pods []*corev1.Pod) {
	for _, item := range o.templates.Items {
		for i := 0; item.Name == template && i < count; i++ {
			o.made++
			pod := item.DeepCopy()
			pod.Namespace, pod.Name = o.site.name, fmt.Sprint(template, "-", o.made)
			pod.Spec.SchedulerName, pod.Labels[partitionLabel] = o.site.name, o.site.partition
			pods = append(pods, pod)
		}
	}
	return o.site.create(pods...)
}

func TestTheSparkOperatorsPods(t *testing.T) {
	s := startSite(t, "{name: spark}")
	spark := s.operator("spark.yaml")
	s.addNodes(1, "2")
	submitter := s.awaitBound(spark.create("submitter", 1)...)
	driver := spark.create("driver", 1)
	s.awaitWaiting(unschedulable, "", driver...)
	s.awaitPlaceholders(2)
	s.awaitEvent(s.name, "GangScheduling", `"hard" is read as Hard`)
	s.awaitEvent(s.name, "GangScheduling", `the unknown key "priority" is ignored`)
	s.awaitEvent(s.name, "Scheduling", "allow-preemption should be an annotation")

	s.addNodes(1, "2")
	s.awaitBound(driver...)
	s.succeed(submitter...)
	executors := s.awaitBound(spark.create("executor", 2)...)
	s.awaitEvent(s.name, "TaskGroupSizeMismatch", "memory=896Mi")
	s.awaitUsage("root.spark", 3000)
	if queue, err := s.queue("root.spark"); queue.GetAllocatedResource()["memory"] != 3*896<<20 {
		t.Errorf("the queue uses %v (%v), want 3 times 896Mi", queue.GetAllocatedResource(), err)
	}

	// A rerun under the same ID is a gang again.
	s.succeed(append(executors, driver...)...)
	s.awaitBound(spark.create("driver", 1)...)
	s.awaitHeld(2000)
}

func TestKubeRaysPods(t *testing.T) {
	s := startSite(t, "{name: ray}", oneQueue)
	ray := s.operator("ray.yaml")
	s.addNodes(1, "5")
	members := append(ray.create("head", 1), ray.create("worker", 2)...)
	s.awaitWaiting(unschedulable, "", members...)
	s.awaitPlaceholders(1)

	s.addNodes(1, "1")
	s.awaitBound(members...)
	extra := ray.create("worker", 1)
	s.awaitWaiting(unschedulable, "", extra...)
	s.awaitWaiting(unschedulable, "", s.create(s.pod("rival", "rival", "1"))...)
	s.awaitBound(ray.create("submitter", 1)...)
	s.addNodes(1, "3")
	s.awaitBound(extra...)
	s.awaitAgreement()
}
