package metrics

import dto "github.com/prometheus/client_model/go"

// family describes a family of series. docs/api.md lists them for users.
type family struct {
	name, help string
	kind       dto.MetricType
	// labels are in alphabetical order.
	labels []string
}

func gauge(name, help string, labels ...string) *family {
	return &family{name, help, dto.MetricType_GAUGE, labels}
}

func counter(name, help string, labels ...string) *family {
	return &family{name, help, dto.MetricType_COUNTER, labels}
}

func histogram(name, help string, labels ...string) *family {
	return &family{name, help, dto.MetricType_HISTOGRAM, labels}
}

// YuniKorn's families.
var (
	attempts      = counter("yunikorn_scheduler_container_allocation_attempt_total", "Pods allocated and released, placements that the shim rejected, and updates in error.", "state")
	submissions   = counter("yunikorn_scheduler_application_submission_total", "Applications submitted, accepted and rejected.", "result")
	applications  = gauge("yunikorn_scheduler_application_total", "Applications by state. Completed and failed only grow.", "state")
	nodes         = gauge("yunikorn_scheduler_node", "Nodes by state. Decommissioned only grows.", "state")
	cycleTime     = histogram("yunikorn_scheduler_scheduling_cycle_milliseconds", "Time of one slice of scheduling, in seconds.")
	placementTime = histogram("yunikorn_scheduler_scheduling_latency_milliseconds", "Time of one placement, as the mean of its slice, in seconds.")
	queueApps     = gauge("yunikorn_queue_app", "Applications directly in a queue, by state. Completed and failed only grow.", "queue", "state")
	queueEndings  = counter("yunikorn_queue_app_total", "Applications that have ended in a queue.", "queue", "state")
	queueResource = gauge("yunikorn_queue_resource", "A queue's effective limits and its use, in thousandths of a core, bytes or units.", "queue", "resource", "state")
)

func nodeUsage(resource string) *family {
	return gauge("yunikorn_scheduler_"+namePart(resource)+"_node_usage_total", "Nodes by how much of a resource is allocated.", "range")
}

func queueContainers(path string) *family {
	return counter("yunikorn_"+namePart(path)+"_queue_container", "Pods allocated and released in a queue.", "state")
}

// Allot's own families.
var (
	buildInfo = gauge("allot_build_info", "The version of the core.", "version")

	sessionConnected = gauge("allot_session_connected", "Whether the partition's shim is connected.", "partition")
	sessionSynced    = gauge("allot_session_synced", "Whether a connected shim has finished its snapshot.", "partition")
	sessionEpoch     = gauge("allot_session_epoch", "The leadership term of the latest session.", "partition")
	sessions         = counter("allot_sessions_total", "Sessions opened.", "partition")
	updates          = counter("allot_session_updates_total", "Updates received from shims.", "partition")
	rejections       = counter("allot_session_rejections_total", "Updates that were bad and were skipped.", "partition")
	droppedNotices   = counter("allot_notices_dropped_total", "Notices dropped because the shim read too slowly.", "partition")
	reloads          = counter("allot_configuration_reloads_total", "Configurations applied and refused.", "partition", "result")
	readTime         = counter("allot_query_engine_seconds_total", "Time that queries and scrapes have had the engine.", "partition")
	healthChecks     = gauge("allot_health_check_failing", "How many health checks of a name fail.", "check", "partition")

	waitingPods  = gauge("allot_waiting_pods", "Pods that wait, by reason. The queue is empty if none accepts them.", "partition", "queue", "reason")
	needingNodes = gauge("allot_pods_needing_nodes", "Waiting pods that more nodes would let run.", "partition")
	waitTime     = histogram("allot_queue_wait_seconds", "Time from a pod's creation to its placement.", "partition", "queue")
	heldResource = gauge("allot_queue_held_resource", "Room kept for waiting pods and missing gang members in a queue and below it.", "partition", "queue", "resource")
	preemptions  = counter("allot_preemptions_total", "Pods evicted, by the rule that led to it.", "cause", "partition")
	preempted    = counter("allot_queue_preempted_total", "Pods evicted from a queue.", "partition", "queue")
)

// namePart makes text fit to stand in a name, as YuniKorn does.
func namePart(text string) string {
	part := []byte(text)
	for i, c := range part {
		if alphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'; !alphanumeric && c != ':' {
			part[i] = '_'
		}
	}
	if '0' <= part[0] && part[0] <= '9' {
		return "_" + string(part)
	}
	return string(part)
}
