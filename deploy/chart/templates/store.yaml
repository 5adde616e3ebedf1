{{- $name := include "brasa.name" . }}
{{- $store := dict "root" . "role" "store" }}
{{- if lt (int .Values.store.replicas) 1 }}{{ fail "store.replicas must be at least 1" }}{{ end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}-store
  labels: {{- include "brasa.labels" $store | nindent 4 }}
spec:
  replicas: {{ int .Values.store.replicas }}
  serviceName: {{ $name }}-store
  # No node is ready before a majority is there.
  podManagementPolicy: Parallel
  # A restarted node catches up before the next one goes.
  minReadySeconds: 10
  selector:
    matchLabels: {{- include "brasa.labels" $store | nindent 6 }}
  template: {{- include "brasa.pod" $store | nindent 4 }}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      {{- with .Values.store.storageClass }}
      storageClassName: {{ quote . }}
      {{- end }}
      resources:
        requests: {storage: {{ quote .Values.store.storage }}}
