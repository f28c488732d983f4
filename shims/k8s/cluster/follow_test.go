package cluster

import (
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/cache/synctrack"
)

// unluckyInformer replays the worst timing that client-go allows. Its tracker decrements the
// count and then, in a second step, asks whether all is queued. A handler that is put to
// sleep between the two acts on a zero from when the first object was the only one.
type unluckyInformer struct {
	cache.SharedInformer
	objects int
}

type registration struct {
	cache.ResourceEventHandlerRegistration
	tracker *synctrack.SingleFileTracker
}

func (r registration) HasSyncedChecker() cache.DoneChecker { return r.tracker }

func (unluckyInformer) HasSyncedChecker() cache.DoneChecker {
	synced := synctrack.NewSingleFileTracker("informer")
	synced.UpstreamHasSynced()
	return synced
}

func (unluckyInformer) RemoveEventHandler(cache.ResourceEventHandlerRegistration) error { return nil }

func (i unluckyInformer) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	tracker, queue := synctrack.NewSingleFileTracker("handler"), make(chan *corev1.Pod, i.objects)
	go func() {
		for pod := range queue {
			handler.OnAdd(pod, true)
			tracker.Finished()
			time.Sleep(time.Second)
		}
	}()
	for range i.objects {
		tracker.Start()
		tracker.UpstreamHasSynced() // As the late second step sees it.
		queue <- &corev1.Pod{}
		synctest.Wait()
	}
	close(queue)
	return registration{tracker: tracker}, nil
}

func TestAllFirstObjectsAreHandedOverThoughTheHandlerOutrunsTheirQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := 0
		err := Follow(t.Context(), unluckyInformer{objects: 3}, Handler[*corev1.Pod]{Existing: func(pods []*corev1.Pod) { got = len(pods) }})
		if err != nil || got != 3 {
			t.Errorf("got %d of 3 pods, and the error %v", got, err)
		}
		time.Sleep(time.Minute) // The informer's goroutine ends.
	})
}
