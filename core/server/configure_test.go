package server_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	pb "github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/core/server/servertest"
	"github.com/allot-scheduler/allot/internal/logging"
)

const badQueues = "partitions:\n  - name: default\n    quues: []\n"

func (s *shim) configure(configuration *pb.Configuration) *pb.ConfigurationResult {
	s.tb.Helper()
	configuration.Revision = "asked"
	s.send(configuration)
	for {
		if result := next(s, (*pb.Decision).GetConfigurationResult); result.Revision == "asked" {
			return result
		}
	}
}

func TestABadConfigurationNeverReplacesAGoodOne(t *testing.T) {
	core := start(t, server.Options{})
	s := ready(t, core.Addr, configured(queues(1)), node("n", 9), app("job"), pod("p1", "job"), pod("p2", "job"))
	s.wantPlaced("p1")
	contains(t, s.configure(&pb.Configuration{QueuesYaml: badQueues}).Error, "line 3")
	s.wantNoPlacement()
	p := partition(t, core, "default")
	contains(t, p.Status().Refusal, "quues")

	s = ready(t, core.Addr, configured(badQueues), node("n", 9), app("job"), pod("p1", "job"), pod("p2", "job"))
	contains(t, next(s, (*pb.Decision).GetConfigurationResult).Error, "line 3")
	s.wantPlaced("p1")
	s.wantNoPlacement()

	s.configure(&pb.Configuration{QueuesYaml: queues(2), FallbackReason: "the ConfigMap is gone"})
	s.wantPlaced("p2")
	if got := p.Status(); got.Refusal != "" || got.Fallback != "the ConfigMap is gone" || got.ConfigRevision != "asked" || got.Counters.Reloads != 2 || got.Counters.RefusedReloads != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestWithoutAGoodConfigurationPodsWait(t *testing.T) {
	core := start(t, server.Options{})
	s := ready(t, core.Addr, configured(badQueues), node("n", 9), app("job"), pod("p", "job"))
	s.wantNoPlacement()
	got, _ := explain(t, core, "p")
	contains(t, got.Reason.String(), "line 3")
	s.configure(&pb.Configuration{QueuesYaml: queues(1)})
	s.wantPlaced("p")
}

func TestAShimsConfigurationRulesItsOwnPartitionAlone(t *testing.T) {
	core := start(t, server.Options{})
	gpu := ready(t, core.Addr, &pb.Hello{Partition: "gpu"}, node("n", 9), app("job"), pod("p1", "job"))
	gpu.wantPlaced("p1")
	ready(t, core.Addr, configured(queues(1)))
	gpu.send(pod("p2", "job"))
	gpu.wantPlaced("p2")

	contains(t, strings.Join(gpu.configure(&pb.Configuration{QueuesYaml: queues(9)}).Warnings, "\n"), `no partition "gpu"`)
	gpu.send(app("late"), pod("refused", "late"), pod("p3", "job"))
	gpu.wantPlaced("p3")
	gpu.wantNoPlacement()
}

func TestAFileOverrulesShimsAndSurvivesBadSaves(t *testing.T) {
	t.Parallel()
	path := newFile(t, queues(1))
	core := start(t, server.Options{ConfigFile: path})
	p := partition(t, core, "default")
	check(t, p.Read(t.Context(), func(*engine.Engine, *event.Ring) {}))

	s := ready(t, core.Addr, configured(badQueues), node("n", 9), app("job"), pod("p1", "job"), pod("p2", "job"))
	if got := next(s, (*pb.Decision).GetConfigurationResult); !got.Overruled || got.Error != "" {
		t.Errorf("got %v", got)
	}
	s.wantPlaced("p1")
	for says, save := range map[string]func(){
		"line 3":       func() { rewrite(t, path, badQueues) },
		"is empty":     func() { rewrite(t, path, "\ufeff \r\n") },
		"no such file": func() { check(t, os.Remove(path)) },
	} {
		save()
		eventually(t, "the refusal says "+says, func() bool { return strings.Contains(p.Status().Refusal, says) })
		s.wantNoPlacement()
	}
	rewrite(t, path, queues(2))
	s.wantPlaced("p2")
	if got := p.Status(); got.Refusal != "" || !got.FromFile {
		t.Errorf("got %+v", got)
	}
}

func TestPartitionsComeAndGoWithTheFile(t *testing.T) {
	t.Parallel()
	path := newFile(t, queues(1))
	core := start(t, server.Options{ConfigFile: path})
	rewrite(t, path, strings.Replace(queues(1), "default", "GPU", 1))
	eventually(t, "gpu has replaced default", func() bool {
		listed := core.Partitions()
		return len(listed) == 1 && listed[0].Name() == "gpu"
	})
	s := ready(t, core.Addr, &pb.Hello{}, node("n", 9), app("job"), pod("p", "job"))
	s.wantNoPlacement()
	rewrite(t, path, queues(1))
	s.wantPlaced("p")
}

func TestARemovedPartitionDrainsAcrossSessionsAndGoesWithItsShim(t *testing.T) {
	core := start(t, server.Options{})
	s := ready(t, core.Addr, configured(queues(2)), node("n", 9), app("job"), pod("p1", "job"))
	job := app("job")
	job.Memo = next(s, (*pb.Decision).GetMemo).Data

	without := configured(strings.Replace(queues(9), "default", "gpu", 1))
	s = ready(t, core.Addr, without, node("n", 9), job, app("late"), pod("refused", "late"),
		pod("p1", "job"), pod("p2", "job"), pod("p3", "job"))
	s.wantPlaced("p1", "p2")
	s.wantNoPlacement()

	s.cancel()
	eventually(t, "the partition has gone", func() bool { return len(core.Partitions()) == 0 })
}

func TestABadFileStopsTheStart(t *testing.T) {
	for says, options := range map[string]server.Options{
		"file.yaml: line":         {ConfigFile: newFile(t, badQueues)},
		"is empty":                {ConfigFile: newFile(t, "")},
		"no such file":            {ConfigFile: t.TempDir() + "/absent"},
		"is a directory":          {ConfigFile: t.TempDir()},
		`"loud" is not one of`:    {SettingsFile: newFile(t, "log.level: loud")},
		`"log.levle" is not a`:    {SettingsFile: newFile(t, "log.levle: info")},
		"such as `log.level":      {SettingsFile: newFile(t, "log:\n  level: info")},
		`"-1" is not a whole num`: {SettingsFile: newFile(t, "event.maxStreams: -1")},
	} {
		if _, err := server.Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error that says %q", err, says)
		}
	}
}

