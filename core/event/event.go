// Package event keeps a partition's recent history, in YuniKorn's terms.
package event

import "github.com/allot-scheduler/allot/core/resource"

// Event is one thing that happened. The engine records several for each pod, so
// it holds only references to data that never changes.
type Event struct {
	// Time is nanoseconds since the Unix epoch.
	Time              int64
	Object, Reference string
	Message           string
	// Amount is read with the names that the [Ring] gives.
	Amount resource.Amount
	Type   Type
	Change Change
	Detail Detail
}

// Type is the kind of object that an event is about.
type Type uint8

// The types, with YuniKorn's numbers.
const (
	Request Type = iota + 1
	Application
	Node
	Queue
	UserGroup
)

// Change is what happened to the object.
type Change uint8

// The changes, with YuniKorn's numbers.
const (
	None Change = iota
	Set
	Add
	Remove
)

// Detail narrows a [Change].
type Detail uint16

// The details, with YuniKorn's numbers.
const (
	NoDetail Detail = 0

	RequestCancel  Detail = 100
	RequestTimeout Detail = 102

	AppAlloc          Detail = 200
	AppRequest        Detail = 201
	AppReject         Detail = 202
	AppNew            Detail = 203
	AppAccepted       Detail = 204
	AppRunning        Detail = 206
	AppCompleting     Detail = 207
	AppCompleted      Detail = 208
	AppFailing        Detail = 209
	AppFailed         Detail = 210
	AppResuming       Detail = 211
	AppCannotRunQueue Detail = 213
	AppRunnableQueue  Detail = 214
	AppCannotRunQuota Detail = 215
	AppRunnableQuota  Detail = 216

	NodeDecommission Detail = 300
	NodeSchedulable  Detail = 302
	NodeAlloc        Detail = 303
	NodeCapacity     Detail = 304
	NodeOccupied     Detail = 305
	NodeReservation  Detail = 306

	QueueDynamic    Detail = 401
	QueueType       Detail = 402
	QueueMax        Detail = 403
	QueueGuaranteed Detail = 404
	QueueApp        Detail = 405
	QueuePreemption Detail = 407

	AllocCancel      Detail = 500
	AllocPreempt     Detail = 501
	AllocNodeRemoved Detail = 504

	UserLimit     Detail = 600
	GroupLimit    Detail = 601
	AppGroupLink  Detail = 602
	UserResource  Detail = 603
	GroupResource Detail = 604
)
