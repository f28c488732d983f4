package mirror

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/shims/k8s/meta"
	"github.com/allot-scheduler/allot/shims/k8s/translate"
)

type namespace struct {
	meta.Namespace
	object *corev1.Namespace
}

func (m *Mirror) setNamespace(object *corev1.Namespace) {
	before := m.namespaces[object.Name]
	ns := &namespace{Namespace: meta.ParseNamespace(&object.ObjectMeta), object: object}
	m.namespaces[object.Name] = ns
	relabelled := before == nil || !maps.Equal(before.object.Labels, object.Labels)
	annotated := before == nil || !maps.Equal(before.object.Annotations, object.Annotations)
	for _, app := range m.applications {
		// The shapes of a gang's groups may select namespaces too.
		if app.members.Len() > 0 && (annotated && app.identity.namespace == object.Name || relabelled && app.gang != nil) {
			m.declareApplication(app)
		}
	}
	if relabelled {
		m.redeclare(func(pod *corev1.Pod) bool {
			return before == nil && pod.Namespace == object.Name || translate.SelectsNamespaces(pod)
		})
	}
}

// removeNamespace leaves alone the selectors that list it: it has no pods left to match.
func (m *Mirror) removeNamespace(object *corev1.Namespace) {
	delete(m.namespaces, object.Name)
}
