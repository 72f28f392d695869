{{- if not .Values.dryRun }}
{{ include "slackwater.account" (dict "root" . "name" (printf "%s-watchdog" .Release.Name) "rules" "slackwater.releaseRules") }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-watchdog
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "slackwater.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- include "slackwater.releaseConfig" . | nindent 4 }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ .Release.Name }}-watchdog
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "slackwater.labels" . | nindent 4 }}
spec:
  schedule: {{ quote .Values.watchdog.schedule }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      activeDeadlineSeconds: 240 # a stuck run may not block the next
      template:
        {{- include "slackwater.releasePod" (dict "root" . "component" "watchdog" "flags" (list "--overdue")) | nindent 8 }}
{{- end }}
