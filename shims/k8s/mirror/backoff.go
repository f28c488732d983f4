package mirror

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/shims/k8s/events"
)

// A node whose kubelet fails every pod always has room, so it would draw in and fail a
// whole job. After a few such failures in a row it is declared as cordoned for a while.
const (
	failuresToBackOff = 3
	minBackoff        = 30 * time.Second
	maxBackoff        = 10 * time.Minute
	backoffAttribute  = "allot.dev/backed-off"
)

// nodeFaults are the kubelet's reasons for turning a pod away that say something about the
// node. Those that a pod can bring on by itself are left out, or any user could close any node.
var nodeFaults = []string{"UnexpectedAdmissionError", "NodeAffinity", "NodePorts", "NodeShutdown", "OutOf"}

func blamesNode(status *corev1.PodStatus) bool {
	if status.Reason == "Evicted" {
		// The reason is the same for a pod that overfills its own storage before it runs.
		return strings.Contains(status.Message, "The node had condition")
	}
	return slices.ContainsFunc(nodeFaults, func(fault string) bool { return strings.HasPrefix(status.Reason, fault) })
}

type backoff struct {
	// failures counts the pods turned away since one last started.
	failures int
	// length is that of the last back-off.
	length time.Duration
	// reason is set while the node is backed off.
	reason string
}

// noteAdmission follows what a kubelet makes of a pod that this scheduler placed.
func (m *Mirror) noteAdmission(p *pod, now *corev1.Pod) {
	node := now.Spec.NodeName
	if !p.asked || node == "" || p.object.Status.Phase != corev1.PodPending {
		return
	}
	switch now.Status.Phase {
	case corev1.PodRunning, corev1.PodSucceeded:
		if b := m.backoffs[node]; b != nil && b.reason == "" {
			delete(m.backoffs, node)
		}
	case corev1.PodFailed:
		if blamesNode(&now.Status) {
			m.noteFailure(node, now.Status.Reason)
		}
	}
}

func (m *Mirror) noteFailure(name, reason string) {
	node, err := m.Cluster.Nodes.Lister().Get(name)
	if err != nil {
		return
	}
	b := m.backoffs[name]
	if b == nil {
		b = &backoff{}
		m.backoffs[name] = b
	}
	if b.failures++; b.failures < failuresToBackOff || b.reason != "" {
		return
	}
	b.length = min(max(2*b.length, minBackoff), maxBackoff)
	b.reason = fmt.Sprintf("the node gets no pods for %s: it failed %d in a row at admission, the last with %s", b.length, b.failures, reason)
	m.declareNode(node)
	time.AfterFunc(b.length, func() {
		locked(m, func(name string) {
			b.reason = ""
			m.refreshNode(name)
		})(name)
	})
	if m.post != nil {
		m.Log.Warn("Backing off from a node", zap.String("node", name), zap.String("reason", b.reason))
		m.post(events.Event{About: events.Object{Kind: "Node", Name: name, UID: node.UID}, Warning: true, Reason: "NodeBackedOff", Message: b.reason})
	}
}
