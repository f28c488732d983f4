package logging

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"go.uber.org/zap/zapcore"
)

// levels is an immutable set of levels by subsystem. The empty name is always present.
type levels struct {
	byName map[string]zapcore.Level
	lowest zapcore.Level
}

func (l *levels) of(name string) zapcore.Level {
	for {
		if level, ok := l.byName[name]; ok {
			return level
		}
		name = name[:max(0, strings.LastIndexByte(name, '.'))]
	}
}

// Apply replaces all levels by those that settings give under log.level and
// log.<subsystem>.level. It ignores other keys. A value that is not a level counts
// as absent and is named in the error; the others still apply.
func (l *Logs) Apply(settings map[string]string) error {
	next := &levels{byName: map[string]zapcore.Level{"": l.initial}}
	var problems []error
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		name, ok := subsystem(key)
		if !ok {
			continue
		}
		level, err := parseLevel(settings[key])
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", key, err))
			continue
		}
		next.byName[name] = level
	}
	next.lowest = slices.Min(slices.Collect(maps.Values(next.byName)))
	l.levels.Store(next)
	return errors.Join(problems...)
}

// IsLevelKey reports whether [Logs.Apply] heeds the setting with this key.
func IsLevelKey(key string) bool {
	_, ok := subsystem(key)
	return ok
}

// subsystem returns the logger name whose level a key sets, if it sets one.
func subsystem(key string) (string, bool) {
	if key == "log.level" {
		return "", true
	}
	name, prefixed := strings.CutPrefix(key, "log.")
	name, suffixed := strings.CutSuffix(name, ".level")
	return name, prefixed && suffixed
}

func parseLevel(text string) (zapcore.Level, error) {
	text = strings.TrimSpace(text)
	if number, err := strconv.ParseInt(text, 10, 8); err == nil && number <= int64(zapcore.FatalLevel) {
		return zapcore.Level(number), nil
	}
	level, err := zapcore.ParseLevel(text)
	if err != nil {
		return 0, fmt.Errorf("%.100q is not one of debug, info, warn, error, dpanic, panic, fatal, or -1 to 5", text)
	}
	return level, nil
}

// filter passes on the entries that their logger's level admits.
type filter struct {
	zapcore.Core
	levels *atomic.Pointer[levels]
}

// Enabled is asked first and knows no name, so it only rules out what no subsystem wants.
func (f filter) Enabled(level zapcore.Level) bool { return level >= f.levels.Load().lowest }

func (f filter) With(fields []zapcore.Field) zapcore.Core {
	return filter{Core: f.Core.With(fields), levels: f.levels}
}

func (f filter) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if entry.Level < f.levels.Load().of(entry.LoggerName) {
		return checked
	}
	return f.Core.Check(entry, checked)
}
