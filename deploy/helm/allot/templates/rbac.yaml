{{- /* Binds the ClusterRole and the Role of a component to its account, given (list $ component). */}}
{{- define "allot.bindings" }}
{{- $id := . }}{{ $name := include "allot.nameOf" . }}{{ $namespace := (first .).Release.Namespace }}
{{- range list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}Binding
metadata:
  name: {{ $name }}
  {{- if eq . "Role" }}
  namespace: {{ quote $namespace }}
  {{- end }}
  labels:
    {{- include "allot.labels" $id | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ . }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $namespace }}}
{{- end }}
{{- end }}

{{- /* The core and the gateway make no Kubernetes calls: their accounts have no rights. */}}
{{- range include "allot.components" . | splitList " " }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "allot.metadata" (list $ .) | nindent 2 }}
{{- end }}

{{- $shim := list . "shim" }}{{ $scheduler := .Values.schedulerName }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "allot.nameOf" $shim }}
  labels:
    {{- include "allot.labels" $shim | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, resourcequotas]
    verbs: [get, list, watch]
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  {{- if not .Values.dryRun }}
  - {apiGroups: [""], resources: [pods/binding], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  # For placeholders and preemption.
  - {apiGroups: [""], resources: [pods], verbs: [create, delete]}
  # To keep an autoscaler from removing a node on which room is held.
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [update]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "allot.metadata" $shim | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ $scheduler }}-memo-key], verbs: [get]}
  {{- if not .Values.dryRun }}
  # Kubernetes cannot limit creation by name.
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  {{- range .Values.partitions }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $scheduler }}-last-good{{ if ne . "default" }}-{{ . }}{{ end }}]
    verbs: [update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $scheduler }}-shim-{{ . }}]
    verbs: [get, update]
  {{- end }}
  {{- end }}
{{- include "allot.bindings" $shim }}

{{- if include "allot.hasWebhook" . }}
{{- $admission := list . "admission" }}{{ $name := include "allot.nameOf" $admission }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "allot.labels" $admission | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get, list, watch]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "allot.metadata" $admission | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ $name }}], verbs: [get, update]}
{{- include "allot.bindings" $admission }}
{{- end }}
