package mirror

import "k8s.io/apimachinery/pkg/types"

// RejectApplication takes the core's word that an application is bad. Its gang is the
// likeliest cause, so that is treated as malformed first.
func (m *Mirror) RejectApplication(id, reason string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch app := m.applications[id]; {
	case app == nil || app.members.Len() == 0:
	case app.gang != nil && app.gang.problem == "":
		app.gang.problem, app.gang.rejected = reason, true
		m.warnAboutGang(app)
		m.declareWithMembers(app, nil)
	default:
		app.rejection = reason
	}
}

// RejectPod takes the core's word that a pod is bad, and returns the reason to show on it.
// That is empty if the pod failed only with its gang's definition, and has been sent again.
func (m *Mirror) RejectPod(key, reason string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.pods[types.UID(key)]
	switch {
	case p == nil || p.app == nil:
		return reason
	case p.app.rejection != "":
		p.rejected = true
		m.declarePod(p)
		return p.app.rejection
	case p.app.gang != nil && p.app.gang.rejected && !p.resent:
		p.resent = true
		m.client.RemovePod(key)
		m.declarePod(p)
		return ""
	}
	return reason
}

// pardon lifts an application's rejection, if it has one, and takes back the pods that were
// rejected with it, so that declaring them sends them again.
func (m *Mirror) pardon(app *application) bool {
	if app.rejection == "" {
		return false
	}
	app.rejection = ""
	for p := range app.pods() {
		if p.rejected {
			p.rejected = false
			m.client.RemovePod(string(p.object.UID))
		}
	}
	return true
}
