apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: api
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: api}
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress-nginx}}
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: keda}}
      ports: [{port: 8000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: scrapes
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: pathotyper}
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
      ports: [{port: 8000}]
---
# PostgreSQL, AMQP, and HTTPS for S3, webhooks and sign-in. Add a `to` with your servers' addresses.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: servers
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: pathotyper}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 5432}, {port: 5671}, {port: 5672}, {port: 443}]
