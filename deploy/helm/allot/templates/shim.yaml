{{- $id := list . "shim" }}
{{- range $index, $partition := .Values.partitions }}
{{- $labels := dict "allot.dev/partition" $partition }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "allot.nameOf" $id }}{{ if ne $partition "default" }}-{{ $partition }}{{ end }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "allot.labels" $id | nindent 4 }}
spec:
  {{- if $.Values.dryRun }}
  # A dry run takes no Lease, so there must never be two.
  replicas: 1
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- else }}
  replicas: {{ $.Values.shim.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- end }}
  selector:
    matchLabels:
      {{- include "allot.selector" $id | nindent 6 }}
      {{- toYaml $labels | nindent 6 }}
  template:
    {{- $command := list "allot-k8s" "shim"
          (print "--namespace=" $.Release.Namespace) (print "--scheduler-name=" $.Values.schedulerName)
          (print "--partition=" $partition) (print "--lease-duration=" $.Values.shim.leaseDuration)
          (print "--core=" (include "allot.coreAddresses" (list $ $index))) (print "--core-server-name=" (include "allot.coreHost" $))
          "--core-ca-file=/etc/allot/core-ca.crt" "--core-token-file=/etc/allot/shim-token" }}
    {{- if $.Values.dryRun }}{{ $command = append $command "--dry-run" }}{{ end }}
    {{- include "allot.pod" (dict "root" $ "component" "shim" "labels" $labels "command" $command
          "ports" (dict "http" 9081) "files" (list "core-ca.crt" "shim-token") "kubernetes" true) | nindent 4 }}
{{- end }}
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
    - {name: metrics, port: 9081, targetPort: http}
