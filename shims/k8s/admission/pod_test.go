package admission_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

const (
	filtering     = "admissionController.filtering."
	accessControl = "admissionController.accessControl."
)

func wantPod(t *testing.T, got *corev1.Pod, scheduler string, labels, annotations pairs) {
	t.Helper()
	if got.Spec.SchedulerName != scheduler {
		t.Errorf("scheduler %q, want %q", got.Spec.SchedulerName, scheduler)
	}
	if diff := cmp.Diff([]pairs{labels, annotations}, []pairs{got.Labels, got.Annotations}); diff != "" {
		t.Errorf("labels and annotations (-want +got):\n%s", diff)
	}
}

func TestPodsAreHandedOver(t *testing.T) {
	start(t, nil)
	alice, namespace := as("alice", "research"), newNamespace(t, "team", nil)
	recorded := pairs{meta.KeyUserInfo: alice.annotation, meta.KeyAllowPreemption: "true"}

	t.Run("with a generated ID", func(t *testing.T) {
		id := "yunikorn-" + namespace + "-autogen"
		wantPod(t, alice.mustCreate(t, namespace, newPod(nil, nil)), "allot", pairs{meta.KeyApplicationID: id, "applicationId": id}, recorded)
	})
	t.Run("with their own ID and queue", func(t *testing.T) {
		pod := newPod(pairs{meta.KeyApplicationID: "job", meta.KeyQueue: "root.a", "queue": "root.b"}, nil)
		pod.Spec.SchedulerName = "volcano"
		wantPod(t, alice.mustCreate(t, namespace, pod), "allot",
			pairs{meta.KeyApplicationID: "job", "applicationId": "job", meta.KeyQueue: "root.a", "queue": "root.a"}, recorded)
		alice.wantWarning(t, `label queue says "root.b"`)
	})
	t.Run("whatever labels they borrow from the scheduler", func(t *testing.T) {
		labels := pairs{"spark-app-selector": "spark-1", "app": "yunikorn", "app.kubernetes.io/name": "allot"}
		wantPod(t, alice.mustCreate(t, namespace, newPod(labels, nil)), "allot", labels, recorded)
	})
	t.Run("with the word of a new PriorityClass", func(t *testing.T) {
		class, err := cp.Client.SchedulingV1().PriorityClasses().Create(t.Context(), &schedulingv1.PriorityClass{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "steady-", Annotations: pairs{meta.KeyAllowPreemption: "false"}},
		}, metav1.CreateOptions{})
		must(t, err)
		pod := newPod(pairs{"applicationId": "job"}, nil)
		pod.Spec.PriorityClassName = class.Name
		var created *corev1.Pod
		eventually(t, func() error { // The API server's own cache must learn of the class.
			created, err = alice.create(t, namespace, pod)
			return err
		})
		wantPod(t, created, "allot", pod.Labels, pairs{meta.KeyUserInfo: alice.annotation, meta.KeyAllowPreemption: "false"})
	})
	t.Run("but not with device claims", func(t *testing.T) {
		pod := newPod(nil, nil)
		pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new("gpu")}}
		wantPod(t, alice.mustCreate(t, namespace, pod), corev1.DefaultSchedulerName, nil, nil)
	})
	t.Run("but not the scheduler's own", func(t *testing.T) {
		pod := newPod(pairs{"app.kubernetes.io/name": "allot"}, nil)
		wantPod(t, alice.mustCreate(t, home, pod), corev1.DefaultSchedulerName, pod.Labels, nil)
	})
	t.Run("but not the system's", func(t *testing.T) {
		wantPod(t, alice.mustCreate(t, metav1.NamespaceSystem, newPod(nil, nil)), corev1.DefaultSchedulerName, nil, nil)
	})
}

func TestNamespaceFilters(t *testing.T) {
	start(t, pairs{
		filtering + "processNamespaces":   `^batch-, ^spark\-"?`,
		filtering + "bypassNamespaces":    "^batch-web",
		filtering + "noLabelNamespaces":   "^spark-",
		filtering + "generateUniqueAppId": "true",
		filtering + "keepSchedulerName":   "true",
	})
	alice := as("alice")
	for _, c := range []struct {
		prefix            string
		annotations       pairs
		managed, labelled bool
	}{
		{"batch", nil, true, true},
		{"spark", nil, true, false},
		{"batch-web", nil, false, false},
		{"other", nil, false, false},
		{"other", pairs{meta.KeyNamespaceEnable: "true"}, true, true},
		{"batch", pairs{meta.KeyNamespaceEnable: "no"}, false, false},
		{"batch", pairs{meta.KeyNamespaceGenerateID: "false"}, true, false},
		{"spark", pairs{meta.KeyNamespaceGenerateID: "true"}, true, true},
	} {
		// The pod follows its namespace at once, before any cache or registration can know of it.
		namespace := newNamespace(t, c.prefix, c.annotations)
		pod := alice.mustCreate(t, namespace, newPod(nil, nil))
		managed := pod.Spec.SchedulerName == "allot" && pod.Annotations[meta.KeyUserInfo] == alice.annotation
		labelled := pod.Labels["applicationId"] == namespace+"-uniqueautogen"
		if managed != c.managed || labelled != c.labelled {
			t.Errorf("%+v: got scheduler %s, %v, %v", c, pod.Spec.SchedulerName, pod.Labels, pod.Annotations)
		}
	}

	namespace, pod := newNamespace(t, "batch", nil), newPod(nil, nil)
	pod.Spec.SchedulerName = "volcano"
	wantPod(t, alice.mustCreate(t, namespace, pod), "volcano", nil, nil)

	must(t, putConfigMap(t, alice, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "allot-configs"}}))
	eventually(t, func() error {
		if name := alice.mustCreate(t, namespace, pod).Spec.SchedulerName; name != "allot" {
			return fmt.Errorf("after the edit, the scheduler is still %s", name)
		}
		return nil
	})
}

func TestTaskGroupsAreChecked(t *testing.T) {
	start(t, nil)
	alice, namespace := as("alice"), newNamespace(t, "gangs", nil)
	const sizeless, good = `[{"name":"w","minMember":2}]`, `[{"name":"w","minMember":0,"minResource":{"cpu":"1"}}]`

	hard := pairs{meta.KeyTaskGroups: sizeless, meta.KeyPolicyParameters: "gangSchedulingStyle=Hard"}
	_, err := alice.create(t, namespace, newPod(nil, hard))
	wantRefusal(t, err, `group "w": minResource is missing`)
	for _, kind := range workloadKinds {
		wantRefusal(t, kind.create(t, alice, namespace, hard).err, "minResource is missing")
	}

	alice.mustCreate(t, namespace, newPod(nil, pairs{meta.KeyTaskGroups: sizeless}))
	alice.wantWarning(t, "will run without a gang")
	alice.mustCreate(t, namespace, newPod(nil, pairs{meta.KeyTaskGroups: good, meta.KeyPolicyParameters: "gangSchedulingStyle=hard"}))
	alice.wantWarning(t, "is read as Hard")
	alice.mustCreate(t, namespace, newPod(nil, pairs{meta.KeyTaskGroups: good, meta.KeyTaskGroupName: "workers"}))
	alice.wantWarning(t, `"workers" is none of the task groups`)
}
