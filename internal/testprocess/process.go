package testprocess

import (
	"bytes"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/child"
)

// patience is how long a test waits for what should happen at once, on a machine that may be very busy.
const patience = time.Minute

// Process is a running program. It is killed when its test ends, and fails the test
// if it has panicked or found a race. A failed test shows the end of its output.
type Process struct {
	tb      testing.TB
	command *exec.Cmd
	child   *child.Process
	stdout  output
}

// Start runs an executable.
func Start(tb testing.TB, path string, args ...string) *Process {
	tb.Helper()
	return StartCommand(tb, exec.CommandContext(tb.Context(), path, args...))
}

// StartCommand is Start for a command that needs an environment or a directory.
func StartCommand(tb testing.TB, command *exec.Cmd) *Process {
	tb.Helper()
	p := &Process{tb: tb, command: command}
	command.Stdout = &p.stdout
	command.Env = append(command.Environ(), "GORACE=atexit_sleep_ms=0")
	command.WaitDelay = time.Second
	var err error
	if p.child, err = child.Start(command, filepath.Join(tb.TempDir(), "log")); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(p.finish)
	return p
}

var crash = regexp.MustCompile(`(?m)^(WARNING: DATA RACE|panic: |fatal error: )`)

func (p *Process) finish() {
	p.Kill()
	log := p.Stderr()
	if at := crash.FindStringIndex(log); at != nil {
		p.tb.Errorf("%s crashed:\n%.6000s", p, log[at[0]:])
	} else if p.tb.Failed() && log != "" {
		p.tb.Logf("%s wrote:\n%s", p, log[max(0, len(log)-3000):])
	}
}

func (p *Process) String() string {
	return filepath.Base(p.command.Path) + " " + strings.Join(p.command.Args[1:], " ")
}

// Again starts the same command anew. The old process should have ended.
func (p *Process) Again() *Process {
	p.tb.Helper()
	command := exec.CommandContext(p.tb.Context(), p.command.Path, p.command.Args[1:]...)
	command.Env, command.Dir = p.command.Env, p.command.Dir
	return StartCommand(p.tb, command)
}

// PID returns the process ID.
func (p *Process) PID() int { return p.child.PID() }

// Stdout returns what the program has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the program has logged so far.
func (p *Process) Stderr() string { return p.child.Log() }

// Exited is closed once the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.child.Done() }

// Kill ends the process without warning, and waits until it is gone.
func (p *Process) Kill() { p.child.Stop() }

// Stop asks the process to end, and waits as Wait does.
func (p *Process) Stop() *os.ProcessState {
	p.tb.Helper()
	p.signal(syscall.SIGTERM)
	return p.Wait()
}

// Pause freezes the process until Resume.
func (p *Process) Pause() { p.signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (p *Process) Resume() { p.signal(syscall.SIGCONT) }

func (p *Process) signal(signal syscall.Signal) {
	if err := p.command.Process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.tb.Errorf("signalling %s: %v", p, err)
	}
}

// Wait waits for the process to end by itself, and fails the test if it does not.
func (p *Process) Wait() *os.ProcessState {
	p.tb.Helper()
	select {
	case <-p.child.Done():
	case <-time.After(patience):
		p.tb.Fatalf("%s has not ended after %v", p, patience)
	}
	return p.command.ProcessState
}

// Await waits for a regular expression to match the program's output or its log, and returns the submatches.
func (p *Process) Await(pattern string) []string {
	p.tb.Helper()
	expression := regexp.MustCompile(pattern)
	var match []string
	p.until("print "+pattern, func() bool {
		match = expression.FindStringSubmatch(p.Stdout() + p.Stderr())
		return match != nil
	})
	return match
}

// AwaitListener waits until the program accepts connections on address.
func (p *Process) AwaitListener(address string) {
	p.tb.Helper()
	p.until("listen on "+address, func() bool {
		conn, err := new(net.Dialer).DialContext(p.tb.Context(), "tcp", address)
		return err == nil && conn.Close() == nil
	})
}

func (p *Process) until(what string, done func() bool) {
	p.tb.Helper()
	deadline := time.After(patience)
	for !done() {
		select {
		case <-p.child.Done():
			if !done() {
				p.tb.Fatalf("%s ended (%v) and did not %s", p, p.command.ProcessState, what)
			}
		case <-deadline:
			p.tb.Fatalf("%s did not %s within %v", p, what, patience)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// FreeAddress returns a loopback address on which nothing listens, and that no other test will get.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	address, err := child.FreeAddress()
	if err != nil {
		tb.Fatal(err)
	}
	return address
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(b)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
