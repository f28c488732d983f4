package leader

import (
	"go.uber.org/zap"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/session"
)

// dryRunHandler takes every decision and acts on none. A pod that it was given a node for
// counts as there until the scheduler in charge binds it, wherever that may be.
func (l *Leader) dryRunHandler() session.Handler {
	pretend := func(placements ...session.Placement) {
		for _, placement := range placements {
			if pod, application := l.mirror.Pod(placement.Pod); l.session.Begin(placement) && pod != nil {
				l.Log.Debug("Would bind", append(about(pod, application), zap.String("node", placement.Node))...)
			}
		}
	}
	return session.Handler{
		Place:     func(placement session.Placement) { pretend(placement) },
		PlaceGang: func(gang session.GangPlacement) { pretend(gang.Placements...) },
		Evict: func(eviction *allotv1.Eviction) {
			if pod, application := l.mirror.Pod(eviction.GetPodKey()); pod != nil {
				l.Metrics.Evictions.Inc()
				l.Log.Info("Would evict", append(about(pod, application), zap.String("why", eviction.GetMessage()))...)
			}
		},
		Rejection:    func(rejection *allotv1.Rejection) { l.rejected(rejection) },
		Connected:    func(string) { l.connected() },
		Ready:        func() { l.setReady(true) },
		Disconnected: func(error) { l.setReady(false) },
	}
}
