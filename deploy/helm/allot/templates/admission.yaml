{{- if include "allot.hasWebhook" . }}
{{- $id := list . "admission" }}{{ $name := include "allot.nameOf" $id }}{{ $admission := .Values.admission }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "allot.metadata" $id | nindent 2 }}
spec:
  replicas: {{ $admission.replicas }}
  strategy:
    # On the host's network, a further replica may find no node with its ports free.
    rollingUpdate: {maxSurge: 1, maxUnavailable: {{ ternary 1 0 $admission.hostNetwork }}}
  selector:
    matchLabels:
      {{- include "allot.selector" $id | nindent 6 }}
  template:
    {{- $command := list "allot-k8s" "admission"
          (print "--namespace=" .Release.Namespace) (print "--scheduler-name=" .Values.schedulerName)
          (print "--name=" $name) (print "--listen=:" $admission.port)
          (printf "--shim-user=system:serviceaccount:%s:%s" .Release.Namespace (include "allot.nameOf" (list . "shim"))) }}
    {{- include "allot.pod" (dict "root" . "component" "admission" "command" $command
          "ports" (dict "webhook" $admission.port "http" $admission.httpPort) "kubernetes" true "drains" true) | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "allot.metadata" $id | nindent 2 }}
spec:
  selector:
    {{- include "allot.selector" $id | nindent 4 }}
  ports:
    - {name: webhook, port: {{ $admission.port }}, targetPort: webhook}
    - {name: metrics, port: {{ $admission.httpPort }}, targetPort: http}
---
# The webhook fills in this Secret and the two configurations below, once it can answer. They are
# here so that it needs no right to create such things, and so that an uninstall removes them.
apiVersion: v1
kind: Secret
metadata:
  {{- include "allot.metadata" $id | nindent 2 }}
{{- range list "Mutating" "Validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ . }}WebhookConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "allot.labels" $id | nindent 4 }}
{{- end }}
{{- end }}
