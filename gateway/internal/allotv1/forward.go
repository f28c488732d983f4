// Package allotv1 holds the handlers that grpc-gateway generates for the query service.
package allotv1

import "github.com/allot-scheduler/allot/gateway/internal/reply"

// These routes answer with something other than one message as JSON. Replacing a
// forwarder from a file beside the generated one is grpc-gateway's way to say so.
func init() {
	forward_QueryService_ListApplications_0 = reply.List
	forward_QueryService_ListApplications_1 = reply.List
	forward_QueryService_ListApplications_2 = reply.List
	forward_QueryService_ListNodes_0 = reply.List
	forward_QueryService_ListUsers_0 = reply.List
	forward_QueryService_ListGroups_0 = reply.List
	forward_QueryService_StreamEvents_0 = reply.Events
	forward_QueryService_DumpState_0 = reply.Dump
	forward_QueryService_GetConfig_0 = reply.Config
	forward_QueryService_GetMetrics_0 = reply.Metrics
}
