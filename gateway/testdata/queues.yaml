partitions:
  - name: default
    placementrules:
      - name: provided
      - name: tag
        value: namespace
        create: true
        parent: {name: fixed, value: root.dyn}
        filter: {type: allow, users: [mara, ben]}
    queues:
      - name: root
        submitacl: "*"
        queues:
          - name: batch
            resources: {guaranteed: {vcore: 2}, max: {vcore: 6, memory: 10Gi}}
            maxapplications: 5
            properties: {application.sort.policy: fair, preemption.delay: 2m}
            limits:
              - {limit: mara, users: [mara], maxresources: {vcore: 5}, maxapplications: 2}
              - {limit: res, groups: [research], maxresources: {vcore: 6}}
          - name: dyn
            parent: true
            childtemplate: {maxapplications: 3, resources: {max: {vcore: 4}}}
