package testprocess

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"
)

// Faults say how a Proxy mistreats its traffic. The zero value is a sound link.
type Faults struct {
	// Down closes each new connection at once.
	Down bool
	// StallRequests and StallReplies hold back what goes to and comes from the
	// server, until the fault is lifted or the connection is cut.
	StallRequests, StallReplies bool
	// ReplyDelay holds back everything from the server for this long.
	ReplyDelay time.Duration
}

// Proxy is a TCP link that a test can cut, stall and slow down.
type Proxy struct {
	listener net.Listener
	target   string
	workers  sync.WaitGroup

	mu     sync.Mutex
	faults Faults
	// changed is closed and replaced when the faults change.
	changed chan struct{}
	// connections ends all that are open.
	connections context.Context
	cut         context.CancelFunc
}

// NewProxy forwards a loopback port to target until the test ends.
func NewProxy(tb testing.TB, target string) *Proxy {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	p := &Proxy{listener: listener, target: target, changed: make(chan struct{})}
	p.connections, p.cut = context.WithCancel(context.Background())
	accepted := make(chan struct{})
	go func() {
		defer close(accepted)
		p.accept()
	}()
	tb.Cleanup(func() {
		_ = p.listener.Close()
		<-accepted
		p.Cut()
		p.workers.Wait()
	})
	return p
}

// Addr returns the address to connect to.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Set replaces the faults, for open connections too.
func (p *Proxy) Set(faults Faults) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = faults
	close(p.changed)
	p.changed = make(chan struct{})
}

// Cut closes the open connections, and loses what was held back in them.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
	p.connections, p.cut = context.WithCancel(context.Background())
}

func (p *Proxy) current() (Faults, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.faults, p.changed
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		ctx := p.connections
		p.mu.Unlock()
		p.workers.Go(func() { p.serve(ctx, client) })
	}
}

func (p *Proxy) serve(ctx context.Context, client net.Conn) {
	defer func() { _ = client.Close() }()
	if faults, _ := p.current(); faults.Down {
		return
	}
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.target)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	ctx, end := context.WithCancel(ctx)
	defer end()
	p.workers.Go(func() { defer end(); p.forward(ctx, client, server, false) })
	p.workers.Go(func() { defer end(); p.forward(ctx, server, client, true) })
	<-ctx.Done()
}

type segment struct {
	data    []byte
	arrived time.Time
}

// forward reads ahead of what it writes, so that a delay adds latency and does not throttle.
func (p *Proxy) forward(ctx context.Context, from, to net.Conn, replies bool) {
	segments := make(chan segment, 256)
	p.workers.Go(func() { read(ctx, from, segments) })
	for s := range segments {
		faults, ok := p.awaitFlow(ctx, replies)
		var hold time.Duration
		if replies {
			hold = max(0, time.Until(s.arrived.Add(faults.ReplyDelay)))
		}
		if !ok || !sleep(ctx, hold) {
			return
		}
		if _, err := to.Write(s.data); err != nil {
			return
		}
	}
}

func read(ctx context.Context, from net.Conn, segments chan<- segment) {
	defer close(segments)
	buffer := make([]byte, 16<<10)
	for {
		n, err := from.Read(buffer)
		select {
		case segments <- segment{append([]byte(nil), buffer[:n]...), time.Now()}:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

// awaitFlow waits out a stall. It returns false if the connection ends first.
func (p *Proxy) awaitFlow(ctx context.Context, replies bool) (Faults, bool) {
	for {
		faults, changed := p.current()
		stalled := faults.StallRequests
		if replies {
			stalled = faults.StallReplies
		}
		if !stalled {
			return faults, ctx.Err() == nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return faults, false
		}
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
