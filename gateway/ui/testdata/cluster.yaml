# A cluster at rest, with more than a page of nodes, applications and pods.
queues:
  partitions:
    - name: default
      placementrules:
        - name: provided
        - {name: tag, value: namespace, create: true, parent: {name: fixed, value: root.teams}, filter: {type: allow, groups: [staff]}}
      queues:
        - name: root
          submitacl: "*"
          queues:
            - name: batch
              resources: {guaranteed: {vcore: 20}, max: {vcore: 80}}
              limits: [{limit: staff, groups: [staff], maxapplications: 5}]
              queues:
                - {name: nightly, resources: {max: {vcore: 60}}}
                - {name: spark}
            - {name: teams, parent: true}
nodes:
  - {name: cpu, count: 59, resources: {cpu: 8, memory: 32Gi}, labels: {pool: cpu}}
  - {name: gpu, resources: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 2}, labels: {pool: gpu}, taints: nvidia.com/gpu}
jobs:
  - {name: backup, queue: root.batch.nightly, namespace: ops, user: cron, groups: staff, pods: 61, resources: {cpu: 1, memory: 1Gi}}
  - name: train
    queue: root.batch.spark
    namespace: lab
    user: trainer
    gang: {style: hard, timeout: 1h}
    tasks:
      - {name: head, resources: {cpu: 1}}
      - {name: worker, afterDriver: 1h, pods: 3, resources: {cpu: 1, nvidia.com/gpu: 1}, tolerations: nvidia.com/gpu}
  - {name: report, count: 30, namespace: [finance, sales], user: analyst, groups: staff, resources: {cpu: 100m}}
  - {name: stray, queue: root.nowhere, namespace: ops, user: cron, resources: {cpu: 1}}
