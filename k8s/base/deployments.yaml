# What differs between the services; every-pod.yaml and every-service.yaml add the rest.
# docs/operations.md has the measurements. A task uses one core at most, so CPU has no limit.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: api}
  template:
    metadata:
      labels: {app.kubernetes.io/component: api}
    spec:
      containers:
        - name: pathotyper
          args: [api]
          lifecycle:
            preStop: {sleep: {seconds: 5}} # until the ingress has stopped sending requests here
          resources:
            requests: {cpu: 250m, memory: 768Mi, ephemeral-storage: 8Gi}
            limits: {memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tiling
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: tiling}
  template:
    metadata:
      labels: {app.kubernetes.io/component: tiling}
    spec:
      containers:
        - name: pathotyper
          args: [worker, tiling]
          resources:
            requests: {cpu: 500m, memory: 512Mi, ephemeral-storage: 4Gi}
            limits: {memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: segmentation
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: segmentation}
  template:
    metadata:
      labels: {app.kubernetes.io/component: segmentation}
    spec:
      containers:
        - name: pathotyper
          args: [worker, segmentation]
          resources:
            requests: {cpu: 500m, memory: 384Mi}
            limits: {memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nuclei
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: nuclei}
  template:
    metadata:
      labels: {app.kubernetes.io/component: nuclei}
    spec:
      containers:
        - name: pathotyper
          args: [worker, nuclei]
          resources:
            requests: {cpu: "1", memory: 768Mi}
            limits: {memory: 1536Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: features
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: features}
  template:
    metadata:
      labels: {app.kubernetes.io/component: features}
    spec:
      containers:
        - name: pathotyper
          args: [worker, features]
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: classification
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: classification}
  template:
    metadata:
      labels: {app.kubernetes.io/component: classification}
    spec:
      containers:
        - name: pathotyper
          args: [worker, classification]
          resources:
            requests: {cpu: 250m, memory: 384Mi, ephemeral-storage: 4Gi}
            limits: {memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reporting
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: reporting}
  template:
    metadata:
      labels: {app.kubernetes.io/component: reporting}
    spec:
      containers:
        - name: pathotyper
          args: [worker, reporting]
          resources:
            requests: {cpu: 500m, memory: 768Mi}
            limits: {memory: 3Gi}
