package mirror

import (
	"container/list"
	"iter"

	corev1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/session"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
	"github.com/allot-scheduler/allot/shims/k8s/translate"
)

// application is the pods that share an ID.
type application struct {
	id     string
	handle *session.Application
	// members holds each *pod in the order of arrival.
	members list.List
	// identity is that of the earliest member. The core keeps the first one that a queue accepts.
	identity identity
	gang     *gangDefinition
	memo     *allotv1.Memo
	// rejection is why the core would not take the application.
	rejection string
}

// identity is the part of a pod that chooses its application's queue and user.
type identity struct {
	namespace, queue, user string
}

func identityOf(pod *corev1.Pod) identity {
	return identity{namespace: pod.Namespace, queue: meta.Queue(&pod.ObjectMeta), user: pod.Annotations[meta.KeyUserInfo]}
}

func (a *application) pods() iter.Seq[*pod] {
	return func(yield func(*pod) bool) {
		for member := a.members.Front(); member != nil && yield(member.Value.(*pod)); {
			member = member.Next()
		}
	}
}

// earliest returns the first member, or nil.
func (a *application) earliest() *pod {
	for p := range a.pods() {
		return p
	}
	return nil
}

func (m *Mirror) join(p *pod) {
	id := meta.ApplicationID(&p.object.ObjectMeta, m.Settings.UniqueApplicationIDs)
	id = m.Signer.Application(id, p.object.Annotations[meta.KeyMemo], p.object.UID)
	app := m.applications[id]
	if app == nil {
		app = &application{id: id}
		m.applications[id] = app
	}
	p.app, p.member = app, app.members.PushBack(p)
	if p.first = app.members.Len() == 1; p.first { // Nothing of an earlier run's pods holds for this one.
		app.identity, app.gang, app.rejection = identity{}, nil, ""
	}
	m.learnFrom(p)
	m.warnAbout(p)
}

// learnFrom takes from a member what it says about its application.
func (m *Mirror) learnFrom(p *pod) {
	app, object := p.app, p.object
	changed := m.learnIdentity(app)
	pardoned := changed && m.pardon(app)
	if text := object.Annotations[meta.KeyMemo]; text != "" {
		known := app.memo
		app.memo = m.Signer.Later(known, text, app.id, object.UID)
		changed = changed || app.memo != known
	}
	if m.learnGang(p) || pardoned {
		m.declareWithMembers(app, p)
	} else if changed {
		m.declareApplication(app)
	}
}

func (m *Mirror) learnIdentity(app *application) (changed bool) {
	before := app.identity
	app.identity = identityOf(app.earliest().object)
	return app.identity != before
}

func (m *Mirror) leave(p *pod) {
	app := p.app
	if app == nil {
		return
	}
	app.members.Remove(p.member)
	p.app, p.member, p.rejected = nil, nil, false
	switch {
	case app.members.Len() > 0:
		// If no queue accepted the earlier pods, those that replace them get their own chance.
		changed := m.learnIdentity(app)
		if pardoned := changed && m.pardon(app); m.replaceGangSource(app, p) || pardoned {
			m.declareWithMembers(app, nil)
		} else if changed {
			m.declareApplication(app)
		}
	case m.post == nil || app.rejection != "": // No core will say when it has ended.
		m.removeApplication(app)
	}
}

func (m *Mirror) removeApplication(app *application) {
	delete(m.applications, app.id)
	m.client.RemoveApplication(app.id)
}

// DropEmptyApplications is for the start of a session. To a new core, an application
// whose pods have all ended would look like one whose pods have yet to come.
func (m *Mirror) DropEmptyApplications() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, app := range m.applications {
		if app.members.Len() == 0 {
			m.removeApplication(app)
		}
	}
}

// declareApplication needs an application that has members.
func (m *Mirror) declareApplication(app *application) {
	object := app.earliest().object
	user, _ := meta.User(&object.ObjectMeta) // warnAbout reports the error.
	var ns meta.Namespace
	if known := m.namespaces[object.Namespace]; known != nil {
		ns = known.Namespace
		m.warnAboutNamespace(known)
	}
	description := &allotv1.Application{
		Id: app.id, Queue: app.identity.queue, User: user.User, Groups: user.Groups,
		Tags: meta.Tags(object, ns), Memo: app.memo.GetData(),
		// It is sent when empty too, so that removing an annotation lifts the limit.
		QueueQuota: &allotv1.QueueQuota{
			Max: translate.Resources(ns.Quota), Guaranteed: translate.Resources(ns.Guaranteed), MaxApplications: ns.MaxApplications,
		},
	}
	shapes, err := m.describeGang(app.gang, description)
	if err == nil {
		app.handle, err = m.client.SetApplication(description, shapes...)
	}
	if !m.check(err, "application", app.id) {
		app.rejection = err.Error()
	}
}

// declareWithMembers is for a change that bears on the members too. It skips one, which may be nil.
func (m *Mirror) declareWithMembers(app *application, skip *pod) {
	m.declareApplication(app)
	for p := range app.pods() {
		if p != skip {
			m.declarePod(p)
		}
	}
}

// Remember notes a memo from the core, so that its copies on pods need not be verified.
func (m *Mirror) Remember(memo *allotv1.Memo) {
	m.mu.Lock()
	defer m.mu.Unlock()
	app := m.applications[memo.GetApplicationId()]
	if app == nil {
		return
	}
	app.memo = memo
	if app.gang != nil && app.gang.waitingSince != 0 && app.members.Len() > 0 {
		app.gang.waitingSince = 0
		m.declareApplication(app)
	}
}

// EndApplication forgets an application's run. Pods that came meanwhile begin the next.
func (m *Mirror) EndApplication(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch app := m.applications[id]; {
	case app == nil:
	case app.members.Len() == 0:
		delete(m.applications, id)
	default:
		app.memo = nil
		m.declareApplication(app)
	}
}

// Representative returns the pod on which events about an application go, or nil.
func (m *Mirror) Representative(id string) *corev1.Pod {
	m.mu.Lock()
	defer m.mu.Unlock()
	app := m.applications[id]
	switch {
	case app == nil || app.members.Len() == 0:
		return nil
	case app.gang != nil && app.gang.source.app == app:
		return app.gang.source.object
	}
	return app.earliest().object
}
