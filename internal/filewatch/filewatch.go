// Package filewatch follows the content of a file, however it is replaced: written
// in place, renamed over, or reached through a link that changes, as in a mounted ConfigMap.
package filewatch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// settleTime is how long a content must last to be believed.
	settleTime = 30 * time.Millisecond
	// pollTime bounds the delay of a change that the file's directory does not
	// announce: one behind a link, on a network file system, or of the directory itself.
	pollTime = time.Second
)

var errBeingWritten = errors.New("a program has it open for writing")

// File is a file with the content that was last reported.
type File struct {
	path  string
	limit int
	known content
}

type content struct {
	data []byte
	err  error
}

func (c content) equal(d content) bool {
	return bytes.Equal(c.data, d.data) && fmt.Sprint(c.err) == fmt.Sprint(d.err)
}

// Open reads a file of at most limit bytes. If it is being written, Open waits for that to end.
func Open(ctx context.Context, path string, limit int) (*File, []byte, error) {
	f := &File{path: path, limit: limit}
	for deadline := time.Now().Add(pollTime); ; {
		if f.known = f.read(); !errors.Is(f.known.err, errBeingWritten) || time.Now().After(deadline) || !pause(ctx) {
			return f, f.known.data, f.known.err
		}
	}
}

// Follow calls changed with each new content, or with the reason that there is
// none, until ctx ends. A pipe has no further content, so for one it returns at once.
func (f *File) Follow(ctx context.Context, changed func([]byte, error)) error {
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() {
		return nil
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watching %s: %w", f.path, err)
	}
	defer watcher.Close()
	poll := time.NewTicker(pollTime)
	defer poll.Stop()
	for {
		// The directory may be new, or missing for now.
		_ = watcher.Add(filepath.Dir(f.path))
		// Reading twice, a pause apart, also keeps a busy directory from costing much.
		first := f.read()
		if !pause(ctx) {
			return nil
		}
		if !first.equal(f.known) {
			if !first.equal(f.read()) {
				continue
			}
			f.known = first
			changed(first.data, first.err)
		}
		if errors.Is(first.err, errBeingWritten) {
			continue // Closing a file makes no event.
		}
		select {
		case <-watcher.Events:
		case <-watcher.Errors: //nolint:errcheck // Events were lost, and the next read makes up for them.
		case <-poll.C:
		case <-ctx.Done():
			return nil
		}
		discard(watcher.Events)
	}
}

func (f *File) read() content {
	file, err := os.Open(f.path)
	if err != nil {
		return content{err: err}
	}
	defer file.Close()
	if hasWriter(file) {
		return content{err: fmt.Errorf("%s is not read while %w", f.path, errBeingWritten)}
	}
	data, err := io.ReadAll(io.LimitReader(file, int64(f.limit)+1))
	switch {
	case err != nil:
		return content{err: err}
	case len(data) > f.limit:
		return content{err: fmt.Errorf("%s is larger than the limit of %d KiB", f.path, f.limit>>10)}
	}
	return content{data: data}
}

// pause waits for settleTime, and reports whether ctx is still alive.
func pause(ctx context.Context) bool {
	select {
	case <-time.After(settleTime):
		return true
	case <-ctx.Done():
		return false
	}
}

// discard drops the rest of a run of events, since one read answers them all.
func discard(events <-chan fsnotify.Event) {
	for over := time.After(time.Millisecond); ; {
		select {
		case <-events:
		case <-over:
			return
		}
	}
}
