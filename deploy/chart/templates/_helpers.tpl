{{/* A StatefulSet's name may have 52 characters. */}}
{{- define "brasa.name" -}}
{{- ternary .Release.Name (printf "%s-brasa" .Release.Name) (contains "brasa" .Release.Name) | trunc 44 | trimSuffix "-" -}}
{{- end }}

{{/* Those below take a dict with root and, where it applies, role. */}}
{{- define "brasa.labels" -}}
app.kubernetes.io/name: brasa
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- with .role }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{/* The CPUs of a compute pod, rounded up. */}}
{{- define "brasa.slots" -}}
{{- $cpu := toString .root.Values.compute.cpu -}}
{{- divf (trimSuffix "m" $cpu) (ternary 1000 1 (hasSuffix "m" $cpu)) | ceil | int -}}
{{- end }}

{{- define "brasa.pod" -}}
{{- $all := .root.Values }}
{{- $own := get $all .role }}
{{- $name := include "brasa.name" .root }}
{{- $store := eq .role "store" -}}
metadata:
  labels: {{- include "brasa.labels" . | nindent 4 }}
  annotations: {{- toYaml $own.podAnnotations | nindent 4 }}
spec:
  serviceAccountName: {{ $name }}-{{ .role }}
  automountServiceAccountToken: {{ and $store $all.compute.elastic }}
  enableServiceLinks: false
  # The pod's first process then reaps what tasks leave behind.
  shareProcessNamespace: true
  terminationGracePeriodSeconds: {{ add $all.drainSeconds 10 }}
  imagePullSecrets: {{- toYaml $all.imagePullSecrets | nindent 4 }}
  nodeSelector: {{- toYaml $own.nodeSelector | nindent 4 }}
  tolerations: {{- toYaml $own.tolerations | nindent 4 }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  topologySpreadConstraints:
  {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "brasa.labels" $ | nindent 8 }}
  {{- end }}
  containers:
  - name: node
    image: {{ required "set image to the one that you built from deploy/Dockerfile" $all.image | quote }}
    imagePullPolicy: {{ $all.imagePullPolicy }}
    command: [brasa, node]
    args:
    - --role={{ .role }}
    - --listen=:7411
    - --advertise=$(POD_IP)
    - --join={{ $name }}-store.{{ .root.Release.Namespace }}.svc:7411
    - --dir=/var/lib/brasa
    - --total-memory=$(MEMORY_LIMIT)
    - --drain-timeout={{ int $all.drainSeconds }}s
    {{- if $store }}
    - --expect={{ int $own.replicas }}
    - --zone=$(ZONE)
    - --drivers
    {{- if $all.compute.elastic }}
    - --scale={{ $name }}-compute
    - --scale-min={{ int $all.compute.min }}
    - --scale-max={{ int $all.compute.max }}
    - --scale-slots={{ include "brasa.slots" . }}
    - --scale-idle={{ $all.compute.idle }}
    {{- end }}
    {{- else }}
    - --slots={{ include "brasa.slots" . }}
    {{- end }}
    {{- range $own.args }}
    - {{ quote . }}
    {{- end }}
    env:
    - {name: HOME, value: /tmp}
    - {name: BRASA_TOKEN_FILE, value: /etc/brasa/token}
    - name: POD_IP
      valueFrom: {fieldRef: {fieldPath: status.podIP}}
    - name: ZONE
      valueFrom: {fieldRef: {fieldPath: "metadata.labels['topology.kubernetes.io/zone']"}}
    - name: MEMORY_LIMIT
      valueFrom: {resourceFieldRef: {resource: limits.memory}}
    {{- with $all.env }}{{ toYaml . | nindent 4 }}{{ end }}
    envFrom: {{- toYaml $all.envFrom | nindent 6 }}
    ports:
    - {name: node, containerPort: 7411}
    - {name: redis, containerPort: 7511}
    - {name: redis-cluster, containerPort: 7611}
    - {name: web, containerPort: 7711}
    readinessProbe:
      httpGet: {path: /readyz, port: web}
      periodSeconds: 2
      timeoutSeconds: 5
    livenessProbe:
      httpGet: {path: /healthz, port: web}
      timeoutSeconds: 5
      failureThreshold: 6
    resources:
      requests: {cpu: {{ quote $own.cpu }}, memory: {{ quote $own.memory }}}
      limits: {cpu: {{ quote $own.cpu }}, memory: {{ quote $own.memory }}}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    volumeMounts:
    - {name: data, mountPath: /var/lib/brasa}
    - {name: tmp, mountPath: /tmp}
    - {name: token, mountPath: /etc/brasa, readOnly: true}
    {{- with $all.volumeMounts }}{{ toYaml . | nindent 4 }}{{ end }}
  volumes:
  - {name: tmp, emptyDir: {}}
  - name: token
    secret: {secretName: {{ $all.tokenSecret | default $name | quote }}, defaultMode: 288} # 0440
  {{- if not $store }}
  - {name: data, emptyDir: {sizeLimit: {{ quote $own.scratch }}}}
  {{- end }}
  {{- with $all.volumes }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}
