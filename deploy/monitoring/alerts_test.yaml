# For promtool test rules. Each alert must fire on a sick cluster, and none on a well one.
rule_files: [alerts.yaml]
tests:
  - name: nothing is scraped
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="AllotCoreAbsent"}', value: 1}

  - name: all is wrong
    interval: 1m
    input_series:
      - {series: 'allot_session_synced{partition="a"}', values: 1+0x70}
      - {series: 'allot_session_synced{partition="b"}', values: 0+0x70}
      - {series: 'allot_health_check_failing{partition="a",check="Configuration"}', values: 1+0x70}
      - {series: 'allot_waiting_pods{partition="a",reason="no_queue"}', values: 2+0x70}
      - {series: 'allot_waiting_pods{partition="a",queue="root.q",reason="nodes"}', values: 2+0x70}
      - {series: 'allot_pods_needing_nodes{partition="a"}', values: 2+0x70}
      - {series: 'yunikorn_queue_resource{queue="root.q",resource="vcore",state="allocated"}', values: 1+0x70}
      - {series: 'yunikorn_queue_resource{queue="root.q",resource="vcore",state="guaranteed"}', values: 4+0x70}
      - {series: 'allot_session_rejections_total{partition="a"}', values: 0+1x70}
      - {series: 'allot_shim_binds_total{result="bound"}', values: 0+1x70}
      - {series: 'allot_shim_binds_total{result="refused"}', values: 0+1x70}
      - {series: 'allot_shim_bind_duration_seconds_bucket{le="8"}', values: 0+2x70}
      - {series: 'allot_shim_bind_duration_seconds_bucket{le="+Inf"}', values: 0+2x70}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="AllotPartitionNotServed"}', value: 1}
          - {labels: '{alertname="AllotHealthCheckFailing"}', value: 1}
          - {labels: '{alertname="AllotApplicationsWithoutQueue"}', value: 1}
          - {labels: '{alertname="AllotPodsNeedNodes"}', value: 1}
          - {labels: '{alertname="AllotQueueBelowGuarantee"}', value: 1}
          - {labels: '{alertname="AllotUpdatesRejected"}', value: 1}
          - {labels: '{alertname="AllotBindsFailing"}', value: 1}
          - {labels: '{alertname="AllotBindsSlow"}', value: 1}

  - name: a standby core has an old session, and a queue has its guarantee in one resource
    interval: 1m
    input_series:
      - {series: 'allot_session_synced{partition="a",instance="active"}', values: 1+0x70}
      - {series: 'allot_session_synced{partition="a",instance="standby"}', values: 0+0x70}
      - {series: 'allot_health_check_failing{partition="a",instance="standby",check="Shim session"}', values: 1+0x70}
      - {series: 'allot_waiting_pods{partition="a",queue="root.q",reason="nodes"}', values: 2+0x70}
      - {series: 'yunikorn_queue_resource{queue="root.q",resource="vcore",state="allocated"}', values: 1+0x70}
      - {series: 'yunikorn_queue_resource{queue="root.q",resource="vcore",state="guaranteed"}', values: 4+0x70}
      - {series: 'yunikorn_queue_resource{queue="root.q",resource="memory",state="allocated"}', values: 4+0x70}
      - {series: 'yunikorn_queue_resource{queue="root.q",resource="memory",state="guaranteed"}', values: 4+0x70}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 65m, exp_samples: []}
