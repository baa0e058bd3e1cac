# Names under which Prometheus finds each worker.
apiVersion: v1
kind: Service
metadata:
  name: tiling
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: tiling}
  ports: [{port: 8000}]
---
apiVersion: v1
kind: Service
metadata:
  name: segmentation
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: segmentation}
  ports: [{port: 8000}]
---
apiVersion: v1
kind: Service
metadata:
  name: nuclei
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: nuclei}
  ports: [{port: 8000}]
---
apiVersion: v1
kind: Service
metadata:
  name: features
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: features}
  ports: [{port: 8000}]
---
apiVersion: v1
kind: Service
metadata:
  name: classification
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: classification}
  ports: [{port: 8000}]
---
apiVersion: v1
kind: Service
metadata:
  name: reporting
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: reporting}
  ports: [{port: 8000}]
