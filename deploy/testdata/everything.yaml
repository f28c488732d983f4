schedulerName: batch
image: {repository: example.com/allot, tag: 20270102, pullPolicy: Always}
imagePullSecrets: [{name: registry}]
defaults:
  service.partitionNodeLabelKey: example.com/partition
  event.trackingEnabled: false
partitions: [default, gpu]
existingSecrets: {shimToken: a, readerToken: b, coreTLS: c, httpTLS: d}
core: {replicas: 3, ldapSecret: ldap, extraArgs: [--log-level=debug], resources: {limits: null}}
shim: {leaseDuration: 5s}
gateway:
  corsOrigins: ["https://example.com"]
  service:
    type: NodePort
    annotations: {example.com/note: text}
    ports: [{name: https, port: 443, nodePort: 30443}]
admission: {hostNetwork: true}
pods:
  priorityClassName: system-cluster-critical
  labels: {team: platform}
  annotations: {example.com/note: text}
  nodeSelector: {pool: system}
  tolerations: [{operator: Exists}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: Exists}]}]
networkPolicy:
  httpFrom: [{namespaceSelector: {matchLabels: {team: platform}}}]
  grpcFrom: [{podSelector: {matchLabels: {role: tools}}}]
  webhookFrom: [{ipBlock: {cidr: 192.0.2.0/24}}]
