# A pod may call any other of the namespace, but each accepts only those that need it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: within
spec:
  podSelector: {}
  policyTypes: [Egress]
  egress:
    - to: [{podSelector: {}}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: servers
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [postgres, rabbitmq, s3]}
  ingress:
    - from: [{podSelector: {matchLabels: {app.kubernetes.io/name: pathotyper}}}]
      ports: [{port: 5432}, {port: 5672}, {port: 8333}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: scrapes
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: pathotyper}
  ingress:
    - from: [{podSelector: {matchLabels: {app.kubernetes.io/component: prometheus}}}]
      ports: [{port: 8000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: prometheus
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: prometheus}
  ingress:
    - from: [{podSelector: {matchLabels: {app.kubernetes.io/component: grafana}}}]
      ports: [{port: 9090}]
