package events

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
)

// slowServer takes five events a second from the lane's two workers.
type slowServer struct {
	mu      sync.Mutex
	reasons []string
}

func (s *slowServer) create(_ context.Context, event *eventsv1.Event) error {
	time.Sleep(400 * time.Millisecond)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reasons = append(s.reasons, event.Reason)
	return nil
}

func startLane(t *testing.T) (lane *Lane, stop func() (written []string, dropped int)) {
	server, counter := &slowServer{}, prometheus.NewCounter(prometheus.CounterOpts{Name: "dropped"})
	lane = NewLane(Options{Create: server.create, Dropped: counter, Log: zap.NewNop()})
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { lane.Run(ctx) })
	return lane, func() ([]string, int) {
		cancel()
		running.Wait()
		var metric dto.Metric
		if err := counter.Write(&metric); err != nil {
			t.Fatal(err)
		}
		return server.reasons, int(metric.GetCounter().GetValue())
	}
}

func TestAnHourOfSurplusEventsIsDroppedAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lane, stop := startLane(t)
		const seconds, perSecond = 3600, 100
		pod, goroutines := &corev1.Pod{}, runtime.NumGoroutine()
		for range seconds {
			for range perSecond {
				lane.Scheduled(pod, "node")
			}
			time.Sleep(time.Second)
		}
		if now := runtime.NumGoroutine(); now > goroutines+workers {
			t.Errorf("goroutines grew from %d to %d", goroutines, now)
		}
		written, dropped := stop()
		if len(written) < 5*seconds-workers || len(written)+dropped != seconds*perSecond {
			t.Errorf("%d written and %d dropped; want %d written and the rest of %d dropped", len(written), dropped, 5*seconds, seconds*perSecond)
		}
	})
}

func TestAWarningOvertakesRoutineEventsAndIsNotRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lane, stop := startLane(t)
		for range 100 {
			lane.Scheduled(&corev1.Pod{}, "node")
		}
		for range 100 {
			lane.Post(Event{Reason: "Slip", Warning: true, Topic: "job"})
		}
		time.Sleep(time.Minute)
		written, dropped := stop()
		if at := slices.Index(written, "Slip"); at < 0 || at >= 2*workers {
			t.Errorf("the warning was written at position %d", at)
		}
		if len(written) != 101 || dropped != 0 {
			t.Errorf("%d written and %d dropped, want 101 and 0", len(written), dropped)
		}
	})
}
