package leader

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/keymutex"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/shims/k8s/cluster"
	"github.com/allot-scheduler/allot/shims/k8s/events"
	"github.com/allot-scheduler/allot/shims/k8s/gang"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
	"github.com/allot-scheduler/allot/shims/k8s/pace"
	"github.com/allot-scheduler/allot/shims/k8s/write"
)

const (
	// placeholderDelay keeps a gang whose pods are still arriving from getting placeholders for them.
	placeholderDelay = 500 * time.Millisecond
	// placeholderSweepDelay lets a new session say which gangs still need theirs.
	placeholderSweepDelay = 5 * time.Second
	// refusedPause is how long a gang goes without placeholders that the API server has refused.
	refusedPause       = 30 * time.Second
	placeholderWorkers = 4
	writesPerGang      = 8

	placeholderMessage = "stands in for a gang member that does not exist yet, and needs a node for it"
)

// placeholders keeps a pending pod for each missing member of a gang that lacks nodes. It
// removes all others, those that YuniKorn has left behind included.
type placeholders struct {
	*Leader
	queue *queue
	sweep sweep
	// writing keeps a gang's start from overtaking the creation of its placeholders.
	writing keymutex.KeyMutex

	mu    sync.Mutex
	gangs map[string]*demand
	// swept says that the session has had its time to speak of every gang.
	swept bool
}

// demand is the state of one gang that has or wants placeholders.
type demand struct {
	// decided says that this session has spoken of the gang.
	decided bool
	// missing is nil once the gang lacks no nodes.
	missing map[string]uint32
	// made holds the placeholders that the cache may not show yet, by name.
	made map[string]*corev1.Pod
	// refusal is the API server's answer to the last attempt, which is not repeated before retryAt.
	refusal string
	retryAt time.Time
}

func newPlaceholders(l *Leader) *placeholders {
	p := &placeholders{Leader: l, writing: keymutex.NewHashed(256), gangs: map[string]*demand{}}
	p.queue = newQueue(l.flood.Named("placeholder"), placeholderWorkers, p.reconcile)
	return p
}

// change edits a gang's demand under the lock.
func (p *placeholders) change(application string, edit func(*demand)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.gangs[application] == nil {
		p.gangs[application] = &demand{made: map[string]*corev1.Pod{}}
	}
	edit(p.gangs[application])
}

func (p *placeholders) want(status *allotv1.GangStatus) {
	p.change(status.GetApplicationId(), func(d *demand) {
		if d.decided, d.missing = true, nil; status.GetNeedsNodes() {
			d.missing = status.GetMissingMembers()
		}
	})
	p.queue.AddAfter(status.GetApplicationId(), placeholderDelay)
}

func (p *placeholders) reset() {
	p.sweep.cancel()
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.gangs)
	p.swept = false
}

// sweepSoon removes what earlier sessions have left. Bound placeholders are YuniKorn's, and take room, so they go at once.
func (p *placeholders) sweepSoon() {
	for _, application := range p.cluster.ApplicationsWithPlaceholders() {
		if slices.ContainsFunc(p.cluster.Placeholders(application), func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }) {
			p.queue.Add(application)
		}
	}
	p.sweep.after(placeholderSweepDelay, func() {
		p.mu.Lock()
		p.swept = true
		p.mu.Unlock()
		for _, application := range p.cluster.ApplicationsWithPlaceholders() {
			p.queue.Add(application)
		}
	})
}

func (p *placeholders) podChanged(pod *corev1.Pod) {
	if !gang.IsPlaceholder(pod) || !p.mirror.Scope.HasPod(pod) {
		return
	}
	application := meta.StatedApplicationID(&pod.ObjectMeta)
	p.change(application, func(d *demand) {
		if made := d.made[pod.Name]; made != nil && made.UID == pod.UID {
			delete(d.made, pod.Name)
		}
	})
	p.queue.AddAfter(application, placeholderDelay)
}

// exist reports whether a gang may have placeholders, or has had some a moment ago.
func (p *placeholders) exist(application string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.gangs[application] != nil || len(p.cluster.Placeholders(application)) > 0
}

// trouble is what to add to the message of a gang's pods about placeholders that were refused.
func (p *placeholders) trouble(application string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if d := p.gangs[application]; d != nil && d.refusal != "" {
		return "; " + d.refusal
	}
	return ""
}

// clear removes a gang's placeholders now.
func (p *placeholders) clear(ctx context.Context, application string) error {
	p.change(application, func(d *demand) { d.decided, d.missing = true, nil })
	return p.reconcile(ctx, application)
}

