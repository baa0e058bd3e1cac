apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: api
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: api}
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: gateway}}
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
    - to: # the agent of EKS Pod Identity, which gives a role's keys
        - ipBlock: {cidr: 169.254.170.23/32}
        - ipBlock: {cidr: "fd00:ec2::23/128"}
      ports: [{port: 80}]
