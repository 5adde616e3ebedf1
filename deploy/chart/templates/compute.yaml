{{- $compute := dict "root" . "role" "compute" }}
{{- if and .Values.compute.elastic (lt (int .Values.compute.max) (max 1 .Values.compute.min)) }}
{{- fail "compute.max must be at least 1, and at least compute.min" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "brasa.name" . }}-compute
  labels: {{- include "brasa.labels" $compute | nindent 4 }}
spec:
  {{- if not .Values.compute.elastic }}
  replicas: {{ int .Values.compute.max }}
  {{- end }}
  # A new pod is there to take an old one's shuffle files.
  minReadySeconds: 2
  strategy:
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "brasa.labels" $compute | nindent 6 }}
  template: {{- include "brasa.pod" $compute | nindent 4 }}