func (p *placeholders) reconcile(ctx context.Context, application string) error {
	p.writing.LockKey(application)
	defer func() { _ = p.writing.UnlockKey(application) }() // It never fails.
	wants, existing := p.survey(application)
	var wanted []*corev1.Pod
	definition, known := p.mirror.Gang(application)
	if scope := p.mirror.Scope; known {
		wanted = definition.Placeholders(wants.missing, p.Configuration.Settings().Placeholder, scope.PartitionLabel, scope.Partition)
	}
	surplus := maps.Clone(existing)
	for _, pod := range wanted {
		delete(surplus, pod.Name)
	}
	if err := inParallel(ctx, slices.Collect(maps.Values(surplus)), func(ctx context.Context, pod *corev1.Pod) error {
		return p.remove(ctx, application, pod)
	}); err != nil {
		return err
	}
	if len(wanted) == 0 {
		p.forgetIfDone(application, len(existing))
		return nil
	}
	if pause := time.Until(wants.retryAt); pause > 0 {
		p.queue.AddAfter(application, pause)
		return nil
	}
	return p.noteOutcome(definition, inParallel(ctx, wanted, func(ctx context.Context, pod *corev1.Pod) error {
		return p.show(ctx, application, pod, existing[pod.Name])
	}))
}

// survey returns a gang's demand, and the placeholders that it may be held against. Pending
// ones of an earlier session are left out until this one has had its say.
func (p *placeholders) survey(application string) (wants demand, existing map[string]*corev1.Pod) {
	p.change(application, func(d *demand) {
		wants, existing = *d, maps.Clone(d.made)
		wants.decided = d.decided || p.swept
	})
	for _, pod := range p.cluster.Placeholders(application) {
		if p.mirror.Scope.HasPod(pod) && existing[pod.Name] == nil && (wants.decided || pod.Spec.NodeName != "") {
			existing[pod.Name] = pod
		}
	}
	return wants, existing
}

func inParallel(ctx context.Context, pods []*corev1.Pod, request func(context.Context, *corev1.Pod) error) error {
	// A failure stops further requests, and leaves alone those in flight, whose outcome would be lost.
	all, unfailed := errgroup.WithContext(ctx)
	all.SetLimit(writesPerGang)
	for _, pod := range pods {
		all.Go(func() error {
			if err := unfailed.Err(); err != nil {
				return err
			}
			return request(ctx, pod)
		})
	}
	return all.Wait()
}

func (p *placeholders) remove(ctx context.Context, application string, pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil {
		return nil
	}
	err := p.writer.DeletePlaceholder(ctx, pod)
	if err == nil {
		p.change(application, func(d *demand) { delete(d.made, pod.Name) })
	}
	return err
}

// forgetIfDone drops a demand once a look has found nothing of it left.
func (p *placeholders) forgetIfDone(application string, found int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if found > 0 {
		p.queue.AddAfter(application, placeholderDelay)
	} else if d := p.gangs[application]; d != nil && d.missing == nil {
		delete(p.gangs, application)
	}
}

// show makes sure that a placeholder exists and is Unschedulable.
func (p *placeholders) show(ctx context.Context, application string, wanted, existing *corev1.Pod) (err error) {
	withdrawn := false
	if p.change(application, func(d *demand) { withdrawn = d.missing == nil }); withdrawn {
		return nil
	}
	if existing == nil {
		if existing, err = p.writer.CreatePlaceholder(ctx, wanted); err != nil {
			return err
		}
		p.change(application, func(d *demand) {
			if p.cluster.Pod(existing) == nil {
				d.made[existing.Name] = existing
			}
		})
	}
	if !cluster.Bindable(existing) || cluster.ScheduledCondition(existing).Reason == corev1.PodReasonUnschedulable {
		return nil
	}
	return p.writer.SetCondition(ctx, pace.Urgent, existing, notScheduled(corev1.PodReasonUnschedulable, placeholderMessage))
}

// noteOutcome shows a refusal, such as a LimitRange's, on the gang's pods. It returns other errors.
func (p *placeholders) noteOutcome(definition gang.Definition, err error) error {
	if err != nil && (!denied(err) || write.Outdated(err) || apierrors.IsAlreadyExists(err) || apierrors.IsTooManyRequests(err)) {
		return err
	}
	refusal := ""
	if err != nil {
		refusal = "an autoscaler cannot see all of the gang, since a placeholder was refused: " + err.Error()
		p.queue.AddAfter(definition.Application, refusedPause)
		p.events.Post(events.Event{
			About: events.Pod(definition.Source), Warning: true, Reason: events.ReasonGang, Message: refusal, Topic: string(definition.Source.UID),
		})
	}
	p.change(definition.Application, func(d *demand) {
		if d.refusal = refusal; err != nil {
			d.retryAt = time.Now().Add(refusedPause)
		}
	})
	p.conditions.podChanged(definition.Source)
	return nil
}
