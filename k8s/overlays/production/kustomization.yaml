# On managed PostgreSQL, RabbitMQ and S3, which the Secret `servers` names. Needs KEDA, a
# Gateway and the Prometheus Operator. docs/operations.md lists what to change for your cluster.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pathotyper
resources:
  - ../../base
  - route.yaml # or ingress.yaml, on a cluster with no Gateway
  - monitor.yaml
  - network.yaml
  - scaling.yaml
patches:
  - path: api.yaml
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - PATHOTYPER_S3_BUCKET=pathotyper
      - PATHOTYPER_S3_REGION=us-east-1
      - PATHOTYPER_WEBHOOK_HOSTS=
      # For sign-in: docs/access.md. The client's secret goes in the Secret `servers`.
      - PATHOTYPER_OIDC_ISSUER=
      - PATHOTYPER_OIDC_CLIENT_ID=
      - PATHOTYPER_OIDC_ACCOUNT_CLAIM=
      - PATHOTYPER_PUBLIC_URL=
      - PATHOTYPER_WINDOW=32
