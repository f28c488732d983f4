// Package server runs an engine for each partition, and connects it to a shim.
//
// Three goroutines carry a session, so that the engine's does little but decide:
//
//	shim --> receiver --inputs--> partition --outbox--> sender --> shim
//	         decodes, checks,     applies, schedules,   words and encodes
//	         parses queues.yaml   serves readers        decisions
//
// Only a partition's goroutine touches its engine. It takes the input that has
// come, schedules for a short slice, hands over the decisions, lets a reader in if
// readers have time left, and sleeps when there is nothing to do (see loop.go).
// Other packages reach the engine through [Partition.Read].
//
// Pressure travels backwards. When the shim reads slowly the outbox fills, and
// scheduling stops. Input is still taken, because a simple shim may not read until
// it has written everything. Only if input fills the outbox much further does it
// stop too, and a shim that then reads nothing loses its session.
//
// Each session gets a new engine. What outlives it is the partition's last good
// configuration, its events and its history.
package server
