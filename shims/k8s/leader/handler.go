package leader

import (
	"go.uber.org/zap"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/session"
	"github.com/allot-scheduler/allot/shims/k8s/events"
)

// handler hands each decision to its workers. It is made before they are, so it must not
// take their methods as values.
func (l *Leader) handler() session.Handler {
	return session.Handler{
		Place:      func(placement session.Placement) { l.binder.place(placement) },
		PlaceGang:  func(gang session.GangPlacement) { l.binder.placeGang(gang) },
		Wait:       func(wait *allotv1.Wait) { l.conditions.wait(wait) },
		GangStatus: func(status *allotv1.GangStatus) { l.placeholders.want(status) },
		NodeHold:   func(hold *allotv1.NodeHold) { l.holds.want(hold) },
		Evict: func(eviction *allotv1.Eviction) {
			if !l.binder.intercept(eviction) {
				l.evictions.add(eviction)
			}
		},
		Notice: l.notice,
		Rejection: func(rejection *allotv1.Rejection) {
			if reason := l.rejected(rejection); reason != "" {
				l.conditions.hold(rejection.GetId(), "the scheduler cannot take this pod: "+reason)
			}
		},
		Connected: func(string) {
			l.connected()
			l.placeholders.reset()
			l.holds.reset()
		},
		Ready: func() {
			l.setReady(true)
			l.placeholders.sweepSoon()
			l.holds.sweepSoon()
		},
		Disconnected: func(error) {
			l.setReady(false)
			l.conditions.reset()
			l.evictions.reset()
		},
	}
}

func (l *Leader) connected() {
	l.Metrics.Sessions.Inc()
	l.mirror.DropEmptyApplications()
}

func (l *Leader) setReady(ready bool) {
	l.ready.Store(ready)
	if ready {
		l.Metrics.SessionReady.Set(1)
		l.Log.Info("The core has the cluster's state and is scheduling")
	} else {
		l.Metrics.SessionReady.Set(0)
	}
}

// rejected returns the reason to show if it is a pod that the core will not take.
func (l *Leader) rejected(rejection *allotv1.Rejection) string {
	l.Metrics.Rejections.Inc()
	switch rejection.GetKind() {
	case "application":
		l.mirror.RejectApplication(rejection.GetId(), rejection.GetReason())
	case "pod":
		return l.mirror.RejectPod(rejection.GetId(), rejection.GetReason())
	}
	return ""
}

func (l *Leader) notice(notice *allotv1.Notice) {
	pod, _ := l.mirror.Pod(notice.GetPodKey())
	if pod == nil {
		pod = l.mirror.Representative(notice.GetApplicationId())
	}
	if pod == nil {
		l.flood.Debug("A notice has no pod to go on", zap.String("application", notice.GetApplicationId()), zap.String("message", notice.GetMessage()))
		return
	}
	l.events.Post(events.Event{
		About: events.Pod(pod), Warning: notice.GetWarning(), Reason: notice.GetReason(), Message: notice.GetMessage(),
		Topic: string(pod.UID) + notice.GetMessage(),
	})
}
