package present

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
)

const defaultPartition = "default"

// Session returns the session of the named partition, or nil.
func Session(sessions []*allotv1.SessionInfo, partition string) *allotv1.SessionInfo {
	i := slices.IndexFunc(sessions, func(s *allotv1.SessionInfo) bool { return strings.EqualFold(s.GetPartition(), partition) })
	if i < 0 {
		return nil
	}
	return sessions[i]
}

// DefaultPartition is the partition to show when none is named: "default" or, failing that, the first.
func DefaultPartition(sessions []*allotv1.SessionInfo) string {
	if len(sessions) == 0 || Session(sessions, defaultPartition) != nil {
		return defaultPartition
	}
	return sessions[0].GetPartition()
}

// SessionState says in a word how far a partition's answers can be trusted.
func SessionState(s *allotv1.SessionInfo) string {
	switch {
	case s.GetLive() && s.GetSynced():
		return "Connected"
	case s.GetLive():
		return "Syncing"
	case s.GetStartTime() == 0:
		return "No shim yet"
	default:
		return "Disconnected"
	}
}

// Stale warns that a partition can be read but has lost its shim. It is empty otherwise.
func Stale(s *allotv1.SessionInfo) string {
	if s.GetLive() || !s.GetSynced() {
		return ""
	}
	return fmt.Sprintf("The shim of partition %s is disconnected. Nothing is being scheduled, and this is the last state that it reported.", s.GetPartition())
}

// ApplicationStates are the values of a filter on applications. The first is the default.
var ApplicationStates = []string{"active", "waiting", "new", "accepted", "running", "resuming", "completing", "failing", "completed", "rejected", "all"}

// FilterByState narrows a request to one of [ApplicationStates], or to the default for none.
func FilterByState(request *allotv1.ListApplicationsRequest, state string) error {
	switch state = strings.ToLower(state); {
	case state == "waiting":
		// The pods of a rejected application wait too, though it is not active.
		request.Waiting, request.State = true, "all"
	case slices.Contains([]string{"", "active", "completed", "rejected", "all"}, state):
		request.State = state
	case slices.Contains(ApplicationStates, state):
		request.Status = state
	default:
		return fmt.Errorf("%q is not a state of applications; use %s", state, OneOf(ApplicationStates))
	}
	return nil
}

// NodeStates are the values of a filter on nodes.
var NodeStates = []string{"schedulable", "cordoned", "reserved"}

// QueuePath completes a path that was typed without "root.".
func QueuePath(typed string) string {
	if first, _, _ := strings.Cut(typed, "."); typed == "" || strings.EqualFold(first, "root") {
		return typed
	}
	return "root." + typed
}

// QueueName is the last part of a path.
func QueueName(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

// QueueLevel is the number of queues above a path.
func QueueLevel(path string) int { return strings.Count(path, ".") }

// OneOf writes "a, b or c", for two choices or more.
func OneOf(choices []string) string {
	last := len(choices) - 1
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}

// Collect reads a streamed list to its end. It takes the results of the call, as in Collect(client.ListNodes(ctx, request)).
func Collect[T any, Chunk interface {
	*T
	proto.Message
}](stream grpc.ServerStreamingClient[T], err error) (Chunk, error) {
	if err != nil {
		return nil, err
	}
	whole, err := stream.Recv()
	for err == nil {
		var chunk Chunk
		if chunk, err = stream.Recv(); err == nil {
			proto.Merge(Chunk(whole), chunk)
		}
	}
	if errors.Is(err, io.EOF) {
		return whole, nil
	}
	return nil, err
}
