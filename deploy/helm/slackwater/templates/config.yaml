{{- if hasKey .Values.files "config.yaml" }}
{{- fail "files: the name config.yaml is taken by the value `config`. Choose another." }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "slackwater.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- include "slackwater.config" . | nindent 4 }}
  {{- range $name, $text := .Values.files }}
  {{ quote $name }}: {{ quote $text }}
  {{- end }}
