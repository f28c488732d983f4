package deploy

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/controlplane/objects"
	"github.com/allot-scheduler/allot/internal/testprocess"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

// onThisMachine gives the webhook a free port, and saves processes that would only stand by.
func onThisMachine(t *testing.T) string {
	_, port, err := net.SplitHostPort(testprocess.FreeAddress(t))
	must(t, err)
	return "--set=admission.port=" + port + ",admission.replicas=1,gateway.replicas=1"
}

// submit creates a pod that names no scheduler, once the webhook gives it to the wanted one.
func submit(t *testing.T, scheduler string, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	pods := cp.Client.CoreV1().Pods(pod.Namespace)
	eventually(t, func() error {
		tried, err := pods.Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && tried.Spec.SchedulerName != scheduler {
			return fmt.Errorf("%s is for the scheduler %s", pod.Name, tried.Spec.SchedulerName)
		}
		return err
	})
	created, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
	must(t, err)
	return created
}

func awaitBound(t *testing.T, pod *corev1.Pod) {
	t.Helper()
	eventually(t, func() error {
		stored, err := cp.Client.CoreV1().Pods(pod.Namespace).Get(t.Context(), pod.Name, metav1.GetOptions{})
		if err == nil && stored.Spec.NodeName == "" {
			return fmt.Errorf("%s is not bound: %+v", pod.Name, stored.Status.Conditions)
		}
		return err
	})
}

// awaitText waits until a reply has all the fragments.
func awaitText(t *testing.T, get func() (string, error), fragments ...string) {
	t.Helper()
	eventually(t, func() error {
		text, err := get()
		for _, fragment := range fragments {
			if err == nil && !strings.Contains(text, fragment) {
				return fmt.Errorf("no %s in %.2000s", fragment, text)
			}
		}
		return err
	})
}

func TestInstallScheduleUpgradeAndUninstall(t *testing.T) {
	r := newRelease(t, "allot")
	newNamespace(t, "research", nil)
	r.mustHelm("install", "allot", chart, onThisMachine(t), "--set-json", `defaults={"event.ringBufferCapacity":1000000}`)
	k := r.run()

	const gateway = "allot-gateway.allot.svc:9080"
	token := string(r.secret("allot-reader-token")["token"])
	application := func() (string, error) {
		return k.get("https", gateway, "/ws/v1/partition/default/application/yunikorn-research-autogen", token)
	}
	first := submit(t, "allot", objects.Pod("research", "first", "", "1", "1Gi"))
	awaitBound(t, first)
	awaitText(t, application, string(first.UID), `"user":"admin"`, `"root.research"`)

	// The shim needs other rights to show a gang that lacks nodes, and the webhook must let its placeholder in.
	driver := objects.Pod("research", "driver", "", "1", "1Gi", "applicationId=gang")
	driver.Annotations = pairs{
		meta.KeyTaskGroupName: "driver",
		meta.KeyTaskGroups:    `[{"name":"driver","minMember":1,"minResource":{"cpu":"1"}},{"name":"worker","minMember":1,"minResource":{"cpu":"64"}}]`,
	}
	submit(t, "allot", driver)
	awaitText(t, func() (string, error) {
		pods, err := cp.Client.CoreV1().Pods("research").List(t.Context(), metav1.ListOptions{})
		return fmt.Sprint(pods), err
	}, meta.KeyPlaceholder, corev1.PodReasonUnschedulable)

	for name, metric := range map[string]string{
		"allot-core.allot.svc:9080/ws/v1/metrics": "yunikorn_",
		"allot-shim.allot.svc:9081/metrics":       "allot_shim_leader",
		"allot-admission.allot.svc:9082/metrics":  "controller_runtime_webhook_requests_total",
		gateway + "/ws/v1/partitions":             `"default"`,
	} {
		address, path, _ := strings.Cut(name, "/")
		get := func(token string) (string, error) {
			return k.fetch("https", k.resolve(address), "allot-gateway.allot.svc", "/"+path, token)
		}
		awaitText(t, func() (string, error) { return get(token) }, metric)
		_, err := get("")
		wantError(t, err, "401")
	}

	commandLineReadsThroughForwardedPorts(t, k)

	for _, denied := range [][4]string{
		{"core", "list", "pods", ""},
		{"gateway", "list", "pods", ""},
		{"shim", "get", "secrets", "allot-admission"},
		{"shim", "list", "secrets", ""},
		{"shim", "update", "configmaps", "allot-configs"},
		{"shim", "update", "pods", ""},
		{"admission", "get", "secrets", "allot-shim-token"},
		{"admission", "create", "pods", ""},
	} {
		if r.may(denied[0], denied[1], denied[2], denied[3]) {
			t.Errorf("RBAC allows %q", denied)
		}
	}

	upgradeKeepsCredentials(t, r)
	_, err := r.helm("upgrade", "allot", chart, "--reuse-values", "--set-json", `defaults={"queues.yaml":"partitions: [{name: default, queues: [{name: a.b}]}]"}`)
	wantError(t, err, "queues.yaml: ")

	// Both ends must have read the new token for the next session to begin.
	k.refreshVolumes()
	k.component("core")[0].Kill()
	second := submit(t, "allot", objects.Pod("research", "second", "", "1", "1Gi"))
	awaitBound(t, second)
	awaitText(t, application, string(first.UID), string(second.UID))

	for _, shim := range k.component("shim") {
		if strings.Contains(shim.Stderr(), "Leading") {
			shim.Stop()
			break
		}
	}
	awaitBound(t, submit(t, "allot", objects.Pod("research", "by-the-standby", "", "1", "1Gi")))

	// With everything down, users' pods are refused but Allot's own can start.
	k.stop()
	third := objects.Pod("research", "third", "", "1", "1Gi")
	_, err = cp.Client.CoreV1().Pods("research").Create(t.Context(), third, metav1.CreateOptions{})
	wantError(t, err, "failed calling webhook")
	for _, p := range k.pods {
		k.admit(p.Pod)
	}

	r.mustHelm("uninstall", "allot")
	submit(t, corev1.DefaultSchedulerName, third)
	if _, err := cp.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(t.Context(), "allot-admission", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Error(errors.Join(errors.New("the uninstall left a webhook"), err))
	}
}

