# The pods of one RayJob under KubeRay with ray.io/gang-scheduling-enabled, cut to what a
# scheduler reads. Every pod has the groups, one group scales from zero, and the submitter
# comes only once the cluster is up.
kind: List
items:
  - kind: Pod
    metadata:
      name: head
      labels: &labels {applicationId: ray-train, queue: root.ray}
      annotations:
        yunikorn.apache.org/task-group-name: headgroup
        yunikorn.apache.org/task-groups: &groups >-
          [{"name":"headgroup","minMember":1,"minResource":{"cpu":"1","memory":"2Gi"},"nodeSelector":null,"tolerations":null,"affinity":null},
          {"name":"workers","minMember":2,"minResource":{"cpu":"2","memory":"4Gi"},"nodeSelector":null,"tolerations":null,"affinity":null},
          {"name":"gpu-workers","minMember":0,"minResource":{"cpu":"2","nvidia.com/gpu":"1"},"nodeSelector":{"gpu":"a100"},"tolerations":null,"affinity":null},
          {"name":"submittergroup","minMember":1,"minResource":{"cpu":"500m","memory":"200Mi"},"nodeSelector":null,"tolerations":null,"affinity":null}]
    spec:
      containers:
        - {name: ray-head, image: rayproject/ray:2.46.0, resources: {requests: {cpu: "1", memory: 2Gi}}}
  - kind: Pod
    metadata:
      name: worker
      labels: *labels
      annotations: {yunikorn.apache.org/task-group-name: workers, yunikorn.apache.org/task-groups: *groups}
    spec:
      initContainers:
        - {name: wait-gcs-ready, image: rayproject/ray:2.46.0, resources: {requests: {cpu: 200m, memory: 256Mi}}}
      containers:
        - {name: ray-worker, image: rayproject/ray:2.46.0, resources: {requests: {cpu: "2", memory: 4Gi}}}
  - kind: Pod
    metadata:
      name: submitter
      labels: *labels
      annotations: {yunikorn.apache.org/task-group-name: submittergroup, yunikorn.apache.org/task-groups: *groups}
    spec:
      restartPolicy: Never
      containers:
        - {name: ray-job-submitter, image: rayproject/ray:2.46.0, resources: {requests: {cpu: 500m, memory: 200Mi}}}
