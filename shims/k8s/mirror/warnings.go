package mirror

import (
	"fmt"
	"slices"

	"github.com/allot-scheduler/allot/shims/k8s/events"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

// warnAbout posts an event for each thing that a waiting pod says to no effect.
func (m *Mirror) warnAbout(p *pod) {
	object, app := p.object, p.app
	if m.post == nil || app == nil || object.Spec.NodeName != "" {
		return
	}
	warnings := meta.Warnings(&object.ObjectMeta)
	own := identityOf(object)
	if own.namespace != app.identity.namespace {
		warnings = append(warnings, fmt.Sprintf("application %s began in another namespace, and this pod shares its queue and user", app.id))
	}
	if own.queue != app.identity.queue && own.queue != "" {
		warnings = append(warnings, fmt.Sprintf("queue %.80q is ignored: the first pod of application %s chose the queue", own.queue, app.id))
	}
	if own.user != app.identity.user && own.user != "" && !ownedBy(object, "Pod") {
		warnings = append(warnings, fmt.Sprintf("the pod counts against another user, who submitted the first pod of application %s", app.id))
	}
	if p.first {
		if _, err := meta.User(&object.ObjectMeta); err != nil {
			warnings = append(warnings, fmt.Sprintf("the user is %s: %v", meta.Nobody, err))
		}
	}
	m.warn(p, "Scheduling", warnings...)

	if app.gang == nil || app.gang.source == p {
		m.warnAboutGang(app)
	} else if text := meta.GangTextOf(&object.ObjectMeta); text.TaskGroups != "" && text != app.gang.text {
		m.warn(p, events.ReasonGang, fmt.Sprintf("the pod's task groups are ignored: an earlier pod of application %s declared others", app.id))
	}
	if g, name := app.gang, meta.TaskGroupName(&object.ObjectMeta); g != nil && g.problem == "" && name != "" &&
		!slices.ContainsFunc(g.Groups, func(group meta.TaskGroup) bool { return group.Name == name }) {
		m.warn(p, events.ReasonGang, fmt.Sprintf("the gang has no task group %.80q, so the pod is no member of it", name))
	}
}

func (m *Mirror) warnAboutGang(app *application) {
	g := app.gang
	if m.post == nil || g == nil || g.source.app != app {
		return
	}
	m.warn(g.source, events.ReasonGang, g.Warnings...)
	switch {
	case g.problem == "":
	case g.Hard:
		m.warn(g.source, events.ReasonGang, "the Hard gang waits for a correction: "+g.problem)
	default:
		m.warn(g.source, events.ReasonGang, "the pods run without a gang: "+g.problem)
	}
}

func (m *Mirror) warn(p *pod, reason string, messages ...string) {
	for _, message := range messages {
		// A rerun under the same ID is told again.
		topic := fmt.Sprint(p.app.earliest().object.UID, message)
		m.post(events.Event{About: events.Pod(p.object), Warning: true, Reason: reason, Message: message, Topic: topic})
	}
}

// warnAboutNamespace is for the namespace of an application, which may be nil. The others
// are the business of other partitions' shims, or of no one.
func (m *Mirror) warnAboutNamespace(ns *namespace) {
	if m.post == nil || ns == nil {
		return
	}
	about := events.Object{Kind: "Namespace", Name: ns.Name, UID: ns.object.UID}
	for _, message := range ns.Warnings {
		m.post(events.Event{About: about, Warning: true, Reason: "Scheduling", Message: message, Topic: ns.Name + message})
	}
}
