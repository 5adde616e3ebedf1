{{- $name := include "brasa.name" . }}
{{- range list "store" "compute" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}-{{ . }}
  labels: {{- include "brasa.labels" (dict "root" $ "role" .) | nindent 4 }}
  annotations: {{- toYaml (get $.Values .).serviceAccountAnnotations | nindent 4 }}
{{- end }}
{{- if .Values.compute.elastic }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-scale
  labels: {{- include "brasa.labels" (dict "root" .) | nindent 4 }}
rules:
- apiGroups: [apps]
  resources: [deployments/scale]
  resourceNames: [{{ $name }}-compute]
  verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-scale
  labels: {{- include "brasa.labels" (dict "root" .) | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-scale}
subjects:
- {kind: ServiceAccount, name: {{ $name }}-store, namespace: {{ quote .Release.Namespace }}}
{{- end }}
