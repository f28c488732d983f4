# A cluster at rest, in which something waits for each kind of reason.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - name: batch
              resources: {guaranteed: {vcore: 8}, max: {vcore: 16, memory: 64Gi}}
              queues:
                - name: nightly
                  resources: {max: {vcore: 4}}
                - name: spark
                  resources: {guaranteed: {vcore: 6}, max: {vcore: 12}}
            - name: research
              limits:
                - {limit: one user, users: [intern], maxresources: {vcore: 1}}
                - {limit: one group, groups: [lab], maxresources: {memory: 32Gi}, maxapplications: 3}
nodes:
  - {name: cpu, count: 2, resources: {cpu: 8, memory: 32Gi}, labels: {pool: cpu}}
  - {name: gpu, resources: {cpu: 8, memory: 64Gi, nvidia.com/gpu: 2}, labels: {pool: gpu}, taints: nvidia.com/gpu}
jobs:
  - {name: backup, queue: root.batch.nightly, namespace: ops, user: cron, pods: 3, resources: {cpu: 2, memory: 1536Mi}}
  - {name: notebook, queue: root.research, namespace: lab, user: intern, pods: 3, resources: {cpu: 500m, memory: 1Gi}}
  - name: train
    queue: root.research
    namespace: lab
    user: trainer
    groups: lab
    resources: {cpu: 1, memory: 8Gi, nvidia.com/gpu: 1}
    tolerations: nvidia.com/gpu
  - {name: huge, queue: root.research, namespace: lab, user: cron, resources: {cpu: 1, memory: 48Gi}}
  - name: etl
    queue: root.batch.spark
    namespace: data
    user: airflow
    gang: {style: hard, timeout: 1h}
    tasks:
      - {name: driver, resources: {cpu: 1, memory: 1Gi}}
      - {name: executor, afterDriver: 1h, pods: 2, resources: {cpu: 1, memory: 2Gi}}
  - {name: stray, queue: root.nowhere, namespace: ops, user: cron, resources: {cpu: 1}}
