package deploy

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/allot-scheduler/allot/internal/controlplane"
	"github.com/allot-scheduler/allot/internal/controlplane/objects"
)

const chart = "helm/allot"

type pairs = map[string]string

var (
	cp      *controlplane.ControlPlane
	helmBin string
)

func TestMain(m *testing.M) {
	ctx := context.Background()
	var err error
	if helmBin, err = controlplane.Program(ctx, "helm"); err != nil {
		log.Fatal(err)
	}
	// Some distributions turn this plugin on, and it asks more of those who create owned pods.
	options := controlplane.Options{APIServerArgs: []string{"--enable-admission-plugins=OwnerReferencesPermissionEnforcement"}}
	if cp, err = controlplane.Start(ctx, options); err != nil {
		log.Fatal(err)
	}
	if _, err = cp.Client.CoreV1().Nodes().Create(ctx, objects.Node("node", "8", "32Gi"), metav1.CreateOptions{}); err != nil {
		cp.Stop()
		log.Fatal(err)
	}
	status := m.Run()
	cp.Stop()
	os.Exit(status)
}

// release is the chart, under the name allot, in a namespace that admits only restricted pods.
type release struct {
	t         *testing.T
	namespace string
}

func newRelease(t *testing.T, namespace string) *release {
	r := &release{t, namespace}
	newNamespace(t, namespace, pairs{"pod-security.kubernetes.io/enforce": "restricted"})
	home := t.TempDir()
	t.Setenv("HELM_CACHE_HOME", home)
	t.Setenv("HELM_CONFIG_HOME", home)
	t.Setenv("HELM_DATA_HOME", home)
	t.Cleanup(func() { r.mustHelm("uninstall", "allot", "--ignore-not-found") })
	return r
}

func newNamespace(t *testing.T, name string, labels pairs) {
	_, err := cp.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}, metav1.CreateOptions{})
	must(t, err)
}

func (r *release) helm(args ...string) (string, error) {
	// Not the test's context, which has ended by the time of the clean-up.
	command := exec.CommandContext(context.Background(), helmBin, append(args, "--kubeconfig", cp.Kubeconfig, "--namespace", r.namespace)...)
	output, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("helm %s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return string(output), nil
}

func (r *release) mustHelm(args ...string) string {
	r.t.Helper()
	output, err := r.helm(args...)
	must(r.t, err)
	return output
}

func (r *release) secret(name string) map[string][]byte {
	r.t.Helper()
	secret, err := cp.Client.CoreV1().Secrets(r.namespace).Get(r.t.Context(), name, metav1.GetOptions{})
	must(r.t, err)
	return secret.Data
}

// may asks RBAC whether a component's account may do something to a resource of the core group.
func (r *release) may(component, verb, resource, name string) bool {
	resource, subresource, _ := strings.Cut(resource, "/")
	review, err := cp.Client.AuthorizationV1().SubjectAccessReviews().Create(r.t.Context(), &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + r.namespace + ":allot-" + component,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: r.namespace, Verb: verb, Resource: resource, Subresource: subresource, Name: name,
			},
		},
	}, metav1.CreateOptions{})
	must(r.t, err)
	return review.Status.Allowed
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, fragment string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), fragment) {
		t.Errorf("got %v, want an error with %q", err, fragment)
	}
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	var last error
	if wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		t.Fatal(last)
	}
}
