# The image that deploy/Dockerfile builds, in a registry of your own. It is required.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret whose key "token" holds the cluster's token. Without one, the chart makes it, once.
tokenSecret: ""

# The longest that a node takes to finish its tasks and hand over its files.
drainSeconds: 60

# For all nodes, and so for tasks and remote drivers: credentials for S3, or a shared file system.
env: []
envFrom: []
volumes: []
volumeMounts: []

service:
  type: ClusterIP
  annotations: {}

store:
  replicas: 3
  # Both requests and limits. A quarter of the memory is the store's cache.
  cpu: 2
  memory: 4Gi
  storage: 20Gi
  storageClass: ""
  # More flags for brasa node.
  args: []
  serviceAccountAnnotations: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

compute:
  # With elastic, pods come and go between min and max. Without it there are max.
  elastic: true
  min: 0
  max: 10
  # How long a pod must have been spare before it goes.
  idle: 1m
  # Both requests and limits. There is a slot for each CPU, and each program's budget is half the memory.
  cpu: 4
  memory: 8Gi
  # The most that a pod's shuffle files and spills may take of its machine's disk.
  scratch: 50Gi
  args: []
  serviceAccountAnnotations: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
