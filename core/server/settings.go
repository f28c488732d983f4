package server

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/allot-scheduler/allot/internal/coresettings"
)

// Settings are the choices that hold for a whole core.
type Settings = coresettings.Settings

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
	defaults, _ := coresettings.Parse(nil)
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
	settings, _ := coresettings.Parse(merged)
	_ = s.logs.Apply(merged)
	close(st.current.Swap(&settingsState{Settings: settings, replaced: make(chan struct{})}).replaced)
	s.wakePartitions()
}
