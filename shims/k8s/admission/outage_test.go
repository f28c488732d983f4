package admission_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/controlplane/objects"
	"github.com/allot-scheduler/allot/internal/testprocess"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

const unreachable = "failed calling webhook"

func mutatingConfiguration(t *testing.T) *registrationv1.MutatingWebhookConfiguration {
	t.Helper()
	configuration, err := cp.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(t.Context(), registration, metav1.GetOptions{})
	must(t, err)
	return configuration
}

func TestAnOutageBlocksOnlyWhatMustBeReviewed(t *testing.T) {
	webhook := start(t, pairs{filtering + "processNamespaces": "^team-,^kube-,^allot-", filtering + "bypassNamespaces": `^team\-web`})
	alice := as("alice")
	managed, bypassed, unlisted := newNamespace(t, "team", nil), newNamespace(t, "team-web", nil), newNamespace(t, "other", nil)
	optedIn := newNamespace(t, "other", pairs{meta.KeyNamespaceEnable: "true"})
	optedOut := newNamespace(t, "team", pairs{meta.KeyNamespaceEnable: "false"})
	running, deployment := alice.mustCreate(t, managed, newPod(nil, nil)), workloadKinds[0].create(t, alice, managed, nil)
	eventually(t, func() error {
		if !strings.Contains(fmt.Sprint(mutatingConfiguration(t).Webhooks), optedOut) {
			return errors.New("the registration lacks the last namespace")
		}
		return nil
	})
	webhook.Kill()

	// The API server takes a moment to follow the registration.
	eventually(t, func() error {
		_, err := alice.create(t, optedOut, newPod(nil, nil))
		return err
	})
	for _, namespace := range []string{managed, optedIn, newNamespace(t, "team", nil)} {
		_, err := alice.create(t, namespace, newPod(nil, nil))
		wantRefusal(t, err, unreachable)
	}
	for _, namespace := range []string{bypassed, unlisted, optedOut} {
		pod := alice.mustCreate(t, namespace, newPod(nil, nil))
		wantRefusal(t, alice.annotate(t, pod, meta.KeyUserInfo, new(`{"user":"root"}`)), unreachable)
		_, err := alice.create(t, namespace, newPod(nil, pairs{meta.KeyUserInfo: `{"user":"root"}`}))
		wantRefusal(t, err, unreachable)
	}
	for _, kind := range workloadKinds {
		wantRefusal(t, kind.create(t, alice, managed, nil).err, unreachable)
		wantRefusal(t, kind.create(t, alice, bypassed, pairs{meta.KeyUserInfo: `{"user":"root"}`}).err, unreachable)
		for _, namespace := range []string{bypassed, metav1.NamespaceSystem, home} {
			w := kind.create(t, alice, namespace, nil)
			must(t, w.err)
			must(t, alice.CoreV1().RESTClient().Delete().AbsPath(kind.api, "namespaces", namespace, kind.resource, w.object.GetName()).Do(t.Context()).Error())
		}
	}
	for _, namespace := range []string{metav1.NamespaceSystem, home} {
		alice.mustCreate(t, namespace, newPod(nil, pairs{meta.KeyUserInfo: alice.annotation}))
	}

	must(t, alice.annotate(t, running, "note", new("needs no review")))
	as(shimUser).mustCreate(t, managed, newPod(nil, pairs{meta.KeyPlaceholder: "true"}))
	_, err := alice.AppsV1().Deployments(managed).Patch(t.Context(), deployment.object.GetName(), types.MergePatchType, []byte(`{"spec":{"replicas":0}}`), metav1.PatchOptions{})
	must(t, err)
	wantRefusal(t, deployment.edit(t, alice, func(template *corev1.PodTemplateSpec) { template.Annotations = nil }).err, unreachable)
}

