package deploy

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/controlplane/objects"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

const yunikornQueues = `
partitions:
  - name: default
    queues:
      - name: root
        submitacl: '*'
        queues:
          - name: etl
            resources: {max: {vcore: 4}}
`

// installYuniKorn creates the objects of a YuniKorn installation that the switch has to deal with.
func installYuniKorn(t *testing.T, namespace string) (*appsv1.Deployment, *corev1.ConfigMap) {
	ctx, create := t.Context(), metav1.CreateOptions{}
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, Labels: pairs{"app": "yunikorn"}}
	}
	selector := pairs{"app": "yunikorn", "component": "yunikorn-scheduler"}
	scheduler, err := cp.Client.AppsV1().Deployments(namespace).Create(ctx, &appsv1.Deployment{
		ObjectMeta: named("yunikorn-scheduler"),
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: selector},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector}, Spec: objects.Pod("", "", "", "", "").Spec},
		},
	}, create)
	must(t, err)
	_, err = cp.Client.CoreV1().Services(namespace).Create(ctx, &corev1.Service{
		ObjectMeta: named("yunikorn-service"), Spec: corev1.ServiceSpec{Selector: selector, Ports: []corev1.ServicePort{{Port: 9080}}},
	}, create)
	must(t, err)
	_, err = cp.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(ctx,
		&registrationv1.MutatingWebhookConfiguration{ObjectMeta: named("yunikorn-admission-controller-mutations")}, create)
	must(t, err)
	defaults, err := cp.Client.CoreV1().ConfigMaps(namespace).Create(ctx,
		&corev1.ConfigMap{ObjectMeta: named("yunikorn-defaults"), Data: pairs{"queues.yaml": yunikornQueues}}, create)
	must(t, err)
	return scheduler, defaults
}

// The test follows "Switching over" in docs/migrating-from-yunikorn.md.
func TestTakingOverFromYuniKorn(t *testing.T) {
	ctx, r := t.Context(), newRelease(t, "yunikorn")
	scheduler, defaults := installYuniKorn(t, r.namespace)
	newNamespace(t, "etl", nil)
	running := objects.Pod("etl", "running", "yunikorn", "1", "1Gi", "applicationId=nightly", "queue=root.etl")
	running.Spec.NodeName = "node"
	running = submit(t, "yunikorn", running)
	waiting := submit(t, "yunikorn", objects.Pod("etl", "waiting", "yunikorn", "1", "1Gi", "applicationId=nightly", "queue=root.etl"))
	placeholder := objects.Pod("etl", "tg-half-placed-w-0123456789", "yunikorn", "1", "1Gi", meta.KeyApplicationID+"=half-placed")
	placeholder.Spec.NodeName, placeholder.Annotations = "node", pairs{meta.KeyPlaceholder: "true", meta.KeyTaskGroupName: "w"}
	submit(t, "yunikorn", placeholder)
	const application = "/ws/v1/partition/default/queue/root.etl/application/nightly"

	install := []string{"upgrade", "--install", "allot", chart, "-f", chart + "/values-yunikorn.yaml", onThisMachine(t), "--set=core.replicas=1,shim.replicas=1"}
	_, err := r.helm(append(install, "--set=dryRun=true")...)
	wantError(t, err, "gateway.auth=open")
	install = append(install, "--set=gateway.auth=open")

	r.mustHelm(append(install, "--set=dryRun=true")...)
	k := r.run()
	awaitText(t, func() (string, error) { return k.get("http", "allot-gateway.yunikorn.svc:9080", application, "") }, string(running.UID), string(waiting.UID))
	k.stop()
	if r.may("shim", "create", "pods/binding", "") || r.may("shim", "delete", "pods", "") {
		t.Error("the dry run may write")
	}

	_, err = r.helm(install...)
	wantError(t, err, "YuniKorn still runs")
	scheduler.Spec.Replicas = new(int32)
	_, err = cp.Client.AppsV1().Deployments(r.namespace).Update(ctx, scheduler, metav1.UpdateOptions{})
	must(t, err)
	_, err = r.helm(install...)
	wantError(t, err, "left its webhooks behind")
	must(t, cp.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "app=yunikorn"}))
	must(t, cp.Client.CoreV1().Services(r.namespace).Delete(ctx, "yunikorn-service", metav1.DeleteOptions{}))

	r.mustHelm(install...)
	k = r.run()
	awaitBound(t, waiting)
	eventually(t, func() error {
		if _, err := cp.Client.CoreV1().Pods("etl").Get(ctx, placeholder.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("YuniKorn's placeholder is still there"), err)
		}
		return nil
	})
	fresh := submit(t, "yunikorn", objects.Pod("etl", "fresh", "", "1", "1Gi", "applicationId=nightly", "queue=root.etl"))
	awaitBound(t, fresh)
	awaitText(t, func() (string, error) { return k.get("http", "yunikorn-service.yunikorn.svc:9080", application, "") }, string(running.UID), string(fresh.UID))
	awaitText(t, func() (string, error) {
		return k.get("http", "yunikorn-service.yunikorn.svc:9889", "/ws/v1/partitions", "")
	}, `"default"`)
	_, err = k.get("http", "yunikorn-service.yunikorn.svc:9080", "/ws/v1/fullstatedump", "")
	wantError(t, err, "401")
	service, err := cp.Client.CoreV1().Services(r.namespace).Get(ctx, "yunikorn-service", metav1.GetOptions{})
	must(t, err)
	if service.Labels["app"] != "yunikorn" || service.Spec.Ports[0].Name != "yunikorn-core" {
		t.Errorf("YuniKorn's ServiceMonitor would not find %+v", service)
	}
	k.stop()

	r.mustHelm("uninstall", "allot")
	left, err := cp.Client.CoreV1().ConfigMaps(r.namespace).Get(ctx, defaults.Name, metav1.GetOptions{})
	must(t, err)
	if diff := cmp.Diff(defaults, left); diff != "" {
		t.Errorf("YuniKorn's ConfigMap has changed:\n%s", diff)
	}
}
