package gateway_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	qt "github.com/allot-scheduler/allot/core/query/querytest"
	"github.com/allot-scheduler/allot/gateway"
)

func TestOneFailedCheckAnswers200WithTheWholeList(t *testing.T) {
	s := newSite(t, gateway.Options{})
	s.Connect(t, "").Apply(qt.Configure("not: queues"))
	a := s.get("/ws/v1/scheduler/healthcheck").expect(t, 200, `"Healthy":false`, `{"Name":"Configuration","Succeeded":false,`)
	if passed, failed := strings.Count(a.body, `"Succeeded":true`), strings.Count(a.body, `"Succeeded":false`); passed != 10 || failed != 1 {
		t.Errorf("%d checks passed and %d failed", passed, failed)
	}
}

// BenchmarkPolling has the time that the calls take.
func TestPollingAndReloadsDoNotDisturbShortPods(t *testing.T) {
	const jobs, podsEach = 100, 100
	queues := func(cores int) string {
		return qt.OpenQueues(fmt.Sprintf("{name: p, resources: {max: {vcore: %d}}, queues: [{name: q0}, {name: q1}, {name: q2}]}", cores))
	}
	s := newSite(t, gateway.Options{})
	shim := s.Connect(t, queues(1000), qt.Node("a", 200), qt.Node("b", 200))

	finished := make(chan struct{})
	var pollers sync.WaitGroup
	for _, path := range []string{"/queues", "/queue/root.p?subtree", "/applications/active", "/nodes"} {
		pollers.Go(func() { poll(t, s, partition+path, finished) })
	}
	defer pollers.Wait()
	defer close(finished)
	var previous []*allotv1.Update
	for i := range jobs {
		job := qt.Job{ID: fmt.Sprint("job", i), Queue: fmt.Sprint("root.p.q", i%3), Pods: podsEach, Millicores: 1000}
		shim.Send(job.Updates(), qt.Configure(queues(1000+i)), previous)
		qt.Eventually(t, "the job runs", func() bool { return shim.Placements() == (i+1)*podsEach })
		previous = job.End()
	}
	shim.Send(previous)
	s.get(partition+"/queues").expect(t, 200).lacks(t, "allocatedResource", "pendingResource")
	s.get("/ws/v1/scheduler/healthcheck").expect(t, 200, `"Healthy":true`)
}

func poll(t *testing.T, s *site, path string, until <-chan struct{}) {
	for {
		response, err := s.http.Get(s.url + path)
		if err != nil {
			t.Error(err)
			return
		}
		body, err := io.ReadAll(response.Body)
		if response.Body.Close(); err != nil || response.StatusCode != http.StatusOK || !json.Valid(body) {
			t.Errorf("%s: status %d, error %v, body %.200s", path, response.StatusCode, err, body)
			return
		}
		select {
		case <-until:
			return
		case <-time.After(20 * time.Millisecond):
		}
	}
}
