# One replica for every 8 ready tasks, read from the API's /metrics. Needs KEDA 2.14 or later.
# A service's other queues have triggers too, and the one that asks for most replicas decides.
# Keep one `reporting` worker at least: it sends webhooks, and serves the science metrics.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: tiling
spec:
  scaleTargetRef: {name: tiling}
  minReplicaCount: 1
  maxReplicaCount: 6
  triggers:
    - type: metrics-api
      metadata:
        url: http://api.pathotyper.svc:8000/metrics
        format: prometheus
        valueLocation: pathotyper_ready_tasks{service="tiling"}
        targetValue: "8"
    - type: metrics-api
      metadata:
        url: http://api.pathotyper.svc:8000/metrics
        format: prometheus
        valueLocation: pathotyper_ready_tasks{service="slow"}
        targetValue: "1"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: segmentation
spec:
  scaleTargetRef: {name: segmentation}
  minReplicaCount: 1
  maxReplicaCount: 4
  triggers:
    - type: metrics-api
      metadata:
        url: http://api.pathotyper.svc:8000/metrics
        format: prometheus
        valueLocation: pathotyper_ready_tasks{service="segmentation"}
        targetValue: "8"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: nuclei
spec:
  scaleTargetRef: {name: nuclei}
  minReplicaCount: 1
  maxReplicaCount: 32
  triggers:
    - type: metrics-api
      metadata:
        url: http://api.pathotyper.svc:8000/metrics
        format: prometheus
        valueLocation: pathotyper_ready_tasks{service="nuclei"}
        targetValue: "8"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: features
spec:
  scaleTargetRef: {name: features}
  minReplicaCount: 1
  maxReplicaCount: 9
  triggers:
    - type: metrics-api
      metadata:
        url: http://api.pathotyper.svc:8000/metrics
        format: prometheus
        valueLocation: pathotyper_ready_tasks{service="features"}
        targetValue: "8"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: classification
spec:
  scaleTargetRef: {name: classification}
  minReplicaCount: 1
  maxReplicaCount: 2
  triggers:
    - type: metrics-api
      metadata:
        url: http://api.pathotyper.svc:8000/metrics
        format: prometheus
        valueLocation: pathotyper_ready_tasks{service="classification"}
        targetValue: "8"
    - type: metrics-api
      metadata:
        url: http://api.pathotyper.svc:8000/metrics
        format: prometheus
        valueLocation: pathotyper_ready_tasks{service="rounds"}
        targetValue: "1"
    - type: metrics-api
      metadata:
        url: http://api.pathotyper.svc:8000/metrics
        format: prometheus
        valueLocation: pathotyper_ready_tasks{service="training"}
        targetValue: "1"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: reporting
spec:
  scaleTargetRef: {name: reporting}
  minReplicaCount: 1
  maxReplicaCount: 5
  triggers:
    - type: metrics-api
      metadata:
        url: http://api.pathotyper.svc:8000/metrics
        format: prometheus
        valueLocation: pathotyper_ready_tasks{service="reporting"}
        targetValue: "8"
    - type: metrics-api
      metadata:
        url: http://api.pathotyper.svc:8000/metrics
        format: prometheus
        valueLocation: pathotyper_ready_tasks{service="chores"}
        targetValue: "32"
