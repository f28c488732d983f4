package placement

import (
	"fmt"
	"strings"
)

const (
	// Root is the name, and the path, of the queue at the top.
	Root = "root"
	// DefaultQueue takes the applications that no rule places, if it exists.
	DefaultQueue = "root.default"
	// RecoveryQueue takes applications that already run and that no rule places. Nobody can submit to it.
	RecoveryQueue = "root.@recovery@"
	// MaxDepth is the most names that a path has, root included.
	MaxDepth = 100

	maxNameLength = 64
)

// CheckName says why name, which is one part of a path, cannot be a queue's.
func CheckName(name string) error {
	if name == "" || len(name) > maxNameLength || strings.ContainsFunc(name, illegalInName) {
		return fmt.Errorf("the queue name %.80q is not 1 to %d of a-z A-Z 0-9 _ : # / @ -", name, maxNameLength)
	}
	return nil
}

func illegalInName(r rune) bool {
	alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !alphanumeric && !strings.ContainsRune("_:#/@-", r)
}

func checkDepth(path string) error {
	if strings.Count(path, ".") >= MaxDepth {
		return fmt.Errorf("the path %.80q has more than %d levels", path, MaxDepth)
	}
	return nil
}

func checkNames(path string) error {
	for name := range strings.SplitSeq(path, ".") {
		if err := CheckName(name); err != nil {
			return err
		}
	}
	return nil
}

// within reports whether path is ancestor, or lies below it.
func within(path, ancestor string) bool {
	rest, ok := strings.CutPrefix(path, ancestor)
	return ok && (rest == "" || rest[0] == '.')
}

// target is where a source points: a full path, or a path to put below the parent rule's queue.
type target struct {
	path string
	full bool
}

// child makes a single name of text, whatever dots it has.
func child(text string) target {
	return target{path: strings.ReplaceAll(text, ".", "_dot_")}
}

// pathOrChild reads text that a user gave as a queue.
func pathOrChild(text string) target {
	if strings.HasPrefix(text, Root+".") {
		return target{path: text, full: true}
	}
	return child(text)
}