// logBuffer can be read while it is written.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) take() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.text.Reset()
	return b.text.String()
}

func TestLogsAreQuietUntilALevelIsLowered(t *testing.T) {
	t.Parallel()
	var out logBuffer
	logs, err := logging.New(logging.Options{Format: "json"}, &out)
	check(t, err)
	path := newFile(t, "")
	core := servertest.StartContext(logging.Into(t.Context(), logs), t, server.Options{SettingsFile: path, SilenceLimit: time.Hour})
	s := ready(t, core.Addr, &pb.Hello{}, node("n", 9))
	logOf := func(key string) string {
		out.take()
		s.send(app(key+"s"), pod(key, key+"s"))
		s.wantPlaced(key)
		return out.take()
	}
	if got := logOf("first"); got != "" {
		t.Errorf("a placement logged %s", got)
	}
	s.configure(&pb.Configuration{Settings: map[string]string{"log.core.scheduler.level": "DEBUG"}})
	contains(t, logOf("second"), `"pod":"second","name":"a/second","application":"seconds","queue":"root.a","node":"n"`)

	_, changed := core.Settings()
	rewrite(t, path, "\ufefflog.core.scheduler.level: warn\r\n")
	<-changed
	if got := logOf("third"); got != "" {
		t.Errorf("the file did not overrule the shim: %s", got)
	}
}

func TestSettingsApplyLive(t *testing.T) {
	core := start(t, server.Options{})
	s := ready(t, core.Addr, &pb.Hello{}, node("n", 99), app("job"))
	p := partition(t, core, "default")
	recorded := p.NextEvents(p.NextEvent())
	s.send(pods("job", 0, 20)...)
	<-recorded
	for setting, want := range map[[2]string]uint64{{"event.ringBufferCapacity", "5"}: 5, {"event.trackingEnabled", "false"}: 0} {
		result := s.configure(&pb.Configuration{Settings: map[string]string{setting[0]: setting[1], "health.checkInterval": "soon"}})
		if contains(t, strings.Join(result.Warnings, "\n"), "health.checkInterval"); result.Error != "" {
			t.Errorf("one bad setting got all refused: %v", result)
		}
		s.send(pods("job", 20+int(want)*4, 20)...)
		s.settle()
		check(t, p.Read(t.Context(), func(_ *engine.Engine, events *event.Ring) {
			if first, next := events.Bounds(); next-first != want {
				t.Errorf("with %v, %d events are kept", setting, next-first)
			}
		}))
	}
	if got, _ := core.Settings(); got.HealthInterval != 30*time.Second {
		t.Errorf("got %+v", got)
	}
}

func TestAReaderWhoGivesUpIsNeverRun(t *testing.T) {
	core := start(t, server.Options{})
	ready(t, core.Addr, &pb.Hello{})
	p := partition(t, core, "default")
	check(t, p.Read(t.Context(), func(*engine.Engine, *event.Ring) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if err := p.Read(ctx, func(*engine.Engine, *event.Ring) { t.Error("it ran") }); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	}))
	explain(t, core, "")
}
