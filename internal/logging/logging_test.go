package logging_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/allot-scheduler/allot/internal/logging"
)

func TestLevelsFollowSettingsInLoggersThatAlreadyExist(t *testing.T) {
	var out strings.Builder
	logs, err := logging.New(logging.Options{Level: zapcore.WarnLevel, Format: "json"}, &out)
	if err != nil {
		t.Fatal(err)
	}
	core := logs.Named("core")
	loggers := []*zap.Logger{core, core.Named("session").With(zap.String("partition", "p")), logs.Named("corelike")}
	for _, step := range []struct {
		settings map[string]string
		logging  []string // who writes at the info level
		problem  string
	}{
		{nil, nil, ""},
		{map[string]string{"log.level": "INFO"}, []string{"core", "core.session", "corelike"}, ""},
		{map[string]string{"log.core.level": " debug "}, []string{"core", "core.session"}, ""},
		{map[string]string{"log.core.level": "-1", "log.core.session.level": "2"}, []string{"core"}, ""},
		{map[string]string{"log.level": "loud", "log.corelike.level": "0", "event.x": "y"}, []string{"corelike"}, `log.level: "loud"`},
		{nil, nil, ""},
	} {
		if err := logs.Apply(step.settings); (err == nil) != (step.problem == "") || err != nil && !strings.Contains(err.Error(), step.problem) {
			t.Errorf("%v: got the error %v, want %q", step.settings, err, step.problem)
		}
		out.Reset()
		for _, log := range loggers {
			log.Info("hello")
		}
		var got []string
		for line := range strings.Lines(out.String()) {
			var entry struct{ Logger string }
			if err := json.Unmarshal([]byte(line), &entry); err != nil {
				t.Fatal(err)
			}
			got = append(got, entry.Logger)
		}
		if !slices.Equal(got, step.logging) {
			t.Errorf("%v: %v wrote, want %v", step.settings, got, step.logging)
		}
	}
}
