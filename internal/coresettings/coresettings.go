// Package coresettings reads the core's log, event and health settings. A shim and its
// webhook check them by the same rules before they pass them on.
package coresettings

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/logging"
)

const (
	// maxCount bounds the settings that size a buffer.
	maxCount = 10_000_000

	trackingKey = "event.trackingEnabled"
	healthKey   = "health.checkInterval"
)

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

func (s *Settings) counts() map[string]*int {
	return map[string]*int{
		"event.ringBufferCapacity": &s.RingCapacity,
		"event.ringbufferCapacity": &s.RingCapacity, // as YuniKorn's manual has it
		"event.requestCapacity":    &s.NoticeCapacity,
		"event.RESTResponseSize":   &s.ResponseSize,
		"event.maxStreams":         &s.MaxStreams,
		"event.maxStreamsPerHost":  &s.MaxStreamsPerHost,
	}
}

// IsKey reports whether a key is one of the core's.
func IsKey(key string) bool {
	return key == trackingKey || key == healthKey || logging.IsLevelKey(key) || new(Settings).counts()[key] != nil
}

// Parse uses the default in place of each value that it reports a problem with.
func Parse(raw map[string]string) (settings Settings, problems []string) {
	settings = Settings{
		Raw: raw, EventTracking: true, RingCapacity: 100_000, NoticeCapacity: 1000, ResponseSize: 10_000,
		MaxStreams: 100, MaxStreamsPerHost: 15, HealthInterval: 30 * time.Second,
	}
	counts := settings.counts()
	for _, key := range slices.Sorted(maps.Keys(raw)) {
		text, want := strings.TrimSpace(raw[key]), ""
		switch {
		case counts[key] != nil:
			want = set(counts[key], text, parseCount, fmt.Sprintf("a whole number from 0 to %d", maxCount))
		case key == trackingKey:
			want = set(&settings.EventTracking, text, strconv.ParseBool, "true or false")
		case key == healthKey:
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
	if count < 0 || count > maxCount {
		return 0, strconv.ErrRange
	}
	return count, err
}
