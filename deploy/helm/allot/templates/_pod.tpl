{{/*
The pod template of a component. It takes a dict:
  root, component  as elsewhere
  labels           further labels, if any
  command          the program and its arguments, but for those of the HTTP port, which all share
  ports            the ports by name; "http" has the probes and the metrics
  plainHTTP        true if that port has no TLS
  files            what the pod needs in /etc/allot besides the HTTP port's files; see allot.files
  kubernetes       true if it calls the API server
  drains           true if it must go on serving until its Service has let go of it
*/}}
{{- define "allot.pod" -}}
{{- $root := .root }}{{ $id := list $root .component }}{{ $own := get $root.Values .component }}{{ $pods := $root.Values.pods }}
{{- $scheme := ternary "HTTP" "HTTPS" (eq .plainHTTP true) }}
{{- $files := append (.files | default list) "reader-token" }}
{{- if not .plainHTTP }}{{ $files = concat $files (list "http.crt" "http.key") }}{{ end -}}
metadata:
  labels:
    {{- merge (include "allot.labels" $id | fromYaml) (.labels | default dict) $pods.labels | toYaml | nindent 4 }}
  {{- with $pods.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: {{ include "allot.nameOf" $id }}
  automountServiceAccountToken: {{ eq .kubernetes true }}
  enableServiceLinks: false
  {{- if $own.hostNetwork }}
  hostNetwork: true
  dnsPolicy: ClusterFirstWithHostNet
  {{- end }}
  {{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" "securityContext" }}
  {{- with get $pods $field }}
  {{ $field }}: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}
  {{- with $root.Values.imagePullSecrets }}
  imagePullSecrets: {{- toYaml . | nindent 4 }}
  {{- end }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- merge (include "allot.selector" $id | fromYaml) (.labels | default dict) | toYaml | nindent 10 }}
  containers:
    - name: {{ .component }}
      image: {{ printf "%s:%s" $root.Values.image.repository (include "allot.text" ($root.Values.image.tag | default $root.Chart.AppVersion)) | quote }}
      imagePullPolicy: {{ $root.Values.image.pullPolicy }}
      command: [{{ first .command }}]
      args:
        {{- range rest .command }}
        - {{ quote . }}
        {{- end }}
        - --http=:{{ .ports.http }}
        - --http-token-file=/etc/allot/reader-token
        {{- if not .plainHTTP }}
        - --http-tls-cert-file=/etc/allot/http.crt
        - --http-tls-key-file=/etc/allot/http.key
        {{- end }}
        - --log-format={{ $pods.logFormat }}
        {{- range $own.extraArgs }}
        - {{ quote . }}
        {{- end }}
      {{- if dig "resources" "limits" "memory" "" $own }}
      env:
        - name: GOMEMLIMIT
          valueFrom:
            resourceFieldRef: {resource: limits.memory}
      {{- end }}
      ports:
        {{- range $name, $port := .ports }}
        - {name: {{ $name }}, containerPort: {{ $port }}}
        {{- end }}
      readinessProbe:
        # A core without a session is a standby, and must be reachable to get one.
        httpGet: {path: {{ ternary "/healthz" "/readyz" (eq .component "core") }}, port: http, scheme: {{ $scheme }}}
        periodSeconds: 2
        timeoutSeconds: 2
      livenessProbe:
        httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
        periodSeconds: 10
        timeoutSeconds: 5
        failureThreshold: 6
      {{- if .drains }}
      lifecycle:
        preStop:
          sleep: {seconds: 5}
      {{- end }}
      resources: {{- toYaml $own.resources | nindent 8 }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: credentials, mountPath: /etc/allot, readOnly: true}
        {{- if $own.ldapSecret }}
        - {name: ldap, mountPath: /run/secrets/ldap, readOnly: true}
        {{- end }}
  volumes:
    - name: credentials
      projected:
        defaultMode: 288 # 0440
        sources:
          {{- range $file := $files }}
          {{- $from := get (include "allot.files" . | fromYaml) $file }}
          - secret:
              name: {{ include "allot.secret" (list $root $from.secret) }}
              items: [{key: {{ $from.key }}, path: {{ $file }}}]
          {{- end }}
    {{- with $own.ldapSecret }}
    - name: ldap
      secret: {secretName: {{ quote . }}, defaultMode: 288}
    {{- end }}
{{- end }}

{{/* Where each file in /etc/allot comes from. */}}
{{- define "allot.files" -}}
shim-token: {secret: shimToken, key: token}
reader-token: {secret: readerToken, key: token}
core-ca.crt: {secret: coreTLS, key: ca.crt}
core.crt: {secret: coreTLS, key: tls.crt}
core.key: {secret: coreTLS, key: tls.key}
http.crt: {secret: httpTLS, key: tls.crt}
http.key: {secret: httpTLS, key: tls.key}
{{- end }}

{{/* A value as text. Helm would write a large number as 1e+06. */}}
{{- define "allot.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end -}}
{{- end }}
