{{/* The prefix of every name. It leaves room for a suffix and a StatefulSet's revision hash. */}}
{{- define "allot.name" -}}
{{- ternary .Release.Name (printf "%s-allot" .Release.Name) (contains "allot" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{/* The name of a component's objects, given (list $ component). */}}
{{- define "allot.nameOf" -}}
{{ include "allot.name" (first .) }}-{{ last . }}
{{- end }}

{{/* Selects a component's pods, given (list $ component). The webhook knows them by the first label. */}}
{{- define "allot.selector" -}}
app.kubernetes.io/name: allot
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "allot.labels" -}}
{{ include "allot.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* The metadata of an object that is named for its component, given (list $ component). */}}
{{- define "allot.metadata" -}}
name: {{ include "allot.nameOf" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "allot.labels" . | nindent 2 }}
{{- end }}

{{/* The name of a Secret, given (list $ key), where key is one of existingSecrets. */}}
{{- define "allot.secret" -}}
{{- $suffixes := dict "shimToken" "shim-token" "readerToken" "reader-token" "coreTLS" "core-tls" "httpTLS" "http-tls" -}}
{{- get (first .).Values.existingSecrets (last .) | default (include "allot.nameOf" (list (first .) (get $suffixes (last .)))) -}}
{{- end }}

{{/* In a dry run, the Service that we are to take over still has its owner. */}}
{{- define "allot.gatewayService" -}}
{{- and (not .Values.dryRun) .Values.gateway.service.name | default (include "allot.nameOf" (list . "gateway")) -}}
{{- end }}

{{- define "allot.gatewayHost" -}}
{{ include "allot.gatewayService" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{/* The name in every core's certificate. */}}
{{- define "allot.coreHost" -}}
{{ include "allot.name" . }}-core.{{ .Release.Namespace }}.svc
{{- end }}

{{/* The addresses of all cores, given (list $ n), beginning with the nth, so that partitions spread. */}}
{{- define "allot.coreAddresses" -}}
{{- $root := first . }}{{ $first := last . }}{{ $count := int $root.Values.core.replicas }}{{ $addresses := list }}
{{- range until $count }}
{{- $addresses = append $addresses (printf "%s-core-%d.%s.svc:9090" (include "allot.name" $root) (mod (add . $first) $count) $root.Release.Namespace) }}
{{- end }}
{{- join "," $addresses -}}
{{- end }}

{{/* Not empty if the webhook is installed. */}}
{{- define "allot.hasWebhook" -}}
{{- if and .Values.admission.enabled (not .Values.dryRun) }}true{{ end -}}
{{- end }}

{{/* The components that have pods, separated by spaces. */}}
{{- define "allot.components" -}}
core shim gateway{{ if include "allot.hasWebhook" . }} admission{{ end }}
{{- end }}
