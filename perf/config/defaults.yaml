# What allot-perf runs without a conf.yaml. Sizes follow the number of nodes.
throughput:
  cases:
    - description: ten small pods a node
      requestConfigs:
        - {numPodsPerNode: 10, requestResources: {cpu: 10m, memory: 16Mi}}
node_fairness:
  cases:
    - {numPodsPerNode: 5, allocatePercentage: 80, resourceName: cpu}
e2e_perf:
  showNumOfLastTasks: 5
  cases:
    - description: two small pods a node
      requestConfigs:
        - {numPodsPerNode: 2, requestResources: {cpu: 10m, memory: 16Mi}}
queue_fairness:
  cases:
    - description: a greedy queue, then two others
      queues:
        - {name: root.greedy, weight: 1, demandPercentage: 200}
        - {name: root.large, weight: 3, demandPercentage: 80, startSeconds: 5}
        - {name: root.small, weight: 1, demandPercentage: 40, startSeconds: 15}
