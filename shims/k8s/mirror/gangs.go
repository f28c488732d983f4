package mirror

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/session"
	"github.com/allot-scheduler/allot/shims/k8s/cluster"
	"github.com/allot-scheduler/allot/shims/k8s/gang"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
	"github.com/allot-scheduler/allot/shims/k8s/translate"
)

// gangDefinition is an application's gang, as the first pod that had one declared it. Its
// methods take nil for an application without a gang.
type gangDefinition struct {
	meta.Gang
	text meta.GangText
	// source is the pod whose annotations count. It may have left, if no other has any.
	source *pod
	// problem says why the definition is void, and rejected that it was the core that said so.
	problem  string
	rejected bool
	// waitingSince carries the timeout over from an earlier leader, until the core's memo does.
	waitingSince int64
}

// learnGang takes a gang's definition from a pod if its word counts, and reports a change.
func (m *Mirror) learnGang(p *pod) (changed bool) {
	app := p.app
	known, text := app.gang, meta.GangTextOf(&p.object.ObjectMeta)
	switch {
	case m.Settings.DisableGangs:
		return false
	case known != nil && known.source != p && (known.source.app == app || text.TaskGroups == ""):
		return false
	case text.TaskGroups == "":
		app.gang = nil
		return known != nil
	case known != nil && known.text == text:
		known.source = p
		return false
	}
	parsed, err := text.Parse()
	app.gang = &gangDefinition{Gang: parsed, text: text, source: p}
	if err != nil {
		app.gang.problem = err.Error()
	}
	m.warnAboutGang(app)
	return true
}

// replaceGangSource finds the next pod with a definition when one has left, and reports a
// change. If there is none a good definition stays, and a malformed one goes with its pod.
func (m *Mirror) replaceGangSource(app *application, left *pod) (changed bool) {
	if app.gang == nil || app.gang.source != left {
		return false
	}
	for p := range app.pods() {
		if meta.GangTextOf(&p.object.ObjectMeta).TaskGroups != "" {
			return m.learnGang(p)
		}
	}
	if app.gang.problem != "" {
		app.gang = nil
	}
	return app.gang == nil
}

// firstNeededNodes reads from the members' conditions since when a gang has lacked nodes,
// or returns 0. A gang that has bound nothing has no memo on any pod to say so.
func firstNeededNodes(app *application) (since int64) {
	for p := range app.pods() {
		condition := cluster.ScheduledCondition(p.object)
		if condition.Reason != corev1.PodReasonUnschedulable || condition.LastTransitionTime.IsZero() || meta.TaskGroupName(&p.object.ObjectMeta) == "" {
			continue
		}
		if at := condition.LastTransitionTime.UnixNano(); since == 0 || at < since {
			since = at
		}
	}
	return since
}

// blocks says why a pod must wait for a correction. Those of a malformed Soft gang run ungrouped.
func (g *gangDefinition) blocks(pod *corev1.Pod) string {
	if g == nil || g.problem == "" || !g.Hard {
		return ""
	}
	if meta.TaskGroupName(&pod.ObjectMeta) == "" && meta.GangTextOf(&pod.ObjectMeta).TaskGroups == "" {
		return ""
	}
	return "its Hard gang is malformed: " + g.problem
}

// isLed reports whether a pod is the gang's driver or head: the one member of the first of
// several groups. It need not be the first pod, which may be a submitter.
func (g *gangDefinition) isLed(pod *corev1.Pod) bool {
	return g != nil && len(g.Groups) > 1 && g.Groups[0].MinMember == 1 && g.Groups[0].Name == meta.TaskGroupName(&pod.ObjectMeta)
}

// describeGang adds a gang to an application's description, and returns the shapes of its groups.
func (m *Mirror) describeGang(g *gangDefinition, description *allotv1.Application) ([]session.Shape, error) {
	if g == nil || g.problem != "" || len(g.Groups) == 0 {
		return nil, nil
	}
	description.Gang = &allotv1.Gang{Hard: g.Hard, TimeoutSeconds: g.TimeoutSeconds, WaitingSince: g.waitingSince}
	shapes := make([]session.Shape, len(g.Groups))
	for i, group := range g.Groups {
		member := group.Pod(g.source.object.Namespace)
		shape := translate.Shape(member, m.Cluster.Namespaces.Lister())
		var err error
		if shapes[i], err = session.NewShape(shape.GetResources(), shape.GetConstraints()); err != nil {
			return nil, err
		}
		description.Gang.TaskGroups = append(description.Gang.TaskGroups, &allotv1.TaskGroup{
			Name: group.Name, MinMembers: uint32(group.MinMember), Namespace: member.Namespace, Labels: translate.Labels(member.Labels),
		})
	}
	return shapes, nil
}

// Gang returns an application's gang, if it has one and any pods.
func (m *Mirror) Gang(id string) (gang.Definition, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	app := m.applications[id]
	if app == nil || app.gang == nil || app.members.Len() == 0 {
		return gang.Definition{}, false
	}
	source := app.gang.source
	if source.app != app {
		source = app.earliest()
	}
	return gang.Definition{Application: id, Source: source.object, Groups: app.gang.Groups}, true
}
