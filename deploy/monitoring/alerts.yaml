# Prometheus rules. For the Prometheus Operator, put `groups` under the spec of a PrometheusRule.
groups:
  - name: allot
    rules:
      - alert: AllotCoreAbsent
        expr: absent(allot_session_synced)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No core reports a partition
          description: Either no core is scraped, or no shim has connected to one. Nothing is being scheduled.

      - alert: AllotPartitionNotServed
        expr: max by (partition) (allot_session_synced) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Partition {{ $labels.partition }} has no shim
          description: No core has a session that has synced, so its pods are not placed. See the shim's log.

      - alert: AllotHealthCheckFailing
        # A core whose shim has moved to another has only old findings.
        expr: max by (partition, check) (allot_health_check_failing * ignoring (check) group_left allot_session_synced) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The check "{{ $labels.check }}" fails in partition {{ $labels.partition }}
          description: /ws/v1/scheduler/healthcheck has the diagnosis. If it is Configuration, an older one is in force.

      - alert: AllotApplicationsWithoutQueue
        expr: sum by (partition) (allot_waiting_pods{reason="no_queue"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No queue accepts {{ $value }} pods in partition {{ $labels.partition }}
          description: /ws/v1/partition/{{ $labels.partition }}/applications/rejected says which rule refused each.

      - alert: AllotPodsNeedNodes
        expr: sum by (partition) (allot_pods_needing_nodes) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} pods in partition {{ $labels.partition }} lack only nodes"
          description: They fit their quotas. Check the autoscaler, or run allot explain on one.

      - alert: AllotQueueBelowGuarantee
        # Below the guarantee in every resource that has one, while pods wait for nodes.
        expr: |
          max by (queue) (
            yunikorn_queue_resource{state="allocated"} / ignoring (state) (yunikorn_queue_resource{state="guaranteed"} > 0)
          ) < 0.8
          and on (queue) allot_waiting_pods{reason="nodes"}
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Queue {{ $labels.queue }} waits though it is below its guarantee
          description: Preemption has not made room. allot explain says why for any of its applications.

      - alert: AllotUpdatesRejected
        expr: sum by (partition) (rate(allot_session_rejections_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The core keeps rejecting updates in partition {{ $labels.partition }}
          description: The pods or nodes concerned are not scheduled. The shim's log names them.

      - alert: AllotBindsFailing
        expr: sum(rate(allot_shim_binds_total{result=~"refused|retried"}[5m])) / sum(rate(allot_shim_binds_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of binds fail"
          description: The API server refuses them or does not answer. See the shim's log.

      - alert: AllotBindsSlow
        expr: histogram_quantile(0.9, sum by (le) (rate(allot_shim_bind_duration_seconds_bucket[5m]))) > 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One bind in ten takes over {{ $value | humanizeDuration }}
          description: The API server is overloaded, or is throttling the shim.
