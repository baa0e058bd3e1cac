apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: api
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: pathotyper, app.kubernetes.io/component: api}
---
# An evicted worker loses no work, so this only keeps a drain from stopping most of them at once.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: workers
spec:
  maxUnavailable: 50%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchExpressions:
      - key: app.kubernetes.io/component
        operator: In
        values: [tiling, segmentation, nuclei, features, classification, reporting]
