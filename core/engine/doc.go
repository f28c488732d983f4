// Package engine schedules one partition. It is a deterministic state machine: inputs
// and the time go in, decisions come out. It has no locks, I/O or clock, and belongs
// to one goroutine.
//
// # The ledger
//
// Every total, of a node, queue, user or application, changes in one place:
// [Engine.book]. A trial (trial.go) books and takes back, which is how gangs,
// preemption and explanations ask "would it fit". [Engine.Check] recounts it all.
//
// # The allocation loop
//
// Pods that are interchangeable share a kind (shape.go). The asks of one application,
// kind and priority stand in a line (line.go). Lines, applications and queues are kept in
// heaps, so the next line to try is found by walking down from root (order.go).
// A line that cannot be placed is parked at a gate (gate.go), and is not tried again
// until a change comes that could help it (wake.go). The lines at a gate are in lots (lot.go),
// which find the first that there is room for without trying the others (rung.go). See allocate.go.
//
// # The review
//
// What needs a view of all waiting work happens in the review (review.go), which runs
// after a change, when the loop is at rest, and never for more than a small share of
// the time. It preempts (preempt.go), gives holds to work that is being overtaken
// (overtake.go, hold.go), and tells the shim why each ask waits (wait.go).
//
// docs/scheduling.md states the rules; the model in the tests follows them slowly.
package engine
