{{- if .Values.serviceMonitor.enabled }}
{{- /* The gateway only repeats the cores' metrics. */}}
{{- range without (include "allot.components" . | splitList " ") "gateway" }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "allot.nameOf" (list $ .) }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (include "allot.labels" (list $ .) | fromYaml) $.Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "allot.selector" (list $ .) | nindent 6 }}
  endpoints:
    - port: metrics
      path: {{ ternary "/ws/v1/metrics" "/metrics" (eq . "core") }}
      interval: {{ $.Values.serviceMonitor.interval }}
      scheme: https
      tlsConfig:
        serverName: {{ include "allot.gatewayHost" $ }}
        ca:
          secret: {name: {{ include "allot.secret" (list $ "httpTLS") }}, key: ca.crt}
      authorization:
        credentials: {name: {{ include "allot.secret" (list $ "readerToken") }}, key: token}
{{- end }}
{{- end }}
