{{- if and .Values.defaults (not .Values.manageDefaults) }}
{{- fail (printf "The values under defaults would have no effect, because manageDefaults is false. Put them in the ConfigMap %s-configs." .Values.schedulerName) }}
{{- end }}
{{- if and .Values.manageDefaults (not .Values.dryRun) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Values.schedulerName }}-defaults
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "allot.labels" (list . "configuration") | nindent 4 }}
{{- $data := dict }}
{{- range $key, $value := .Values.defaults }}{{ $_ := set $data $key (include "allot.text" $value) }}{{ end }}
data: {{ toJson $data }}
{{- end }}
