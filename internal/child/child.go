// Package child runs servers as child processes that log to a file and, on Linux,
// die with their parent however it ends.
package child

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// Process is a running program.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// Start runs cmd, with its output appended to the file log. A Stdout that is set stays as it is.
func Start(cmd *exec.Cmd, log string) (*Process, error) {
	output, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	cmd.Stderr, cmd.SysProcAttr = output, attributes()
	if cmd.Stdout == nil {
		cmd.Stdout = output
	}

	p := &Process{cmd: cmd, log: log, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux ties a child to the thread that started it, so that thread must last.
		runtime.LockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // The outcome is in cmd.ProcessState.
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// PID is the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Stop kills the process and waits for it to end. It may be called more than once.
func (p *Process) Stop() {
	_ = p.cmd.Process.Kill() // It fails only if the process has ended already.
	<-p.done
}

// Log is all that the process has written.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Await polls until ready returns nil. If the process or the context ends first, it
// stops the process and returns an error with the end of its log.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-p.done:
			err = errors.New(p.cmd.ProcessState.String())
		case <-ctx.Done():
			err = errors.Join(ctx.Err(), err)
		}
		p.Stop()
		lines := strings.SplitAfter(p.Log(), "\n")
		return fmt.Errorf("%s did not become ready: %w\n%s", filepath.Base(p.cmd.Path), err, strings.Join(lines[max(0, len(lines)-15):], ""))
	}
}
