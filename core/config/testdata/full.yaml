partitions:
  - name: default
    capacity: {vcore: 200}
    preemption:
      enabled: false
      quotapreemptionenabled: true
    nodesortpolicy:
      type: binpacking
      resourceweights: {cpu: 3, memory: 0.5}
    usergroupresolver:
      type: os
    placementrules:
      - name: user
        create: true
        filter:
          type: allow
          groups: [research]
        parent:
          name: fixed
          value: people
    limits:
      - limit: everybody
        users: ["*"]
        maxapplications: 50
    queues:
      - name: root
        adminacl: " ops"
        queues:
          - name: batch
            submitacl: ana,raj
            maxapplications: 10
            resources:
              guaranteed: {vcore: 12.5%, memory: 1.5Gi}
              max: {cpu: 40, nvidia.com/gpu: 0}
            properties:
              priority.offset: 100
            limits:
              - groups: [ml, "*"]
                maxresources: {cpu: 500m}
          - name: people
            parent: true
            submitacl: "*"
            childtemplate:
              maxapplications: 2
              resources:
                guaranteed: {vcore: 0}
                max: {memory: 10%}
              properties:
                application.sort.policy: fair
