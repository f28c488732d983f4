package placement

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
)

// fixed names the same queue for every application.
type fixed struct{ queue target }

func newFixed(value string) (Source, error) {
	if value == "" {
		return nil, errors.New("a fixed rule needs a value: the queue")
	}
	if err := cmp.Or(checkNames(value), checkDepth(value)); err != nil {
		return nil, err
	}
	path := strings.ToLower(value)
	return fixed{target{path: path, full: within(path, Root)}}, nil
}

// Fixed returns what a fixed rule points at, and whether that is a full path.
// For a source of another kind, path is empty.
func Fixed(source Source) (path string, full bool) {
	f, _ := source.(fixed)
	return f.queue.path, f.queue.full
}

func (f fixed) target(Request) (target, bool) { return f.queue, true }

func (fixed) lack() string { return "" }

func (f fixed) describe() (string, map[string]string) {
	return "fixed", map[string]string{"queue": f.queue.path, "qualified": strconv.FormatBool(f.queue.full)}
}