func TestAColdStartOnBadSettingsKeepsTheLastGoodOnes(t *testing.T) {
	webhook := start(t, nil)
	alice, web, team := as("alice"), newNamespace(t, "web", nil), newNamespace(t, "team", nil)
	webhook.Kill()
	must(t, putConfigMap(t, alice, configMap("allot-last-good", pairs{filtering + "bypassNamespaces": "^web-"})))
	must(t, putConfigMap(t, alice, configMap("allot-configs", pairs{filtering + "bypassNamespaces": "^web-("})))
	cp.StopAPIServer()

	webhook.Process = webhook.Again()
	eventually(t, func() error { return webhook.probe(t, "/healthz") })
	wantRefusal(t, webhook.probe(t, "/readyz"), "503")
	must(t, cp.StartAPIServer(t.Context()))
	webhook.awaitCalls(t)

	for namespace, want := range map[string]string{web: corev1.DefaultSchedulerName, team: "allot"} {
		if got := alice.mustCreate(t, namespace, newPod(nil, nil)).Spec.SchedulerName; got != want {
			t.Errorf("%s: scheduler %s, want %s", namespace, got, want)
		}
	}
}

func TestReplicasThatStartTogetherAgree(t *testing.T) {
	_ = cp.Client.CoreV1().Secrets(home).Delete(t.Context(), registration, metav1.DeleteOptions{})
	front, back := testprocess.FreeAddress(t), testprocess.FreeAddress(t)
	first, second := launch(t, front, front), launch(t, back, front)
	first.awaitCalls(t)
	second.awaitCalls(t)
	settled := mutatingConfiguration(t).Generation

	second.Kill()
	second.Process = second.Again()
	second.awaitCalls(t)
	if generation := mutatingConfiguration(t).Generation; generation != settled {
		t.Errorf("a restart changed the registration: generation %d, was %d", generation, settled)
	}
	if state := second.Stop(); !state.Success() {
		t.Errorf("stopped with %s", state)
	}
}

func TestAReplicaThatCannotListenSaysSoAndRegistersNothing(t *testing.T) {
	start(t, nil)
	before := mutatingConfiguration(t).Generation
	failed := launch(t, cp.Address, testprocess.FreeAddress(t))
	if failed.Wait().Success() || !strings.Contains(failed.Stderr(), "address already in use") {
		t.Errorf("it logged %s", failed.Stderr())
	}
	if after := mutatingConfiguration(t).Generation; after != before {
		t.Error("it changed the registration")
	}
}

func TestAnEmptiedRegistrationAndSecretAreFilledAgain(t *testing.T) {
	webhook := start(t, nil)
	_, err := cp.Client.CoreV1().Secrets(home).Patch(t.Context(), registration, types.MergePatchType, []byte(`{"data":null}`), metav1.PatchOptions{})
	must(t, err)
	_, err = cp.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Patch(t.Context(), registration, types.MergePatchType, []byte(`{"webhooks":null}`), metav1.PatchOptions{})
	must(t, err)
	// A change of scope spares the test the wait for the next repair.
	newNamespace(t, "other", pairs{meta.KeyNamespaceEnable: "false"})
	eventually(t, func() error {
		if len(mutatingConfiguration(t).Webhooks) == 0 {
			return errors.New("the registration is still empty")
		}
		return nil
	})
	webhook.awaitCalls(t)
}

func TestTheLargestScopeIsAValidCondition(t *testing.T) {
	var namespaces []*corev1.Namespace
	for i := range 2 * 601 {
		namespaces = append(namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name:        fmt.Sprintf("many-%t-%051d", i%2 == 0, i),
			Annotations: pairs{meta.KeyNamespaceEnable: fmt.Sprint(i%2 == 0)},
		}})
	}
	must(t, objects.Each(t.Context(), namespaces, func(ctx context.Context, namespace *corev1.Namespace) error {
		_, err := cp.Client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
		return err
	}))
	t.Cleanup(func() { // No controller runs that would remove a deleted namespace.
		must(t, objects.Each(context.Background(), namespaces, func(ctx context.Context, namespace *corev1.Namespace) error {
			_, err := cp.Client.CoreV1().Namespaces().Patch(ctx, namespace.Name, types.MergePatchType, []byte(`{"metadata":{"annotations":null}}`), metav1.PatchOptions{})
			return err
		}))
	})
	start(t, pairs{filtering + "bypassNamespaces": "^many-true"})
	last := namespaces[len(namespaces)-2].Name
	if got := as("alice").mustCreate(t, last, newPod(nil, nil)).Spec.SchedulerName; got != "allot" {
		t.Errorf("a namespace beyond the limit has the scheduler %s", got)
	}
}
