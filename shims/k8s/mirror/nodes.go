package mirror

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/shims/k8s/translate"
)

// addNodes declares nodes by name, so that ties between them fall alike after each start.
func (m *Mirror) addNodes(nodes []*corev1.Node) {
	slices.SortFunc(nodes, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	for _, node := range nodes {
		m.nodeChanged(node)
	}
}

func (m *Mirror) nodeChanged(node *corev1.Node) {
	m.declareNode(node)
	if label := m.Scope.PartitionLabel; label != "" {
		if before, known := m.partitions[node.Name]; !known || before != node.Labels[label] {
			m.partitions[node.Name] = node.Labels[label]
			m.redeclare(func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" && translate.RequiredNode(pod) == node.Name })
		}
	}
}

func (m *Mirror) declareNode(node *corev1.Node) {
	if !m.Scope.HasNode(node) {
		m.client.RemoveNode(node.Name)
		return
	}
	description := translate.Node(node, m.Settings.InstanceTypeLabel)
	description.ClaimLimits = m.Cluster.Volumes.ClaimLimits(node)
	if b := m.backoffs[node.Name]; b != nil && b.reason != "" {
		description.Cordoned = true
		description.Attributes = map[string]string{backoffAttribute: b.reason}
	}
	m.check(m.client.SetNode(description), "node", node.Name)
}

func (m *Mirror) refreshNode(name string) {
	if node, err := m.Cluster.Nodes.Lister().Get(name); err == nil {
		m.declareNode(node)
	}
}

func (m *Mirror) removeNode(node *corev1.Node) {
	delete(m.backoffs, node.Name)
	delete(m.partitions, node.Name)
	m.client.RemoveNode(node.Name)
}
