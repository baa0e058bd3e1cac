# Everything in one namespace, with one replica of each server. It needs only a default
# StorageClass and the Secret `passwords`: see docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pathotyper
resources:
  - ../../base
  - ../../../deploy/monitoring
  - postgres.yaml
  - rabbitmq.yaml
  - s3.yaml
  - prometheus.yaml
  - grafana.yaml
  - discovery.yaml
  - network.yaml
patches:
  - path: own-servers.yaml
    target: {labelSelector: app.kubernetes.io/name=pathotyper}
  - path: every-server.yaml
    target: {kind: StatefulSet}
  - path: api-service.yaml
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - PATHOTYPER_S3_URL=http://s3:8333
      - PATHOTYPER_S3_ACCESS_KEY=pathotyper
replicas:
  - {name: nuclei, count: 2}
