package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/controlplane/objects"
)

const trialLabel = "allot-perf-trial"

// Trial is one scheduler's pods for one case. It times them by a watch, on our own
// clock, because the times in a pod are whole seconds.
type Trial struct {
	bench     *Bench
	id        string
	scheduler string
	stop      func()

	mu      sync.Mutex
	start   time.Time
	pods    []*Pod
	byName  map[string]*Pod
	reached [stages]int
	// awaited is the stage of the latest wait.
	awaited Stage
}

// Begin starts to watch, and checks that the cluster admits each kind of pod. End must follow.
func (b *Bench) Begin(ctx context.Context, title, scheduler string, kinds []*Kind) (*Trial, error) {
	b.trials++
	t := &Trial{bench: b, id: strconv.Itoa(b.trials), scheduler: scheduler, byName: map[string]*Pod{}}
	for _, kind := range kinds {
		if err := b.admits(ctx, t.build("trial", kind)); err != nil {
			return nil, err
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &corev1.Pod{},
		ListerWatcher: cache.NewFilteredListWatchFromClient(b.client.CoreV1().RESTClient(), "pods", b.Namespace(),
			func(options *metav1.ListOptions) { options.LabelSelector = trialLabel + "=" + t.id }),
		Transform: func(object any) (any, error) {
			pod := object.(*corev1.Pod)
			if pod.UID != "" { // A list may pass through twice.
				t.see(pod) // Here, because the transform is the first to get an event.
			}
			return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, ResourceVersion: pod.ResourceVersion}}, nil
		},
		Handler: cache.ResourceEventHandlerFuncs{DeleteFunc: t.seeGone},
	})
	watching, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { informer.RunWithContext(watching) })
	running.Go(func() { t.showProgress(watching, title) })
	t.stop = func() { cancel(); running.Wait() }
	syncing, giveUp := context.WithTimeout(ctx, patience)
	defer giveUp()
	if !cache.WaitForCacheSync(syncing.Done(), informer.HasSynced) {
		t.stop()
		return nil, errors.New("cannot list and watch the pods of " + b.Namespace())
	}
	return t, nil
}

func (t *Trial) see(object *corev1.Pod) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if pod := t.byName[object.Name]; pod != nil {
		pod.Node, pod.Trouble = cmp.Or(pod.Node, object.Spec.NodeName), troubleOf(object)
		pod.failed = object.Status.Phase == corev1.PodFailed
		t.reach(pod, Created, stageOf(object))
	}
}

func (t *Trial) seeGone(object any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if name, err := cache.DeletionHandlingObjectToName(object); err == nil && t.byName[name.Name] != nil {
		t.reach(t.byName[name.Name], Gone, Gone)
	}
}

func (t *Trial) reach(pod *Pod, first, last Stage) {
	now := max(time.Since(t.start), 1)
	for stage := first; stage <= last; stage++ {
		if !pod.Reached(stage) {
			pod.At[stage] = now
			t.reached[stage]++
		}
	}
}

// Create makes one pod for each entry. The trial's clock starts with the first call.
func (t *Trial) Create(ctx context.Context, kinds []*Kind) error {
	t.mu.Lock()
	if t.start.IsZero() {
		t.start = time.Now()
	}
	first := len(t.pods)
	for _, kind := range kinds {
		pod := &Pod{Name: fmt.Sprintf("trial%s-%d", t.id, len(t.pods)), Kind: kind}
		t.pods, t.byName[pod.Name] = append(t.pods, pod), pod
	}
	fresh := t.pods[first:]
	t.mu.Unlock()
	return objects.Each(ctx, fresh, func(ctx context.Context, pod *Pod) error {
		// The typed client would decode each answer, with time that the scheduler may need.
		return t.bench.client.CoreV1().RESTClient().Post().Namespace(t.bench.Namespace()).Resource("pods").Body(t.build(pod.Name, pod.Kind)).Do(ctx).Error()
	})
}

// Delete deletes some of the trial's pods.
func (t *Trial) Delete(ctx context.Context, pods []Pod) error {
	return objects.Each(ctx, pods, func(ctx context.Context, pod Pod) error {
		return persist(ctx, func() error {
			return t.bench.client.CoreV1().Pods(t.bench.Namespace()).Delete(ctx, pod.Name, metav1.DeleteOptions{})
		})
	})
}

// Elapsed is the time since the trial's start.
func (t *Trial) Elapsed() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Since(t.start)
}

// Pods copies what is known of the pods, in the order of their creation.
func (t *Trial) Pods() []Pod {
	t.mu.Lock()
	defer t.mu.Unlock()
	pods := make([]Pod, len(t.pods))
	for i, pod := range t.pods {
		pods[i] = *pod
	}
	return pods
}

// Await waits for every pod to reach a stage. It fails at the time limit, or once all
// that have not are failed or gone.
func (t *Trial) Await(ctx context.Context, stage Stage) error {
	var settled int // The pods before this index need no further look.
	err := t.until(ctx, stage, t.bench.maxWait(), func() bool {
		for settled < len(t.pods) && (t.pods[settled].Reached(stage) || t.pods[settled].Reached(Gone) || t.pods[settled].failed) {
			settled++
		}
		return settled == len(t.pods)
	})
	return t.lateFor(stage, cmp.Or(err, errors.New("they failed or were deleted")))
}

// AwaitOne waits for any pod, if there is one, to reach a stage.
func (t *Trial) AwaitOne(ctx context.Context, stage Stage) error {
	if err := t.until(ctx, stage, t.bench.maxWait(), func() bool { return t.reached[stage] > 0 || len(t.pods) == 0 }); err != nil {
		return t.lateFor(stage, err)
	}
	return nil
}

// lateFor returns an error about the pods that have not reached a stage, if there are any.
func (t *Trial) lateFor(stage Stage, why error) error {
	late := slices.DeleteFunc(t.Pods(), func(pod Pod) bool { return pod.Reached(stage) })
	if len(late) == 0 {
		return nil
	}
	return fmt.Errorf("%d pods did not reach %v: %w; %s", len(late), stage, why, t.explain(&late[0]))
}

// explain says what a pod waits for.
func (t *Trial) explain(pod *Pod) string {
	switch {
	case pod.Trouble != "":
		return pod.Name + ": " + pod.Trouble
	case pod.Reached(Scheduled):
		return pod.Name + " gives no reason, so check the kubelet of " + pod.Node
	}
	return pod.Name + " gives no reason, so check that the scheduler " + t.scheduler + " is running"
}

// until waits for pods to reach a stage: it polls done, with the trial locked.
func (t *Trial) until(ctx context.Context, stage Stage, limit time.Duration, done func() bool) error {
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, limit, true, func(context.Context) (bool, error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.awaited = stage
		return done(), nil
	})
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("gave up after %.0f s (maxwaitseconds)", limit.Seconds())
	}
	return err
}

// End stops watching.
func (t *Trial) End() { t.stop() }

// Clear deletes the pods and waits until they are gone, so that the next trial finds the
// cluster as this one did. After an interrupt it leaves them to the namespace's deletion.
func (t *Trial) Clear(ctx context.Context) error {
	if err := t.Delete(ctx, slices.DeleteFunc(t.Pods(), func(pod Pod) bool { return pod.Reached(Gone) })); err != nil {
		return err
	}
	return t.until(ctx, Gone, max(t.bench.maxWait(), patience), func() bool { return t.reached[Gone] >= t.reached[Created] })
}
