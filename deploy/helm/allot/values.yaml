# See docs/operations.md. To take over from YuniKorn, add values-yunikorn.yaml.

# Allot places the pods of this schedulerName, and reads the ConfigMaps NAME-defaults and NAME-configs.
schedulerName: allot

# Watch and decide, but change nothing in the cluster. The shim gets read-only rights, and there
# is no webhook, no NAME-defaults, and no Service under another's name.
dryRun: false

image:
  # Build it with deploy/Dockerfile and push it where your nodes can pull from.
  repository: allot
  # The chart's appVersion by default.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The contents of NAME-defaults. NAME-configs is yours, and wins key by key. For example:
#   log.level: warn
#   queues.yaml: |
#     partitions: ...
defaults: {}
# Set this to false to leave NAME-defaults to someone else.
manageDefaults: true

# Each partition has its own shims. With more than one, the setting service.partitionNodeLabelKey
# must name the node label that picks the partition.
partitions: [default]

# The chart generates each of these Secrets and keeps it on upgrade. Name your own instead if
# cert-manager issues them, or if you deploy with `helm template` or Argo CD, which cannot look
# at the cluster and would generate new ones each time.
existingSecrets:
  # Key "token": lets a shim open a session.
  shimToken: ""
  # Key "token": lets people, scripts and Prometheus read.
  readerToken: ""
  # Keys tls.crt, tls.key and ca.crt, for the name RELEASE-core.NAMESPACE.svc.
  coreTLS: ""
  # The same keys, for the name of the gateway's Service: SERVICE.NAMESPACE.svc.
  httpTLS: ""

core:
  # One is active for each partition; the others stand by.
  replicas: 2
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 2Gi}
  # A Secret with the settings of the ldap group resolver.
  ldapSecret: ""
  extraArgs: []

shim:
  # For each partition. One leads; the others stand by.
  replicas: 2
  leaseDuration: 15s
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 4Gi}
  extraArgs: []

gateway:
  replicas: 2
  # "token": callers show the reader's token. "open": anyone who reaches the Service may read
  # all but profiles and dumps.
  auth: token
  tls: true
  # Origins whose web pages may read the REST API.
  corsOrigins: []
  service:
    # RELEASE-gateway by default.
    name: ""
    type: ClusterIP
    labels: {}
    annotations: {}
    # Each serves the REST API, the metrics and the web UI.
    ports:
      - {name: http, port: 9080}
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 1Gi}
  extraArgs: []

admission:
  # The webhook hands Allot every new pod outside kube-system, unless the settings
  # admissionController.filtering.* say otherwise. Without it, pods must name the scheduler
  # themselves, and anyone can claim to be any user.
  enabled: true
  replicas: 2
  # For clusters whose API server cannot reach pod addresses. Each replica then needs its own
  # node, with both ports free.
  hostNetwork: false
  port: 9089
  httpPort: 9082
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 1Gi}
  extraArgs: []

# For all of Allot's pods. Kubernetes' own scheduler places them.
pods:
  priorityClassName: ""
  labels: {}
  annotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  # "text" or "json".
  logFormat: json

networkPolicy:
  enabled: true
  # Peers that may reach the HTTP ports. Empty means any; they still need the token.
  httpFrom: []
  # Peers that may reach the cores' gRPC port, besides the shims and the gateways.
  grpcFrom: []
  # Peers that may call the webhook. Empty means any, since only you know the API server's addresses.
  webhookFrom: []

serviceMonitor:
  # Needs the Prometheus operator.
  enabled: false
  labels: {}
  interval: 30s
