package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Problem is something to say about one place in the file.
type Problem struct {
	// Line counts from 1. It is 0 for the file as a whole.
	Line int
	// Queue is the path of the queue that the line belongs to, if any.
	Queue string
	Cause string
}

func (p Problem) String() string {
	text := p.Cause
	if p.Queue != "" {
		text = "queue " + p.Queue + ": " + text
	}
	if p.Line > 0 {
		text = fmt.Sprintf("line %d: %s", p.Line, text)
	}
	return text
}

// Problems is the error of a file that is refused.
type Problems []Problem

// Error gives each problem on a line of its own.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Report is all that there is to say about a file. Each list is in the order of the lines.
type Report struct {
	// Config is nil if there are errors.
	Config *Config
	Errors Problems
	// Warnings are what is legal, but surely unintended.
	Warnings []Problem
	// Differences are what acts differently under YuniKorn.
	Differences []Problem
	// Refusals are what YuniKorn would refuse, or fail to apply.
	Refusals []Problem
}

// maxProblems bounds each list of a Report, against a fault that aliases repeat.
const maxProblems = 1000

// findings gathers one list of a Report.
type findings struct {
	found   []finding
	leftOut int
}

// finding holds its queue's entry, because the decoder finds problems before paths are known.
type finding struct {
	line  int
	queue *QueueEntry
	cause string
}

func (f *findings) add(line int, queue *QueueEntry, format string, args ...any) {
	if len(f.found) == maxProblems {
		f.leftOut++
		return
	}
	f.found = append(f.found, finding{line, queue, fmt.Sprintf(format, args...)})
}

func (f *findings) problems(paths map[*QueueEntry]string) []Problem {
	var all []Problem
	for _, one := range f.found {
		all = append(all, Problem{Line: one.line, Queue: paths[one.queue], Cause: one.cause})
	}
	slices.SortFunc(all, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Cause, b.Cause))
	})
	if all = slices.Compact(all); f.leftOut > 0 {
		all = append(all, Problem{Cause: fmt.Sprintf("and %d more", f.leftOut)})
	}
	return all
}

// place identifies a value in a Document: it is a pointer to a field or to an item of a list, or a mapKey.
type place any

// mapKey is the place of one entry in the map at owner.
type mapKey struct {
	owner place
	key   string
}

// checker is the state of one run of the validator.
type checker struct {
	// compares says that differences and refusals are wanted. Without it, the dear ones are not looked for.
	compares bool

	lines map[place]int
	paths map[*QueueEntry]string
	// expressionSize is that of the regular expressions so far.
	expressionSize int

	errors, warnings, differences, refusals findings
}

// scope reports findings about one queue or, if queue is nil, about what is outside the queues.
type scope struct {
	*checker
	queue *QueueEntry
	// line stands in for the line of a value that the file leaves out.
	line int
}

// at returns a scope that reports on the line of p.
func (s scope) at(p place) scope {
	if entry, ok := p.(mapKey); ok {
		s = s.at(entry.owner)
	}
	if line, ok := s.lines[p]; ok {
		s.line = line
	}
	return s
}

func (s scope) in(queue *QueueEntry) scope {
	s.queue = queue
	return s.at(queue)
}

func (s scope) errorf(format string, args ...any) { s.errors.add(s.line, s.queue, format, args...) }
func (s scope) warnf(format string, args ...any)  { s.warnings.add(s.line, s.queue, format, args...) }
func (s scope) differf(format string, args ...any) {
	s.differences.add(s.line, s.queue, format, args...)
}
func (s scope) refusef(format string, args ...any) { s.refusals.add(s.line, s.queue, format, args...) }