func commandLineReadsThroughForwardedPorts(t *testing.T, k *kubelet) {
	files := k.component("gateway")[0].volumes["credentials"]
	get := testprocess.Start(t, testprocess.Program(t, "cmd/allot"), "get", "queues",
		"--core", k.resolve("allot-core-0.allot.svc:9090")+","+k.resolve("allot-core-1.allot.svc:9090"),
		"--core-ca-file", filepath.Join(files, "core-ca.crt"), "--core-token-file", filepath.Join(files, "reader-token"))
	if !get.Wait().Success() || !strings.Contains(get.Stdout(), "research") {
		t.Errorf("allot get queues printed %s", get.Stdout())
	}
}

func upgradeKeepsCredentials(t *testing.T, r *release) {
	state := func() map[string]map[string][]byte {
		secrets := map[string]map[string][]byte{}
		for _, name := range []string{"shim-token", "reader-token", "core-tls", "http-tls", "admission"} {
			secrets[name] = r.secret("allot-" + name)
		}
		return secrets
	}
	registration := func() int64 {
		hooks, err := cp.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(t.Context(), "allot-admission", metav1.GetOptions{})
		must(t, err)
		return hooks.Generation
	}
	before, registered := state(), registration()
	r.mustHelm("upgrade", "allot", chart, "--reset-then-reuse-values", "--set", "image.tag=next")
	if !cmp.Equal(before, state()) {
		t.Error("the upgrade changed a Secret")
	}
	if registration() != registered {
		t.Error("the upgrade changed the webhook's registration")
	}

	must(t, cp.Client.CoreV1().Secrets(r.namespace).Delete(t.Context(), "allot-shim-token", metav1.DeleteOptions{}))
	r.mustHelm("upgrade", "allot", chart, "--reuse-values")
	for name, data := range state() {
		if replaced := !cmp.Equal(data, before[name]); replaced != (name == "shim-token") {
			t.Errorf("after the shim's token was deleted, %s: replaced is %t", name, replaced)
		}
	}
}
