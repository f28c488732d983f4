package server

import (
	"slices"

	"go.uber.org/zap"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
)

// output gathers the decisions of one turn of a partition. It leaves out those that
// the shim has no feature for, and all while there is no shim. Building messages
// is left to the sender's goroutine.
type output struct {
	loop     *loop
	session  *session
	features featureSet

	decisions       []decision
	weight, notices int
	// ganged are the placements that are inside other decisions.
	ganged []engine.Placement
}

var _ engine.Output = (*output)(nil)

func newOutput(l *loop, s *session) *output {
	if s == nil {
		return &output{loop: l}
	}
	return &output{loop: l, session: s, features: s.features}
}

func (o *output) disconnect() { *o = output{loop: o.loop} }

func (o *output) backlog() int {
	if o.session == nil {
		return 0
	}
	return int(o.session.outbox.backlog.Load())
}

// flush hands over the decisions, with what heartbeats should say once they are sent.
func (o *output) flush(idleAfter uint64) {
	if o.session == nil {
		return
	}
	if len(o.decisions) > 0 && o.loop.placements.Check(zap.DebugLevel, "") != nil {
		o.logPlacements()
	}
	o.decisions = o.session.outbox.put(o.decisions, o.weight, o.notices, idleAfter)
	o.weight, o.notices, o.ganged = 0, 0, nil
}

// logPlacements asks the engine whose each pod is, which only the debug level is worth.
func (o *output) logPlacements() {
	for _, p := range append(o.ganged, each(o.decisions, func(d decision) engine.Placement { return d.placement })...) {
		if pod, found := o.loop.engine.Explain(p.Pod); found {
			o.loop.placements.Debug("Placed a pod", zap.String("pod", pod.Pod), zap.String("name", pod.PodName),
				zap.String("application", pod.Application), zap.String("queue", pod.Queue), zap.String("node", p.Node))
		}
	}
}

func (o *output) add(d decision) {
	if o.session != nil {
		o.decisions = append(o.decisions, d)
		o.weight += int(d.weight)
	}
}

func (o *output) say(build func() *allotv1.Decision) { o.add(decision{build: build, weight: 1}) }

func (o *output) Place(placement engine.Placement) {
	o.loop.status.Counters.Placements++
	o.add(decision{placement: placement, weight: 1})
}

func (o *output) StartGang(gang engine.GangStart) {
	o.loop.status.Counters.Placements += uint64(len(gang.Placements))
	o.ganged = append(o.ganged, gang.Placements...)
	o.add(decision{weight: int32(1 + len(gang.Placements)), build: func() *allotv1.Decision {
		return &allotv1.Decision{Kind: &allotv1.Decision_GangPlacement{GangPlacement: &allotv1.GangPlacement{
			ApplicationId:  gang.Application,
			MissingMembers: memberCounts(gang.Missing),
			Placements: each(gang.Placements, func(p engine.Placement) *allotv1.Placement {
				return &allotv1.Placement{Id: uint64(p.ID), PodKey: p.Pod, Node: p.Node}
			}),
		}}}
	}})
}

func (o *output) Remember(application string, memo engine.Memo) {
	s := o.session
	o.say(func() *allotv1.Decision {
		if entry := s.log.Check(zap.DebugLevel, "Sent a memo"); entry != nil {
			entry.Write(zap.String("application", application), zap.String("queue", memo.Queue), zap.String("user", memo.User.Name))
		}
		return &allotv1.Decision{Kind: &allotv1.Decision_Memo{Memo: &allotv1.Memo{
			ApplicationId: application, Revision: memo.Revision, Data: encodeMemo(memo), Queue: memo.Queue,
		}}}
	})
}

func (o *output) Wait(pods []string, why engine.Reason) {
	if !o.features.has(allotv1.Feature_FEATURE_WAITS) {
		return
	}
	for some := range slices.Chunk(pods, responseWeight) {
		o.add(decision{weight: int32(len(some)), build: func() *allotv1.Decision {
			return &allotv1.Decision{Kind: &allotv1.Decision_Wait{Wait: &allotv1.Wait{
				PodKeys: some, Reason: allotv1.WaitReason(why.Kind), Message: clip(why.String()), NeedsNodes: why.NeedsNodes,
			}}}
		}})
	}
}

