# The pods of one application of the Spark operator with batchScheduler: yunikorn, cut to
# what a scheduler reads. The executors ask for more memory than their group declares, as
# they do when spark.executor.memoryOverhead is set in sparkConf.
kind: List
items:
  - kind: Pod
    metadata:
      name: submitter # Some set-ups send this first: same application, no task group.
      labels: {spark-app-selector: spark-5f0c1a, queue: root.spark}
    spec:
      containers:
        - {name: submit, image: spark:4.0.0, resources: {requests: {cpu: 100m}}}
  - kind: Pod
    metadata:
      name: driver
      labels: {spark-app-selector: spark-5f0c1a, spark-role: driver, queue: root.spark, yunikorn.apache.org/allow-preemption: "false"}
      annotations:
        yunikorn.apache.org/task-group-name: spark-driver
        yunikorn.apache.org/schedulingPolicyParameters: placeholderTimeoutSeconds=600 gangSchedulingStyle=hard
        yunikorn.apache.org/task-groups: >-
          [{"name":"spark-driver","minMember":1,"minResource":{"cpu":"1","memory":"896Mi"},"labels":{"version":"4.0.0"}},
          {"name":"spark-executor","minMember":2,"minResource":{"cpu":"1","memory":"512Mi"},"nodeSelector":{},"tolerations":[],"labels":{"version":"4.0.0"},"priority":"high"}]
    spec:
      restartPolicy: Never
      containers:
        - {name: spark-kubernetes-driver, image: spark:4.0.0, resources: {requests: {cpu: "1", memory: 896Mi}, limits: {memory: 896Mi}}}
  - kind: Pod
    metadata:
      name: executor
      labels: {spark-app-selector: spark-5f0c1a, spark-role: executor, queue: root.spark}
      annotations:
        yunikorn.apache.org/task-group-name: spark-executor
    spec:
      restartPolicy: Never
      containers:
        - {name: spark-kubernetes-executor, image: spark:4.0.0, resources: {requests: {cpu: "1", memory: 896Mi}, limits: {memory: 896Mi}}}
