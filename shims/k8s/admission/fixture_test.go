package admission_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/controlplane"
	"github.com/allot-scheduler/allot/internal/controlplane/objects"
	"github.com/allot-scheduler/allot/internal/testprocess"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

// The tests run the real program, and reach it only through a real API server. They share that
// server and one registration, so they cannot run in parallel.

const (
	home         = "allot-system"
	registration = "allot-admission"
	shimUser     = "system:serviceaccount:allot-system:allot-shim"
	jobsUser     = "system:serviceaccount:kube-system:job-controller"
)

type pairs = map[string]string

var (
	cp     *controlplane.ControlPlane
	dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
)

func TestMain(m *testing.M) {
	ctx := context.Background()
	var err error
	if cp, err = controlplane.Start(ctx, controlplane.Options{}); err != nil {
		log.Fatal(err)
	}
	// RBAC is not what these tests are about.
	_, err = cp.Client.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "everyone"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "system:authenticated"}},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
	}, metav1.CreateOptions{})
	if err == nil {
		_, err = cp.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: home}}, metav1.CreateOptions{})
	}
	if err != nil {
		cp.Stop()
		log.Fatal(err)
	}
	status := m.Run()
	cp.Stop()
	os.Exit(status)
}

// replica is a running webhook.
type replica struct {
	*testprocess.Process
	probes string
}

// launch starts a replica that the API server reaches at front, without waiting for it.
func launch(t testing.TB, listen, front string) replica {
	probes := testprocess.FreeAddress(t)
	return replica{probes: probes, Process: testprocess.Start(t, testprocess.Program(t, "cmd/allot-k8s"), "admission",
		"--kubeconfig", cp.Kubeconfig, "--namespace", home, "--listen", listen, "--url", "https://"+front, "--http", probes)}
}

func (r replica) probe(t testing.TB, path string) error {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+r.probes+path, nil)
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", path, response.Status)
	}
	return nil
}

// start runs a webhook with the given contents of allot-configs, and waits until the API server calls it.
func start(t testing.TB, configs pairs) replica {
	t.Helper()
	if configs != nil {
		must(t, putConfigMap(t, cp.Client, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "allot-configs"}, Data: configs}))
	}
	address := testprocess.FreeAddress(t)
	r := launch(t, address, address)
	r.awaitCalls(t)
	return r
}

func (r replica) awaitCalls(t testing.TB) {
	t.Helper()
	eventually(t, func() error { return r.probe(t, "/readyz") })
	prober := as("prober")
	eventually(t, func() error {
		_, err := prober.CoreV1().Pods("default").Create(t.Context(), newPod(nil, pairs{meta.KeyPlaceholder: "true"}), dryRun)
		return refusal(err, "scheduler's own pods")
	})
	eventually(t, func() error {
		bad := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "allot-defaults"}, BinaryData: map[string][]byte{"probe.gz": nil}}
		_, err := prober.CoreV1().ConfigMaps(home).Create(t.Context(), bad, dryRun)
		return refusal(err, "probe.gz")
	})
}

// putConfigMap creates or replaces one of the scheduler's ConfigMaps, until the test ends.
func putConfigMap(t testing.TB, client kubernetes.Interface, configMap *corev1.ConfigMap) error {
	t.Cleanup(func() {
		_ = cp.Client.CoreV1().ConfigMaps(home).Delete(context.Background(), configMap.Name, metav1.DeleteOptions{})
	})
	_, err := client.CoreV1().ConfigMaps(home).Update(t.Context(), configMap, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = client.CoreV1().ConfigMaps(home).Create(t.Context(), configMap, metav1.CreateOptions{})
	}
	return err
}

// user is a client with an identity, and the warnings that it was given.
type user struct {
	kubernetes.Interface
	// annotation is how the webhook should record the user.
	annotation string

	mu       sync.Mutex
	warnings []string
}

func as(name string, groups ...string) *user {
	u := &user{annotation: meta.UserInfo{User: name, Groups: append(slices.Clone(groups), "system:authenticated")}.Annotation()}
	config := rest.CopyConfig(cp.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: name, Groups: append(groups, "system:authenticated")}
	config.WarningHandler = u
	u.Interface = kubernetes.NewForConfigOrDie(config)
	return u
}

func (u *user) HandleWarningHeader(_ int, _, text string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.warnings = append(u.warnings, text)
}

// wantWarning checks the warnings since its last call.
func (u *user) wantWarning(t *testing.T, fragment string) {
	t.Helper()
	u.mu.Lock()
	defer u.mu.Unlock()
	if !strings.Contains(strings.Join(u.warnings, "\n"), fragment) {
		t.Errorf("warnings %q, want one with %q", u.warnings, fragment)
	}
	u.warnings = nil
}

// create tries again if the answer took so long that the API server may have given up on an optional hook.
func (u *user) create(t testing.TB, namespace string, pod *corev1.Pod) (created *corev1.Pod, err error) {
	const optionalTimeout = 2 * time.Second
	for range 5 {
		started := time.Now()
		created, err = u.CoreV1().Pods(namespace).Create(t.Context(), pod, metav1.CreateOptions{})
		if time.Since(started) < optionalTimeout {
			break
		}
	}
	return created, err
}

func (u *user) mustCreate(t testing.TB, namespace string, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	created, err := u.create(t, namespace, pod)
	must(t, err)
	return created
}

func newPod(labels, annotations pairs) *corev1.Pod {
	pod := objects.Pod("", "", "", "1", "1Gi")
	pod.GenerateName, pod.Labels, pod.Annotations = "pod-", labels, annotations
	return pod
}

func newNamespace(t testing.TB, prefix string, annotations pairs) string {
	t.Helper()
	namespace, err := cp.Client.CoreV1().Namespaces().Create(t.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix + "-", Annotations: annotations}}, metav1.CreateOptions{})
	must(t, err)
	return namespace.Name
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// refusal returns nil if err has the fragment.
func refusal(err error, fragment string) error {
	if err != nil && strings.Contains(err.Error(), fragment) {
		return nil
	}
	return fmt.Errorf("got %q, want a refusal with %q", fmt.Sprint(err), fragment)
}

func wantRefusal(t *testing.T, err error, fragment string) {
	t.Helper()
	if err := refusal(err, fragment); err != nil {
		t.Error(err)
	}
}

func eventually(t testing.TB, check func() error) {
	t.Helper()
	var last error
	if wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		t.Fatal(last)
	}
}
