{{- if not .Values.tokenSecret }}
{{- $name := include "brasa.name" . }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "brasa.labels" (dict "root" .) | nindent 4 }}
data:
  token: {{ dig "data" "token" (printf "brasa-%s" (randAlphaNum 32) | b64enc) (lookup "v1" "Secret" .Release.Namespace $name) }}
{{- end }}
