// Local is a small shim. Its cluster is this machine, and its pods are shell commands:
//
//	go run ./examples/local -cores 2 'sleep 1; echo one' 'echo two' 'echo three'
//
// Each command takes one core, and starts when the core of Allot says so.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/session"
)

func main() {
	core := flag.String("core", "127.0.0.1:9090", "address of Allot's core")
	cores := flag.Int64("cores", int64(runtime.NumCPU()), "how many cores to offer")
	flag.Parse()
	if err := run(*core, *cores, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

type shim struct {
	client   *session.Client
	commands map[string]string // by pod key
	running  sync.WaitGroup
	outcomes chan error
}

func run(core string, cores int64, commands []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	s := &shim{commands: map[string]string{}, outcomes: make(chan error, len(commands))}
	s.client = session.New(session.Options{Cores: []string{core}, ShimID: "local"}, session.Handler{
		Place:        func(p session.Placement) { s.start(ctx, p) },
		Wait:         func(w *allotv1.Wait) { log.Printf("%d waiting: %s", len(w.PodKeys), w.Message) },
		Rejection:    func(r *allotv1.Rejection) { log.Printf("%s %s was rejected: %s", r.Kind, r.Id, r.Reason) },
		Disconnected: func(cause error) { log.Printf("the session is over: %v", cause) },
	})
	if err := s.declare(cores, commands); err != nil {
		return err
	}
	var failures error
	s.running.Go(func() {
		defer s.client.Finish()
		for range commands {
			select {
			case err := <-s.outcomes:
				failures = errors.Join(failures, err)
			case <-ctx.Done():
				failures = ctx.Err()
			}
		}
	})
	err := s.client.Run(ctx, 0)
	stop()
	s.running.Wait()
	return errors.Join(err, failures)
}

// declare tells the client what exists. It passes that on to every core that it meets.
func (s *shim) declare(cores int64, commands []string) error {
	if err := s.client.SetNode(&allotv1.Node{Name: "localhost", Capacity: map[string]int64{"vcore": cores * 1000}}); err != nil {
		return err
	}
	// The default configuration makes a queue for each value of the tag "namespace".
	job, err := s.client.SetApplication(&allotv1.Application{Id: "commands", User: "local", Tags: map[string]string{"namespace": "local"}})
	if err != nil {
		return err
	}
	oneCore, err := session.NewShape(map[string]int64{"vcore": 1000}, nil)
	for i, command := range commands {
		key := fmt.Sprintf("command-%d", i+1)
		s.commands[key] = command
		err = errors.Join(err, s.client.SetPod(&allotv1.Pod{Key: key, Name: key}, job, oneCore))
	}
	return err
}

func (s *shim) start(ctx context.Context, p session.Placement) {
	if !s.client.Begin(p) {
		return
	}
	process := exec.CommandContext(ctx, "sh", "-c", s.commands[p.Pod])
	process.Stdout, process.Stderr = os.Stdout, os.Stderr
	if err := process.Start(); err != nil {
		s.client.Refuse(p, err.Error())
		return
	}
	s.running.Go(func() {
		err := process.Wait()
		if err != nil {
			err = fmt.Errorf("%q: %w", s.commands[p.Pod], err)
		}
		s.client.RemovePod(p.Pod)
		s.outcomes <- err
	})
}
