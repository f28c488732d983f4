package deploy

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestEveryOptionGivesObjectsThatKubernetesTakes(t *testing.T) {
	r := newRelease(t, "options")
	r.mustHelm("lint", "--strict", chart)
	r.mustHelm("install", "allot", chart, "-f", "testdata/everything.yaml")

	secrets, err := cp.Client.CoreV1().Secrets(r.namespace).List(t.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/component=credentials"})
	if err != nil || len(secrets.Items) > 0 {
		t.Errorf("%d Secrets were generated beside the existing ones, %v", len(secrets.Items), err)
	}
	shim, err := cp.Client.AppsV1().Deployments(r.namespace).Get(t.Context(), "allot-shim-gpu", metav1.GetOptions{})
	must(t, err)
	const secondCoreFirst = "--core=allot-core-1.options.svc:9090,allot-core-2.options.svc:9090,allot-core-0.options.svc:9090"
	if container := shim.Spec.Template.Spec.Containers[0]; !strings.Contains(strings.Join(container.Args, " "), secondCoreFirst) || container.Image != "example.com/allot:20270102" {
		t.Errorf("the second partition's shim runs %s with %q", container.Image, container.Args)
	}

	// The API server does not know this kind.
	monitors := r.mustHelm("template", "allot", chart, "--kube-version=1.30.0", "--set=serviceMonitor.enabled=true", "--show-only=templates/servicemonitor.yaml")
	if count := strings.Count(monitors, "kind: ServiceMonitor"); count != 3 {
		t.Errorf("%d ServiceMonitors in:\n%s", count, monitors)
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	r := newRelease(t, "slips")
	for values, want := range map[string]string{
		"gateway.auth=none":                 "/gateway/auth",
		"core.replica=3":                    "'replica' not allowed",
		"partitions={GPU}":                  "/partitions/0",
		"defaults.log.level=warn":           "/defaults/log",
		"manageDefaults=false,defaults.a=b": "would have no effect",
	} {
		_, err := r.helm("install", "allot", chart, "--set="+values)
		wantError(t, err, want)
	}
}
