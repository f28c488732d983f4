// Package testprocess runs Allot's programs for tests and benchmarks, and puts a
// faulty network between them.
package testprocess

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

var builds sync.Map // of package directory to func() (string, error)

// Program builds the main package in dir, such as "cmd/allot", and returns the
// executable. It has the race detector if the test has.
func Program(tb testing.TB, dir string) string {
	tb.Helper()
	once, _ := builds.LoadOrStore(dir, sync.OnceValues(func() (string, error) { return build(dir) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

// Root returns the directory of the module.
var Root = sync.OnceValues(func() (string, error) {
	goMod, err := exec.CommandContext(context.Background(), "go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(goMod))), err
})

// build links into one directory for all test packages, so that only the first pays for it.
func build(dir string) (path string, err error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	out, args := filepath.Join(root, "bin", "test"), []string{"build", "-buildvcs=false"}
	if Race() {
		out, args = out+"-race", append(args, "-race")
	}
	if err := os.MkdirAll(out, 0o750); err != nil {
		return "", err
	}
	lock, err := os.Open(out)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	path = filepath.Join(out, filepath.Base(dir))
	command := exec.CommandContext(context.Background(), "go", append(args, "-o", path, "./"+dir)...)
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", dir, err, output)
	}
	return path, nil
}

// Race says whether this test, and so each program, has the race detector.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
