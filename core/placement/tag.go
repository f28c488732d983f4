package placement

import (
	"errors"
	"fmt"
	"strings"
)

// tag names the queue after one of the application's tags. Its key is in lower case.
type tag struct{ key string }

func newTag(value string) (Source, error) {
	if value == "" {
		return nil, errors.New("a tag rule needs a value: the name of the tag, such as namespace")
	}
	return tag{key: strings.ToLower(value)}, nil
}

func (t tag) target(r Request) (target, bool) {
	value, exact := r.Tags[t.key]
	if !exact {
		// Of keys that differ only in case the greatest wins, so that map order decides nothing.
		best := ""
		for key, v := range r.Tags {
			if key > best && strings.EqualFold(key, t.key) {
				best, value = key, v
			}
		}
	}
	return pathOrChild(value), value != ""
}

func (t tag) lack() string { return fmt.Sprintf("has no tag %q", t.key) }

func (t tag) describe() (string, map[string]string) {
	return "tag", map[string]string{"tagName": t.key}
}
