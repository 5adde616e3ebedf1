{{- $name := include "brasa.name" . }}
{{- $store := dict "root" . "role" "store" }}
# Nodes find each other here, before they are ready.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-store
  labels: {{- include "brasa.labels" $store | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "brasa.labels" $store | nindent 4 }}
  ports:
  - {name: node, port: 7411}
---
# The one address that clients need.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "brasa.labels" (dict "root" .) | nindent 4 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "brasa.labels" $store | nindent 4 }}
  ports:
  - {name: node, port: 7411}
  - {name: redis, port: 7511}
  {{- if eq .Values.service.type "ClusterIP" }}
  - {name: web, port: 7711}
  {{- end }}
