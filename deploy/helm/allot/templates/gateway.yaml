{{- $id := list . "gateway" }}{{ $gateway := .Values.gateway }}
{{- if not $gateway.auth }}
{{- fail "Choose who may read the REST API: --set gateway.auth=token (callers must send a token) or --set gateway.auth=open (anyone who reaches the Service, as under YuniKorn)." }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "allot.metadata" $id | nindent 2 }}
spec:
  replicas: {{ $gateway.replicas }}
  selector:
    matchLabels:
      {{- include "allot.selector" $id | nindent 6 }}
  template:
    {{- $command := list "allot" "gateway"
          (print "--core=" (include "allot.coreAddresses" (list . 0))) (print "--core-server-name=" (include "allot.coreHost" .))
          "--core-ca-file=/etc/allot/core-ca.crt" "--core-token-file=/etc/allot/reader-token" }}
    {{- if eq $gateway.auth "open" }}{{ $command = append $command "--insecure-http" }}{{ end }}
    {{- range $gateway.corsOrigins }}{{ $command = append $command (print "--cors-origin=" .) }}{{ end }}
    {{- include "allot.pod" (dict "root" . "component" "gateway" "command" $command
          "ports" (dict "http" 9080) "plainHTTP" (not $gateway.tls) "files" (list "core-ca.crt") "drains" true) | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "allot.gatewayService" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- /* In a dry run, YuniKorn's labels would lead its ServiceMonitor here. */}}
    {{- merge (include "allot.labels" $id | fromYaml) (ternary dict $gateway.service.labels .Values.dryRun) | toYaml | nindent 4 }}
  {{- with $gateway.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $gateway.service.type }}
  selector:
    {{- include "allot.selector" $id | nindent 4 }}
  ports:
    {{- range $gateway.service.ports }}
    - {{ merge (dict "targetPort" "http") . | toJson }}
    {{- end }}
