# The cluster behind `allot demo`. Teams borrow each other's idle share, and take
# their own back by preemption. Every series gives up at some point, so the backlog stays level.
queues:
  partitions:
    - name: default
      placementrules:
        - name: provided
        - name: user
          create: true
          parent: {name: fixed, value: root.sandbox}
      preemption: {enabled: true}
      queues:
        - name: root
          submitacl: "*"
          properties: {preemption.delay: 5s}
          queues:
            - name: production
              resources:
                guaranteed: {vcore: 160, memory: 640Gi, nvidia.com/gpu: 8}
              queues:
                - name: services
                  properties: {priority.offset: "100", preemption.policy: disabled}
                  resources:
                    guaranteed: {vcore: 64, memory: 256Gi}
                    max: {vcore: 96, memory: 384Gi}
                - name: inference
                  resources:
                    guaranteed: {vcore: 96, memory: 384Gi, nvidia.com/gpu: 8}
            - name: research
              resources:
                guaranteed: {vcore: 160, memory: 1Ti, nvidia.com/gpu: 24}
              queues:
                - name: vision
                  resources:
                    guaranteed: {vcore: 64, memory: 512Gi, nvidia.com/gpu: 8}
                    max: {nvidia.com/gpu: 24}
                - name: language
                  resources:
                    guaranteed: {vcore: 96, memory: 512Gi, nvidia.com/gpu: 16}
            - name: analytics
              resources:
                guaranteed: {vcore: 200, memory: 800Gi}
                max: {vcore: 420, memory: 2Ti}
              queues:
                - name: etl
                  resources:
                    guaranteed: {vcore: 160, memory: 640Gi}
                - name: reports
                  maxapplications: 4
                  properties: {application.sort.policy: fair}
                  resources:
                    guaranteed: {vcore: 40, memory: 160Gi}
                    max: {vcore: 80, memory: 320Gi}
            - name: sandbox
              parent: true
              resources:
                max: {vcore: 64, memory: 256Gi}
              childtemplate:
                resources:
                  max: {vcore: 24, memory: 96Gi}
              limits:
                - limit: a share for each user
                  users: ["*"]
                  maxresources: {vcore: 16, memory: 64Gi}
            - name: backfill
              properties: {priority.offset: "-10"}
              resources:
                max: {vcore: 360}

nodes:
  - name: general
    count: 15
    resources: {cpu: 32, memory: 128Gi, pods: 110}
    labels: {pool: general, zone: [a, b, c], node.kubernetes.io/instance-type: general-32}
  - name: memory
    count: 4
    resources: {cpu: 48, memory: 384Gi, pods: 110}
    labels: {pool: memory, zone: [a, b, c], node.kubernetes.io/instance-type: memory-48}
  - name: a100
    count: 4
    resources: {cpu: 64, memory: 512Gi, nvidia.com/gpu: 8, pods: 110}
    labels: {pool: gpu, gpu: a100, zone: [a, b], node.kubernetes.io/instance-type: gpu-8}
    taints: nvidia.com/gpu
  - name: l4
    count: 3
    resources: {cpu: 32, memory: 128Gi, nvidia.com/gpu: 4, pods: 110}
    labels: {pool: gpu, gpu: l4, zone: [a, b, c], node.kubernetes.io/instance-type: gpu-4}
    taints: nvidia.com/gpu
  - name: spot
    count: 3
    resources: {cpu: 16, memory: 64Gi, pods: 110}
    labels: {pool: spot, zone: [a, b, c], node.kubernetes.io/instance-type: spot-16}
    join: 1m
    cordon: 9m
    leave: 10m

jobs:
  - name: storefront
    queue: root.production.services
    namespace: shop
    user: deployer
    groups: platform
    pods: 12
    resources: {cpu: 2, memory: 8Gi, pods: 1}
    spread: {topologyKey: zone}
  - name: search
    queue: root.production.services
    namespace: shop
    user: deployer
    groups: platform
    pods: 6
    resources: {cpu: 4, memory: 24Gi, pods: 1}
    antiAffinity: {topologyKey: kubernetes.io/hostname}
  - name: ranker
    count: endless
    every: 25s
    queue: root.production.inference
    namespace: shop
    user: model-server
    groups: platform
    pods: 3
    resources: {cpu: 6, memory: 24Gi, nvidia.com/gpu: 1, pods: 1}
    tolerations: nvidia.com/gpu
    preferNodes: {gpu: l4}
    runFor: 50s..80s
    giveUpAfter: 2m

  - name: segmenter
    count: endless
    every: 14s
    queue: root.research.vision
    namespace: vision
    user: [vision-lab, vision-ci]
    groups: research
    gang: {style: soft, timeout: 90s}
    pods: 4
    resources: {cpu: 8, memory: 64Gi, nvidia.com/gpu: 2, pods: 1}
    tolerations: nvidia.com/gpu
    runFor: 45s
    grace: 3s
    giveUpAfter: 1m
  - name: pretrain
    count: endless
    at: 30s
    every: 2m
    queue: root.research.language
    namespace: language
    user: language-lab
    groups: research
    gang: {style: hard, timeout: 2m}
    pods: 2
    resources: {cpu: 48, memory: 256Gi, nvidia.com/gpu: 8, pods: 1}
    nodeSelector: {gpu: a100}
    tolerations: nvidia.com/gpu
    runFor: 70s
    giveUpAfter: 3m

  - name: spark-etl
    count: endless
    at: 3s
    every: 12s
    queue: root.analytics.etl
    namespace: pipelines
    user: airflow
    groups: data
    gang: {style: soft, timeout: 60s}
    giveUpAfter: 2m
    tasks:
      - name: driver
        resources: {cpu: 2, memory: 8Gi, pods: 1}
        avoidPreemption: true
      - name: executor
        afterDriver: 2s
        pods: 10
        minMembers: 6
        resources: {cpu: 4, memory: 24Gi, pods: 1}
        runFor: 30s..70s
        grace: 2s
  - name: report
    count: endless
    every: 6s
    queue: root.analytics.reports
    namespace: reports
    user: [finance, marketing, sales]
    groups: data
    priority: [0, 0, 10]
    pods: 5
    resources: {cpu: 3, memory: 12Gi, pods: 1}
    runFor: 10s..35s
    giveUpAfter: 45s
  - name: graph-build
    count: endless
    every: 5m
    queue: root.analytics.etl
    namespace: pipelines
    user: airflow
    groups: data
    resources: {cpu: 16, memory: 512Gi, pods: 1} # More than any node without a GPU has.
    giveUpAfter: 5m

  - name: notebook
    count: endless
    every: 5s
    namespace: notebooks
    user: [analyst-1, analyst-2, analyst-1, intern, analyst-3]
    groups: data
    resources: {cpu: 4, memory: 16Gi, pods: 1}
    runFor: 40s..2m
    giveUpAfter: 1m
  - name: reindex
    count: endless
    every: 20s
    queue: root.backfill
    namespace: maintenance
    user: cron
    groups: platform
    pods: 80
    resources: {cpu: 2, memory: 6Gi, pods: 1}
    runFor: 20s..90s
    grace: 2s
    giveUpAfter: 40s
