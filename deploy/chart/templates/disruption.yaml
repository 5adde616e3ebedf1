{{- range $role, $most := dict "store" 1 "compute" "25%" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "brasa.name" $ }}-{{ $role }}
  labels: {{- include "brasa.labels" (dict "root" $ "role" $role) | nindent 4 }}
spec:
  maxUnavailable: {{ $most }}
  selector:
    matchLabels: {{- include "brasa.labels" (dict "root" $ "role" $role) | nindent 6 }}
{{- end }}
