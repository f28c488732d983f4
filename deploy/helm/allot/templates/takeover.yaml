{{- /* Two schedulers of one name would both bind its pods, each unaware of the other's decisions. */}}
{{- if and (eq .Values.schedulerName "yunikorn") (not .Values.dryRun) }}
{{- range $name := list "yunikorn-scheduler" "yunikorn-admission-controller" }}
{{- if lookup "apps/v1" "Deployment" $.Release.Namespace $name | dig "spec" "replicas" 0 }}
{{- fail (printf "YuniKorn still runs. Try Allot beside it with --set dryRun=true, or stop it first: kubectl -n %s scale deployment %s --replicas=0" $.Release.Namespace $name) }}
{{- end }}
{{- end }}
{{- range $kind, $name := dict "MutatingWebhookConfiguration" "yunikorn-admission-controller-mutations" "ValidatingWebhookConfiguration" "yunikorn-admission-controller-validations" }}
{{- if lookup "admissionregistration.k8s.io/v1" $kind "" $name }}
{{- fail "YuniKorn has left its webhooks behind. Remove them first: kubectl delete mutatingwebhookconfigurations,validatingwebhookconfigurations -l app=yunikorn" }}
{{- end }}
{{- end }}
{{- end }}
