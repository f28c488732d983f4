package server

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/allot-scheduler/allot/internal/logging"
)

// maxCountSetting bounds the settings that size a buffer.
const maxCountSetting = 10_000_000

// Settings are the choices that hold for a whole core. They change while it runs.
type Settings struct {
	// Raw is the text that the rest was read from. Do not change it.
	Raw map[string]string

	EventTracking     bool          // event.trackingEnabled
	RingCapacity      int           // event.ringBufferCapacity: events kept for each partition
	NoticeCapacity    int           // event.requestCapacity: notices that may wait for a shim
	ResponseSize      int           // event.RESTResponseSize
	MaxStreams        int           // event.maxStreams
	MaxStreamsPerHost int           // event.maxStreamsPerHost
	HealthInterval    time.Duration // health.checkInterval; 0 or less turns the checks off
}

// parseSettings uses the default in place of each value that it reports a problem with.
func parseSettings(raw map[string]string) (settings Settings, problems []string) {
	settings = Settings{
		Raw: raw, EventTracking: true, RingCapacity: 100_000, NoticeCapacity: 1000, ResponseSize: 10_000,
		MaxStreams: 100, MaxStreamsPerHost: 15, HealthInterval: 30 * time.Second,
	}
	counts := map[string]*int{
		"event.ringBufferCapacity": &settings.RingCapacity,
		"event.ringbufferCapacity": &settings.RingCapacity, // as YuniKorn's manual has it
		"event.requestCapacity":    &settings.NoticeCapacity,
		"event.RESTResponseSize":   &settings.ResponseSize,
		"event.maxStreams":         &settings.MaxStreams,
		"event.maxStreamsPerHost":  &settings.MaxStreamsPerHost,
	}
	for _, key := range slices.Sorted(maps.Keys(raw)) {
		text, want := strings.TrimSpace(raw[key]), ""
		switch {
		case counts[key] != nil:
			want = set(counts[key], text, parseCount, fmt.Sprintf("a whole number from 0 to %d", maxCountSetting))
		case key == "event.trackingEnabled":
			want = set(&settings.EventTracking, text, strconv.ParseBool, "true or false")
		case key == "health.checkInterval":
			want = set(&settings.HealthInterval, text, time.ParseDuration, "a duration such as 30s")
		case logging.IsLevelKey(key):
			if err := logging.Discard().Apply(map[string]string{key: text}); err != nil {
				problems = append(problems, err.Error())
			}
		default:
			problems = append(problems, fmt.Sprintf("%.100q is not a setting of the core", key))
		}
		if want != "" {
			problems = append(problems, fmt.Sprintf("%s: %.100q is not %s", key, text, want))
		}
	}
	return settings, problems
}

// set stores the value of text or, if it has none, returns want.
func set[T any](into *T, text string, parse func(string) (T, error), want string) string {
	value, err := parse(text)
	if err != nil {
		return want
	}
	*into = value
	return ""
}

func parseCount(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if count < 0 || count > maxCountSetting {
		return 0, strconv.ErrRange
	}
	return count, err
}

// settingsStore merges the settings of shims and of the file.
type settingsStore struct {
	current atomic.Pointer[settingsState]

	mu       sync.Mutex
	ofShims  map[string]map[string]string // by partition
	fromFile map[string]string
}

type settingsState struct {
	Settings
	replaced chan struct{}
}

func (st *settingsStore) init() {
	st.ofShims = map[string]map[string]string{}
	defaults, _ := parseSettings(nil)
	st.current.Store(&settingsState{Settings: defaults, replaced: make(chan struct{})})
}

// Settings returns the settings in force, and a channel that is closed when they change.
func (s *Server) Settings() (Settings, <-chan struct{}) {
	state := s.settings.current.Load()
	return state.Settings, state.replaced
}

// changeSettings calls change, and puts the outcome in force. Of two values for a
// key the file's wins, and else that of the partition whose name sorts later.
func (s *Server) changeSettings(change func(*settingsStore)) {
	st := &s.settings
	st.mu.Lock()
	defer st.mu.Unlock()
	change(st)
	merged := map[string]string{}
	for _, partition := range slices.Sorted(maps.Keys(st.ofShims)) {
		maps.Copy(merged, st.ofShims[partition])
	}
	maps.Copy(merged, st.fromFile)
	if maps.Equal(merged, st.current.Load().Raw) {
		return
	}
	// Each source has been told of its own problems.
	settings, _ := parseSettings(merged)
	_ = s.logs.Apply(merged)
	close(st.current.Swap(&settingsState{Settings: settings, replaced: make(chan struct{})}).replaced)
	s.wakePartitions()
}