func (o *output) Evict(eviction engine.Eviction) {
	s := o.session
	o.say(func() *allotv1.Decision {
		s.noisy.Info("Evicting a pod", zap.String("pod", eviction.Pod), zap.String("forApplication", eviction.ForApplication), zap.String("reason", eviction.Message))
		return &allotv1.Decision{Kind: &allotv1.Decision_Eviction{Eviction: &allotv1.Eviction{
			PodKey: eviction.Pod, Cause: allotv1.EvictionCause(eviction.Cause), Message: clip(eviction.Message),
			ForPodKey: eviction.ForPod, ForApplicationId: eviction.ForApplication,
		}}}
	})
}

func (o *output) GangNeedsNodes(need engine.GangNeed) {
	o.say(func() *allotv1.Decision {
		return &allotv1.Decision{Kind: &allotv1.Decision_GangStatus{GangStatus: &allotv1.GangStatus{
			ApplicationId: need.Application, NeedsNodes: need.NeedsNodes, MissingMembers: memberCounts(need.Missing),
		}}}
	})
}

func (o *output) HoldNode(node string, held bool) {
	if o.features.has(allotv1.Feature_FEATURE_NODE_HOLDS) {
		o.say(func() *allotv1.Decision {
			return &allotv1.Decision{Kind: &allotv1.Decision_NodeHold{NodeHold: &allotv1.NodeHold{Node: node, Held: held}}}
		})
	}
}

func (o *output) EndApplication(id string) {
	o.say(func() *allotv1.Decision {
		return &allotv1.Decision{Kind: &allotv1.Decision_ApplicationEnded{ApplicationEnded: &allotv1.ApplicationEnded{Id: id}}}
	})
}

func (o *output) Notify(notice engine.Notice) {
	if !o.features.has(allotv1.Feature_FEATURE_NOTICES) {
		return
	}
	if o.notices+int(o.session.outbox.notices.Load()) >= o.loop.settings.NoticeCapacity {
		o.loop.status.Counters.DroppedNotices++
		return
	}
	o.notices++
	o.add(decision{weight: 1, isNotice: true, build: func() *allotv1.Decision {
		return &allotv1.Decision{Kind: &allotv1.Decision_Notice{Notice: &allotv1.Notice{
			ApplicationId: notice.Application, PodKey: notice.Pod, Reason: notice.Reason, Message: clip(notice.Message), Warning: notice.Warning,
		}}}
	}})
}

func (o *output) reject(kind kind, id string, why error) {
	s := o.session
	rejection := &allotv1.Rejection{Kind: kind.String(), Id: clip(id), Reason: clip(why.Error())}
	o.say(func() *allotv1.Decision {
		s.noisy.Warn("Rejected an update", zap.String("kind", rejection.Kind), zap.String("id", rejection.Id), zap.String("reason", rejection.Reason))
		return &allotv1.Decision{Kind: &allotv1.Decision_Rejection{Rejection: rejection}}
	})
}

func (o *output) answer(result *allotv1.ConfigurationResult) {
	// A full response's weight, since the text may be long.
	o.add(decision{weight: responseWeight, build: func() *allotv1.Decision {
		result.Error, result.Warnings = validText(result.Error[:min(len(result.Error), maxAnswerBytes)]), each(result.Warnings, clip)
		return &allotv1.Decision{Kind: &allotv1.Decision_ConfigurationResult{ConfigurationResult: result}}
	}})
}

func (o *output) ready() {
	o.say(func() *allotv1.Decision {
		return &allotv1.Decision{Kind: &allotv1.Decision_Ready{Ready: &allotv1.Ready{}}}
	})
}

func memberCounts(counts map[string]int) map[string]uint32 {
	converted := make(map[string]uint32, len(counts))
	for group, count := range counts {
		converted[group] = uint32(count)
	}
	return converted
}
