package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/allot-scheduler/allot/internal/testprocess"
)

func (s *site) template(application string) (corev1.PodTemplateSpec, *metav1.LabelSelector) {
	pod := s.pod(application, "", "1")
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec}, &metav1.LabelSelector{MatchLabels: pod.Labels}
}

// awaitCount polls a number in a workload's status.
func awaitCount[T any](s *site, get func(context.Context, string, metav1.GetOptions) (T, error), name string, want int32, count func(T) int32) {
	s.t.Helper()
	eventually(s.t, func() error {
		workload, err := get(s.ctx, name, metav1.GetOptions{})
		if err == nil && count(workload) != want {
			return fmt.Errorf("%s has %d of its %d pods", name, count(workload), want)
		}
		return err
	})
}

// The controllers and KWOK act on the whole cluster, so this site has it alone.
func TestWorkloadsUnderTheirRealControllers(t *testing.T) {
	s := newSiteAlone(t)
	nodes := s.addNodes(4, "8")
	controllers, err := s.StartControllerManager(s.ctx, "deployment", "replicaset", "statefulset", "daemonset", "job", "persistentvolume-binder")
	check(t, err)
	defer controllers.Stop()
	kubelets, err := s.StartKWOK(s.ctx)
	check(t, err)
	defer kubelets.Stop()
	claim, err := s.Client.CoreV1().PersistentVolumeClaims(s.name).Create(s.ctx, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "slow"}, Spec: s.addStorageClass(s.name+"-slow", "example.com/slow"),
	}, metav1.CreateOptions{})
	check(t, err)
	s.start(elect...)

	s.runDaemonSet(len(nodes))
	s.runDeployment()
	s.runStatefulSet(nodes[:2])
	s.runDocumentedJob()
	s.runGangWithASlowVolume(claim, nodes[3])
	s.awaitAgreement()
}

func (s *site) runDaemonSet(nodes int) {
	sets := s.Client.AppsV1().DaemonSets(s.name)
	set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "agent"}}
	set.Spec.Template, set.Spec.Selector = s.template("agent")
	_, err := sets.Create(s.ctx, set, metav1.CreateOptions{})
	check(s.t, err)
	awaitCount(s, sets.Get, set.Name, int32(nodes), func(set *appsv1.DaemonSet) int32 { return set.Status.NumberReady })
}

// runDeployment rolls out one pod a node, and then a new version. That needs the old pods' anti-affinity to end with them.
func (s *site) runDeployment() {
	deployments := s.Client.AppsV1().Deployments(s.name)
	web := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: appsv1.DeploymentSpec{Replicas: new(int32(4))}}
	web.Spec.Template, web.Spec.Selector = s.template("web")
	web.Spec.Template.Spec.Affinity = onePerHost(web.Spec.Selector)
	_, err := deployments.Create(s.ctx, web, metav1.CreateOptions{})
	check(s.t, err)
	awaitCount(s, deployments.Get, web.Name, 4, func(web *appsv1.Deployment) int32 { return web.Status.ReadyReplicas })

	web.Spec.Template.Annotations = map[string]string{"version": "2"}
	_, err = deployments.Update(s.ctx, web, metav1.UpdateOptions{})
	check(s.t, err)
	eventually(s.t, func() error {
		hosts := map[string]bool{}
		for _, pod := range s.list(running) {
			if pod.Annotations["version"] == "2" {
				hosts[pod.Spec.NodeName] = true
			}
		}
		if len(hosts) != 4 {
			return fmt.Errorf("the new version runs on %d of 4 nodes", len(hosts))
		}
		return nil
	})
}

func onePerHost(selector *metav1.LabelSelector) *corev1.Affinity {
	return &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: selector}},
	}}
}

var gibibyte = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}

func (s *site) addStorageClass(name, provisioner string) corev1.PersistentVolumeClaimSpec {
	_, err := s.Client.StorageV1().StorageClasses().Create(s.ctx, &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: provisioner, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}, metav1.CreateOptions{})
	check(s.t, err)
	return corev1.PersistentVolumeClaimSpec{
		StorageClassName: &name, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources: corev1.VolumeResourceRequirements{Requests: gibibyte},
	}
}

// addLocalVolume adds a volume that only one node can reach. A provisioner names the claim that it is for.
func (s *site) addLocalVolume(claim corev1.PersistentVolumeClaimSpec, node string, owner *corev1.ObjectReference) {
	_, err := s.Client.CoreV1().PersistentVolumes().Create(s.ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: *claim.StorageClassName + "-" + node},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: *claim.StorageClassName, Capacity: gibibyte, AccessModes: claim.AccessModes, ClaimRef: owner,
			PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/data"}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
			}}}},
		},
	}, metav1.CreateOptions{})
	check(s.t, err)
}

func (s *site) runStatefulSet(nodes []*corev1.Node) {
	claim := s.addStorageClass(s.name+"-local", "kubernetes.io/no-provisioner")
	for _, node := range nodes {
		s.addLocalVolume(claim, node.Name, nil)
	}
	sets := s.Client.AppsV1().StatefulSets(s.name)
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "store"}, Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(len(nodes))), PodManagementPolicy: appsv1.ParallelPodManagement,
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: claim}},
	}}
	set.Spec.Template, set.Spec.Selector = s.template("store")
	_, err := sets.Create(s.ctx, set, metav1.CreateOptions{})
	check(s.t, err)
	awaitCount(s, sets.Get, set.Name, int32(len(nodes)), func(set *appsv1.StatefulSet) int32 { return set.Status.ReadyReplicas })
	for _, node := range nodes {
		if on := s.list(func(pod *corev1.Pod) bool {
			return pod.Labels["applicationId"] == "store" && pod.Spec.NodeName == node.Name
		}); len(on) != 1 {
			s.t.Errorf("node %s has one volume and %d of the set's pods", node.Name, len(on))
		}
	}
}

// runDocumentedJob runs the gang Job of the manual.
func (s *site) runDocumentedJob() {
	root, err := testprocess.Root()
	check(s.t, err)
	page, err := os.ReadFile(filepath.Join(root, "docs", "gangs.md"))
	check(s.t, err)
	job := &batchv1.Job{}
	check(s.t, yaml.UnmarshalStrict(regexp.MustCompile("(?s)```yaml\n(apiVersion: batch/v1.*?)```").FindSubmatch(page)[1], job))
	job.Spec.Template.Spec.SchedulerName = s.name
	jobs := s.Client.BatchV1().Jobs(s.name)
	_, err = jobs.Create(s.ctx, job, metav1.CreateOptions{})
	check(s.t, err)
	awaitCount(s, jobs.Get, job.Name, *job.Spec.Completions, func(job *batchv1.Job) int32 { return job.Status.Succeeded })
}

// runGangWithASlowVolume plays a provisioner that takes its time over one member's volume.
func (s *site) runGangWithASlowVolume(claim *corev1.PersistentVolumeClaim, node *corev1.Node) {
	members := s.gangJob("slow", 2, "1", hard)
	members[0].Spec.NodeSelector = map[string]string{corev1.LabelHostname: node.Name}
	members[0].Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
	}}}
	s.shim.Pause() // A gang starts without a member that comes a second late.
	s.create(members...)
	s.shim.Resume()
	s.awaitWaiting(skipped, "waiting for volumes", members...)
	s.awaitBound(s.create(s.pod("quick", "quick", "1"))...)

	s.addLocalVolume(claim.Spec, node.Name, &corev1.ObjectReference{Namespace: s.name, Name: claim.Name, UID: claim.UID})
	s.awaitBound(members...)
}
