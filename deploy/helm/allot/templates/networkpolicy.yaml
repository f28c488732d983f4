{{- if .Values.networkPolicy.enabled }}
{{- range $component := include "allot.components" . | splitList " " }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "allot.metadata" (list $ .) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "allot.selector" (list $ .) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: http}]
      {{- with $.Values.networkPolicy.httpFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- if eq $component "core" }}
    - ports: [{port: grpc}]
      from:
        {{- range list "shim" "gateway" }}
        - podSelector:
            matchLabels:
              {{- include "allot.selector" (list $ .) | nindent 14 }}
        {{- end }}
        {{- with $.Values.networkPolicy.grpcFrom }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    {{- else if eq $component "admission" }}
    - ports: [{port: webhook}]
      {{- with $.Values.networkPolicy.webhookFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}
