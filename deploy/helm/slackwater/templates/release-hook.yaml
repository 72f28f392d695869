{{- /*
Releases all held work once nothing else would: after an uninstall, or a return to a dry run. The webhook and the
controller's rights have gone by then. Helm renders a rollback's hooks in advance, so that one cannot look first.
*/}}
{{- $events := "post-delete" }}
{{- if .Values.dryRun }}
{{- $wasLive := lookup "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "" .Release.Name }}
{{- $events = empty $wasLive | ternary "post-rollback" "post-rollback,post-upgrade" }}
{{- end }}
{{- $name := printf "%s-release" .Release.Name }}
{{- $hook := dict "helm.sh/hook" $events "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{ include "slackwater.account" (dict "root" . "name" $name "rules" "slackwater.releaseRules" "annotations" $hook) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-release
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "slackwater.labels" . | nindent 4 }}
  annotations: {{ toJson $hook }}
data:
  config.yaml: |
    {{- include "slackwater.releaseConfig" . | nindent 4 }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-release
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "slackwater.labels" . | nindent 4 }}
  annotations: {{ merge (dict "helm.sh/hook-weight" "1") $hook | toJson }}
spec:
  template:
    {{- include "slackwater.releasePod" (dict "root" . "component" "release" "flags" list) | nindent 4 }}
