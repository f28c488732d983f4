# The setting of YuniKorn's published test: 50,000 pods in ten jobs, on 2,000 or 4,000 nodes.
#
#   allot-perf --local --nodes 2000 --config examples/perf/published.yaml
common:
  maxwaitseconds: 3600
scenarios:
  throughput:
    cases:
      - description: 50,000 pods arrive while the scheduler runs
        requestConfigs: &jobs
          - numPods: 5000
            repeat: 10
            separateApplications: true
            requestResources: {cpu: 100m, memory: 128Mi}
      - description: 50,000 pods wait before the scheduler starts
        backlog: true
        requestConfigs: *jobs
