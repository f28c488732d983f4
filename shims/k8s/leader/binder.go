package leader

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/session"
)

const (
	// bindWorkers is the number of binds in flight. It fills an API server that is 20 ms away.
	bindWorkers = 64
	// drainTime is how long the binds in flight get to finish when a term ends.
	drainTime = 2 * time.Second
)

var errPodGone = errors.New("a pod was deleted while it was being readied")

// binder takes placements through three steps. One goroutine claims them in the core's
// order, no faster than the workers take them, which is what grants credit. Those that need
// something readied, such as a volume, step aside for that. The workers bind.
type binder struct {
	*Leader
	log    *zap.Logger
	offers workqueue.TypedInterface[*session.GangPlacement]
	due    chan *binding
	// aside holds the goroutines that ready a start or retry a bind.
	aside sync.WaitGroup

	mu sync.Mutex
	// underway holds each binding from its claim to its outcome, by pod key.
	underway map[string]*binding
}

// binding is a placement that has been claimed.
type binding struct {
	session.Placement
	pod         *corev1.Pod
	application string

	// The binder's mutex guards the next two.
	// eviction is set if the core wants the room back.
	eviction *allotv1.Eviction
	// stopReadying is set while the binding's start is being readied.
	stopReadying context.CancelCauseFunc
}

func newBinder(l *Leader) *binder {
	return &binder{
		Leader: l, log: l.flood.Named("bind"),
		offers: workqueue.NewTyped[*session.GangPlacement](), due: make(chan *binding), underway: map[string]*binding{},
	}
}

// place treats a pod on its own as a gang of one, without an application.
func (b *binder) place(placement session.Placement) {
	b.placeGang(session.GangPlacement{Placements: []session.Placement{placement}})
}

func (b *binder) placeGang(offer session.GangPlacement) {
	for _, placement := range offer.Placements {
		b.conditions.forget(placement.Pod)
	}
	b.Pacer.AddBacklog(len(offer.Placements))
	b.offers.Add(&offer)
}

// run works until ctx ends. What has been claimed by then gets a little longer, so that a
// clean stop leaves no bind in doubt and no gang half bound.
func (b *binder) run(ctx context.Context) {
	draining, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	defer cutOff()
	context.AfterFunc(ctx, func() {
		b.offers.ShutDown()
		time.AfterFunc(drainTime, cutOff)
	})
	var workers sync.WaitGroup
	for range bindWorkers {
		workers.Go(func() {
			for next := range b.due {
				b.Pacer.AddBacklog(1)
				b.bind(draining, ctx, next, &workers)
				b.Pacer.AddBacklog(-1)
			}
		})
	}
	for offer, over := b.offers.Get(); !over; offer, over = b.offers.Get() {
		if ctx.Err() == nil {
			b.start(ctx, offer)
		}
		b.Pacer.AddBacklog(-len(offer.Placements))
		b.offers.Done(offer)
	}
	b.aside.Wait()
	close(b.due)
	workers.Wait()
}

// claim begins all of an offer's placements, or none.
func (b *binder) claim(offer *session.GangPlacement) (bindings []*binding, claimed bool) {
	for _, placement := range offer.Placements {
		pod, application := b.mirror.Pod(placement.Pod)
		if pod == nil {
			return nil, false
		}
		bindings = append(bindings, &binding{Placement: placement, pod: pod, application: application})
	}
	// An eviction must find a binding under way from the moment that its placement has begun.
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.session.Begin(offer.Placements...) {
		return nil, false
	}
	for _, claimed := range bindings {
		b.underway[claimed.Pod] = claimed
	}
	return bindings, true
}

// settle ends a binding, and returns the eviction that it has intercepted, if any.
func (b *binder) settle(done *binding) *allotv1.Eviction {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.underway[done.Pod] == done {
		delete(b.underway, done.Pod)
	}
	return done.eviction
}

// intercept reports whether an eviction is of a pod that is not known to be bound yet. Its
// placement is then handed back, or if that is too late, the pod is evicted after its bind.
func (b *binder) intercept(eviction *allotv1.Eviction) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	victim := b.underway[eviction.GetPodKey()]
	if victim == nil {
		return false
	}
	victim.eviction = eviction
	if victim.stopReadying != nil {
		victim.stopReadying(errors.New(eviction.GetMessage()))
	}
	return true
}

// abandon stops the readying of a pod that is being deleted.
func (b *binder) abandon(pod *corev1.Pod) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if gone := b.underway[string(pod.UID)]; gone != nil && gone.stopReadying != nil {
		gone.stopReadying(errPodGone)
	}
}
