package leader

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/allot-scheduler/allot/api/session"
	"github.com/allot-scheduler/allot/shims/k8s/cluster"
	"github.com/allot-scheduler/allot/shims/k8s/translate"
	"github.com/allot-scheduler/allot/shims/k8s/volume"
)

// A ResourceQuota counts deleted placeholders until its controller has caught up.
const (
	quotaPatience = 5 * time.Second
	quotaPeriod   = 50 * time.Millisecond
)

// start is a pod or a gang on its way from the core's offer to the workers. Either all of
// its bindings reach them, or all are handed back.
type start struct {
	*session.GangPlacement
	bindings     []*binding
	reservations map[*binding]*volume.Reservation
}

// obstacle is an error that one of a start's pods has met on its node.
type obstacle struct {
	error
	at *binding
}

func (b *binder) start(ctx context.Context, offer *session.GangPlacement) {
	bindings, claimed := b.claim(offer)
	if !claimed {
		for _, placement := range offer.Placements {
			b.session.Refuse(placement, "another member of its gang has lost its placement")
		}
		return
	}
	s := &start{GangPlacement: offer, bindings: bindings}
	err := b.reserve(s)
	hadPlaceholders := s.Application != "" && b.placeholders.exist(s.Application)
	if err == nil && !hadPlaceholders {
		err = b.checkQuotas(s)
	}
	if err != nil || len(s.reservations) == 0 && !hadPlaceholders {
		b.finish(s, err)
		return
	}
	b.aside.Go(func() { b.finish(s, b.ready(ctx, s, hadPlaceholders)) })
}

func (b *binder) finish(s *start, err error) {
	if err == nil {
		for _, next := range s.bindings {
			b.due <- next
		}
		return
	}
	for _, reservation := range s.reservations {
		reservation.Release()
	}
	met, _ := errors.AsType[obstacle](err)
	for _, refused := range s.bindings {
		switch met.at {
		case refused:
			b.refuse(refused, err, refused.Node)
		case nil:
			b.refuse(refused, err)
		default:
			b.refuse(refused, fmt.Errorf("its gang cannot start because of pod %s: %w", met.at.pod.Name, err))
		}
	}
}

// suitableNode returns a binding's node, if that can still take the pod.
func (b *binder) suitableNode(next *binding) (*corev1.Node, error) {
	node, err := b.cluster.Nodes.Lister().Get(next.Node)
	if err != nil {
		return nil, fmt.Errorf("node %s is gone", next.Node)
	}
	return node, translate.Suits(next.pod, node)
}

// reserve chooses the volumes that the pods still lack. It does no I/O.
func (b *binder) reserve(s *start) error {
	for _, next := range s.bindings {
		node, err := b.suitableNode(next)
		if err != nil {
			return obstacle{err, next}
		}
		reservation, err := b.cluster.Volumes.Reserve(next.pod, node)
		if err != nil { // The node is not to blame: the pod is described again, with the volumes that are left.
			return fmt.Errorf("pod %s: %w", next.pod.Name, err)
		}
		if reservation != nil {
			if s.reservations == nil {
				s.reservations = map[*binding]*volume.Reservation{}
			}
			s.reservations[next] = reservation
		}
	}
	return nil
}

func (b *binder) checkQuotas(s *start) error {
	if len(s.Missing) == 0 {
		return nil
	}
	definition, known := b.mirror.Gang(s.Application)
	if !known {
		return nil
	}
	quotas, _ := b.cluster.Quotas.ResourceQuotas(definition.Source.Namespace).List(labels.Everything()) // A lister cannot fail.
	return definition.CheckQuotas(s.Missing, quotas)
}

// ready does what may take long, so that it delays no other pod.
func (b *binder) ready(ctx context.Context, s *start, hadPlaceholders bool) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	b.mu.Lock()
	for _, next := range s.bindings {
		if next.stopReadying = stop; next.eviction != nil {
			stop(errors.New(next.eviction.GetMessage()))
		} else if !cluster.Bindable(b.cluster.Pod(next.pod)) { // It went before abandon had anything to stop.
			stop(errPodGone)
		}
	}
	b.mu.Unlock()

	var err error
	if hadPlaceholders {
		err = b.replacePlaceholders(ctx, s)
	}
	if err == nil {
		err = b.readyVolumes(ctx, s)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	for _, next := range s.bindings {
		if _, err := b.suitableNode(next); err != nil {
			return obstacle{err, next}
		}
	}
	return nil
}

func (b *binder) replacePlaceholders(ctx context.Context, s *start) error {
	if err := b.placeholders.clear(ctx, s.Application); err != nil {
		return fmt.Errorf("removing its gang's placeholders: %w", err)
	}
	deadline := time.Now().Add(quotaPatience)
	for {
		if err := b.checkQuotas(s); err == nil || time.Now().After(deadline) || !sleep(ctx, quotaPeriod) {
			return err
		}
	}
}

func (b *binder) readyVolumes(ctx context.Context, s *start) error {
	if len(s.reservations) == 0 {
		return nil
	}
	for _, next := range s.bindings {
		b.conditions.hold(next.Pod, "placed on node "+next.Node+", and waiting for volumes to be bound or provisioned")
	}
	ctx, cancel := context.WithTimeout(ctx, b.Configuration.Settings().VolumeBindTimeout)
	defer cancel()
	all, ctx := errgroup.WithContext(ctx)
	for next, reservation := range s.reservations {
		all.Go(func() error {
			if err := reservation.Ready(ctx); err != nil {
				return obstacle{err, next}
			}
			return nil
		})
	}
	s.reservations = nil // Ready releases them.
	return all.Wait()
}
