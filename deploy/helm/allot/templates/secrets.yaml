{{- /* Each Secret keeps what the cluster has. To replace one, delete it and upgrade. */}}

{{- range $key := list "shimToken" "readerToken" }}
{{- if not (get $.Values.existingSecrets $key) }}
{{- $name := include "allot.secret" (list $ $key) }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "allot.labels" (list $ "credentials") | nindent 4 }}
data:
  token: {{ lookup "v1" "Secret" $.Release.Namespace $name | dig "data" "token" (randAlphaNum 40 | b64enc) }}
{{- end }}
{{- end }}

{{- $gateway := include "allot.gatewayService" . }}
{{- $hosts := dict
      "coreTLS" (list (include "allot.coreHost" .))
      "httpTLS" (list (include "allot.gatewayHost" .) (printf "%s.cluster.local" (include "allot.gatewayHost" .))
                      (printf "%s.%s" $gateway .Release.Namespace) $gateway) }}
{{- range $key, $names := $hosts }}
{{- if not (get $.Values.existingSecrets $key) }}
{{- $name := include "allot.secret" (list $ $key) }}
{{- $stored := lookup "v1" "Secret" $.Release.Namespace $name }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "allot.labels" (list $ "credentials") | nindent 4 }}
  annotations:
    allot.dev/host: {{ first $names }}
data:
  {{- if eq (first $names) (dig "metadata" "annotations" "allot.dev/host" "" $stored) }}
  {{- toYaml $stored.data | nindent 2 }}
  {{- else }}
  {{- /* The authority's key is not kept. The loopback names are for kubectl port-forward. */}}
  {{- $authority := genCA (print $name "-ca") 3650 }}
  {{- $certificate := genSignedCert $name (list "127.0.0.1" "::1") (append $names "localhost") 3650 $authority }}
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
  {{- end }}
{{- end }}
{{- end }}
