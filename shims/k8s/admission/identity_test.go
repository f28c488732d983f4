package admission_test

import (
	"fmt"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

func wantUser(t *testing.T, annotations pairs, want *user) {
	t.Helper()
	if got := annotations[meta.KeyUserInfo]; got != want.annotation {
		t.Errorf("user %s, want %s", got, want.annotation)
	}
}

// annotate sets an annotation of a pod, or removes it if value is nil.
func (u *user) annotate(t *testing.T, pod *corev1.Pod, key string, value *string) error {
	text := "null"
	if value != nil {
		text = fmt.Sprintf("%q", *value)
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, key, text)
	_, err := u.CoreV1().Pods(pod.Namespace).Patch(t.Context(), pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

func TestNoOneSubmitsAPodInAnothersName(t *testing.T) {
	start(t, pairs{
		filtering + "bypassNamespaces":   "^web-,^kube-system$",
		accessControl + "externalUsers":  "^notebooks$",
		accessControl + "externalGroups": "^operators$",
	})
	alice, bob := as("alice", "research"), as("bob", "sales")
	managed, bypassed := newNamespace(t, "team", nil), newNamespace(t, "web", nil)
	claiming := func(text string) *corev1.Pod { return newPod(nil, pairs{meta.KeyUserInfo: text}) }

	for _, namespace := range []string{managed, bypassed, metav1.NamespaceSystem, home} {
		for claim, want := range map[string]string{
			alice.annotation:                       `user "bob" may not submit pods as "alice"`,
			`{"user":"bob","groups":["research"]}`: `not in group "research"`,
			`{"user":"bob","USER":"alice"}`:        "may not submit pods as",
			`{}`:                                   `may not submit pods as "nobody"`,
			`alice`:                                "invalid JSON",
		} {
			_, err := bob.create(t, namespace, claiming(claim))
			wantRefusal(t, err, want)
		}
	}
	wantUser(t, bob.mustCreate(t, managed, claiming(`{"user":"bob"}`)).Annotations, bob)
	wantUser(t, bob.mustCreate(t, managed, claiming("")).Annotations, bob)

	for _, trusted := range []*user{as(jobsUser), as("notebooks"), as("carol", "operators")} {
		wantUser(t, trusted.mustCreate(t, managed, claiming(alice.annotation)).Annotations, alice)
		_, err := trusted.create(t, managed, claiming("alice"))
		wantRefusal(t, err, "invalid JSON")
	}

	for _, namespace := range []string{managed, bypassed} {
		pod := bob.mustCreate(t, namespace, newPod(nil, nil))
		wantRefusal(t, bob.annotate(t, pod, meta.KeyUserInfo, &alice.annotation), "existing pod")
		must(t, alice.annotate(t, pod, "note", new("any other annotation may change")))
	}
	wantRefusal(t, bob.annotate(t, bob.mustCreate(t, managed, newPod(nil, nil)), meta.KeyUserInfo, nil), "existing pod")
}

func TestOnlyTheShimMarksPods(t *testing.T) {
	start(t, nil)
	bob, shim, namespace := as("bob"), as(shimUser), newNamespace(t, "team", nil)
	flag := pairs{meta.KeyPlaceholder: "true"}

	for _, other := range []*user{bob, as(jobsUser)} {
		_, err := other.create(t, namespace, newPod(nil, flag))
		wantRefusal(t, err, "scheduler's own pods")
	}
	for _, kind := range workloadKinds {
		wantRefusal(t, kind.create(t, bob, namespace, flag).err, "scheduler's own pods")
	}
	pod := bob.mustCreate(t, namespace, newPod(nil, pairs{meta.KeyMemo: "copied"}))
	if memo, kept := pod.Annotations[meta.KeyMemo]; kept {
		t.Errorf("the memo %q was kept", memo)
	}
	wantRefusal(t, bob.annotate(t, pod, meta.KeyPlaceholder, new("true")), "existing pod")
	wantRefusal(t, bob.annotate(t, pod, meta.KeyMemo, new("mine")), "existing pod")

	must(t, shim.annotate(t, pod, meta.KeyMemo, new("signed")))
	wantRefusal(t, bob.annotate(t, pod, meta.KeyMemo, nil), "existing pod")
	wantPod(t, shim.mustCreate(t, namespace, newPod(nil, flag)), corev1.DefaultSchedulerName, nil, flag)
}

func TestAccessControlCanBeLoosenedAndTightened(t *testing.T) {
	alice, namespace := as("alice"), newNamespace(t, "team", nil)
	claim := pairs{meta.KeyUserInfo: alice.annotation}
	t.Run("bypassAuth", func(t *testing.T) {
		start(t, pairs{accessControl + "bypassAuth": "true"})
		wantUser(t, as("bob").mustCreate(t, namespace, newPod(nil, claim)).Annotations, alice)
		if recorded := alice.mustCreate(t, namespace, newPod(nil, nil)).Annotations[meta.KeyUserInfo]; recorded != "" {
			t.Errorf("recorded %s", recorded)
		}
	})
	t.Run("trustControllers", func(t *testing.T) {
		start(t, pairs{accessControl + "trustControllers": "false"})
		_, err := as(jobsUser).create(t, namespace, newPod(nil, claim))
		wantRefusal(t, err, "may not submit pods as")
	})
}

func TestTemplatesCarryTheirSubmitter(t *testing.T) {
	start(t, nil)
	alice, bob, namespace := as("alice", "research"), as("bob"), newNamespace(t, "team", nil)
	for _, kind := range workloadKinds {
		t.Run(kind.resource, func(t *testing.T) {
			wantRefusal(t, kind.create(t, bob, namespace, pairs{meta.KeyUserInfo: alice.annotation}).err, "may not submit pods as")

			w := kind.create(t, alice, namespace, nil)
			w.wantUser(t, alice)
			w.edit(t, bob, func(template *corev1.PodTemplateSpec) { template.Annotations = nil }).wantUser(t, alice)
			forged := w.edit(t, bob, func(template *corev1.PodTemplateSpec) { template.Annotations[meta.KeyUserInfo] = `{"user":"root"}` })
			wantRefusal(t, forged.err, "may not submit pods as")
			if kind.resource == "jobs" { // The API server allows no more.
				return
			}

			w.edit(t, bob, func(template *corev1.PodTemplateSpec) { template.Annotations["restartedAt"] = "now" }).wantUser(t, alice)
			w.edit(t, bob, func(template *corev1.PodTemplateSpec) { template.Spec.Containers[0].Image = "bobs" }).wantUser(t, bob)
			bob.wantWarning(t, `will run as "bob"`)
			rolledBack := w.edit(t, bob, func(template *corev1.PodTemplateSpec) {
				template.Spec.Containers[0].Image, template.Annotations[meta.KeyUserInfo] = "earlier", alice.annotation
			})
			rolledBack.wantUser(t, bob)
		})
	}
}

func TestRealControllersPassTheUserOn(t *testing.T) {
	start(t, nil)
	startControllers(t, "deployment", "replicaset", "job")
	alice, namespace := as("alice", "research"), newNamespace(t, "team", nil)
	for _, kind := range workloadKinds {
		if kind.resource == "deployments" || kind.resource == "jobs" {
			must(t, kind.create(t, alice, namespace, nil).err)
		}
	}
	eventually(t, func() error {
		pods, err := cp.Client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{})
		must(t, err)
		if len(pods.Items) != 2 {
			return fmt.Errorf("%d pods, want 2", len(pods.Items))
		}
		for _, pod := range pods.Items {
			wantUser(t, pod.Annotations, alice)
		}
		return nil
	})
	sets, err := cp.Client.AppsV1().ReplicaSets(namespace).List(t.Context(), metav1.ListOptions{})
	if err != nil || len(sets.Items) != 1 {
		t.Errorf("%d ReplicaSets, %v; want 1", len(sets.Items), err)
	}
}

// startControllers runs kube-controller-manager under an account of kube-system, as clusters do.
func startControllers(t *testing.T, controllers ...string) {
	accounts := cp.Client.CoreV1().ServiceAccounts(metav1.NamespaceSystem)
	account, err := accounts.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{GenerateName: "controllers-"}}, metav1.CreateOptions{})
	must(t, err)
	token, err := accounts.CreateToken(t.Context(), account.Name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	must(t, err)
	administrator := cp.Kubeconfig
	defer func() { cp.Kubeconfig = administrator }()
	cp.Kubeconfig, err = cp.KubeconfigFor(token.Status.Token)
	must(t, err)
	manager, err := cp.StartControllerManager(t.Context(), controllers...)
	must(t, err)
	t.Cleanup(func() { manager.Stop() })
}
