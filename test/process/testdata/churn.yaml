# Churn for the fault test. Every job but the residents ends, and the residents fit together,
# so a sound run comes to rest with exactly those running.
bindsPerSecond: 500
refusedShare: 0.004

queues: &calm
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          properties: {preemption.delay: 30ms}
          queues:
            - {name: a, resources: {guaranteed: {vcore: 24}, max: {vcore: 40}}}
            - {name: b, resources: {guaranteed: {vcore: 16}, max: {vcore: 32}}}
            - {name: spare, resources: {max: {vcore: 48}}}
reloads:
  - at: 600ms
    queues: &swapped
      partitions:
        - name: default
          nodesortpolicy: {type: binpacking}
          preemption: {quotapreemptionenabled: true}
          queues:
            - name: root
              submitacl: "*"
              properties: {preemption.delay: 10ms, quota.preemption.delay: 50ms, application.sort.policy: fair}
              queues:
                - {name: a, resources: {guaranteed: {vcore: 8}, max: {vcore: 24}}}
                - {name: b, resources: {guaranteed: {vcore: 32}, max: {vcore: 32}}}
                - {name: spare, maxapplications: 4, resources: {max: {vcore: 16}}}
  - {at: 1200ms, queues: *calm}
  - {at: 1800ms, queues: *swapped}
  - {at: 2400ms, queues: *calm}

nodes:
  - {name: steady, count: 6, resources: &node {cpu: 8, pods: 20}, labels: {zone: [x, y]}}
  - {name: early, count: 2, resources: *node, labels: {zone: [x, y]}, leave: 1s}
  - {name: late, count: 2, resources: *node, labels: {zone: [x, y]}, join: 1500ms}

jobs:
  - {name: resident, count: 2, every: 1s, queue: [root.a, root.b], gang: {style: hard}, pods: 3, resources: {cpu: 2, pods: 1}}
  - {name: filler, count: 25, every: 100ms, queue: root.spare, pods: 8, resources: {cpu: 1, pods: 1}, runFor: 50ms..400ms, grace: 20ms}
  - {name: large, count: 5, every: 500ms, queue: root.b, priority: [0, 5], resources: {cpu: 7, pods: 1}, runFor: 100ms}
  - name: mpi
    count: 12
    every: 200ms
    queue: [root.a, root.b]
    gang: {style: hard}
    pods: 4
    resources: {cpu: 3, pods: 1}
    antiAffinity: {topologyKey: kubernetes.io/hostname}
    runFor: 150ms
  - name: spark
    count: 10
    every: 250ms
    queue: [root.b, root.a]
    gang: {style: hard}
    tasks:
      - {name: driver, resources: {cpu: 1, pods: 1}}
      - {name: executor, afterDriver: 40ms, pods: 5, minMembers: 3, resources: {cpu: 2, pods: 1}, spread: {topologyKey: zone}, runFor: 50ms..200ms}
