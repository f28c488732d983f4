package admission_test

import (
	"encoding/json"
	"fmt"
	"path"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// workloadKind is a kind of object with a pod template.
type workloadKind struct {
	api, resource string
	// spec is JSON with %s in the place of the template.
	spec     string
	restart  corev1.RestartPolicy
	template []string
}

const selected = `{"selector":{"matchLabels":{"app":"x"}},"template":%s}`

var (
	inSpec        = []string{"spec", "template"}
	workloadKinds = []workloadKind{
		{"apis/apps/v1", "deployments", selected, corev1.RestartPolicyAlways, inSpec},
		{"apis/apps/v1", "replicasets", selected, corev1.RestartPolicyAlways, inSpec},
		{"apis/apps/v1", "statefulsets", selected, corev1.RestartPolicyAlways, inSpec},
		{"apis/apps/v1", "daemonsets", selected, corev1.RestartPolicyAlways, inSpec},
		{"api/v1", "replicationcontrollers", `{"template":%s}`, corev1.RestartPolicyAlways, inSpec},
		{"apis/batch/v1", "jobs", `{"template":%s}`, corev1.RestartPolicyNever, inSpec},
		{
			"apis/batch/v1", "cronjobs", `{"schedule":"@daily","jobTemplate":{"spec":{"template":%s}}}`,
			corev1.RestartPolicyNever, []string{"spec", "jobTemplate", "spec", "template"},
		},
	}
)

// workload is the API server's answer to a request.
type workload struct {
	kind   workloadKind
	object unstructured.Unstructured
	err    error
}

func (k workloadKind) send(t *testing.T, request *rest.Request, namespace, name string, body []byte) workload {
	w := workload{kind: k}
	result := request.AbsPath(path.Join(k.api, "namespaces", namespace, k.resource, name)).
		SetHeader("Content-Type", runtime.ContentTypeJSON).SetHeader("Accept", runtime.ContentTypeJSON).Body(body).Do(t.Context())
	if w.err = result.Error(); w.err == nil {
		answer, _ := result.Raw()
		must(t, w.object.UnmarshalJSON(answer))
	}
	return w
}

func (k workloadKind) create(t *testing.T, u *user, namespace string, annotations pairs) workload {
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pairs{"app": "x"}, Annotations: annotations}, Spec: newPod(nil, nil).Spec}
	template.Spec.RestartPolicy = k.restart
	text, err := json.Marshal(template)
	must(t, err)
	return k.send(t, u.CoreV1().RESTClient().Post(), namespace, "", fmt.Appendf(nil, `{"metadata":{"generateName":"w-"},"spec":`+k.spec+`}`, text))
}

func (w workload) template(t *testing.T) (template corev1.PodTemplateSpec) {
	t.Helper()
	must(t, w.err)
	fields, _, err := unstructured.NestedMap(w.object.Object, w.kind.template...)
	must(t, err)
	must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &template))
	return template
}

// edit replaces the stored workload by w with a changed template.
func (w workload) edit(t *testing.T, u *user, change func(*corev1.PodTemplateSpec)) workload {
	template, object := w.template(t), w.object.DeepCopy()
	change(&template)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&template)
	must(t, err)
	must(t, unstructured.SetNestedMap(object.Object, fields, w.kind.template...))
	object.SetResourceVersion("")
	body, err := object.MarshalJSON()
	must(t, err)
	return w.kind.send(t, u.CoreV1().RESTClient().Put(), object.GetNamespace(), object.GetName(), body)
}

func (w workload) wantUser(t *testing.T, want *user) {
	t.Helper()
	wantUser(t, w.template(t).Annotations, want)
}
