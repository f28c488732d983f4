{{- $id := list . "core" }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "allot.metadata" $id | nindent 2 }}
spec:
  # The cores store nothing. This is a StatefulSet so that each has a name.
  replicas: {{ .Values.core.replicas }}
  serviceName: {{ include "allot.nameOf" $id }}
  podManagementPolicy: Parallel
  minReadySeconds: 5
  selector:
    matchLabels:
      {{- include "allot.selector" $id | nindent 6 }}
  template:
    {{- $command := list "allot" "core" "--listen=:9090"
          "--tls-cert-file=/etc/allot/core.crt" "--tls-key-file=/etc/allot/core.key"
          "--shim-token-file=/etc/allot/shim-token" "--reader-token-file=/etc/allot/reader-token" }}
    {{- include "allot.pod" (dict "root" . "component" "core" "command" $command
          "ports" (dict "grpc" 9090 "http" 9080) "files" (list "core.crt" "core.key" "shim-token")) | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "allot.metadata" $id | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "allot.selector" $id | nindent 4 }}
  ports:
    - {name: grpc, port: 9090, targetPort: grpc}
    - {name: metrics, port: 9080, targetPort: http}
{{- range until (int .Values.core.replicas) }}
{{- $pod := printf "%s-%d" (include "allot.nameOf" $id) . }}
---
# A Service's address outlives its pod's, so no client waits for DNS after a core is replaced.
apiVersion: v1
kind: Service
metadata:
  name: {{ $pod }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "allot.labels" $id | nindent 4 }}
spec:
  selector:
    {{- include "allot.selector" $id | nindent 4 }}
    statefulset.kubernetes.io/pod-name: {{ $pod }}
  ports:
    - {name: grpc, port: 9090, targetPort: grpc}
{{- end }}
