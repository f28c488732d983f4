# Two teams share 64 cores. "batch" fills the cluster while it is idle, and "training"
# takes its guarantee back when its gangs arrive.
#
#   allot core &
#   allot mock examples/workloads/teams.yaml
timeScale: 600 # Ten minutes pass in a second.

queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - name: batch
            - name: training
              properties: {preemption.delay: 50ms} # By the clock, so 30s of the workload's time.
              resources:
                guaranteed: {vcore: 32}

nodes:
  - name: worker
    count: 4
    resources: {cpu: 16, memory: 64Gi}
    labels: {zone: [east, west]}

jobs:
  - name: crawl
    queue: root.batch
    pods: 48
    resources: {cpu: 2, memory: 4Gi}
    runFor: 8m..12m
  - name: train
    count: 2
    at: 2m
    every: 1m
    queue: root.training
    user: [ana, raj]
    gang: {style: hard, timeout: 8h}
    pods: 4
    resources: {cpu: 4, memory: 16Gi}
    spread: {topologyKey: zone}
    runFor: 5m
