# The seven services and the migration. An overlay says where the servers are.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pathotyper
resources:
  - namespace.yaml
  - deployments.yaml
  - migration.yaml
  - api-service.yaml
  - network.yaml
  - budgets.yaml
patches:
  - path: every-pod.yaml
    target: {kind: Deployment|Job}
  - path: every-service.yaml
    target: {kind: Deployment}
configMapGenerator:
  - name: settings
    literals:
      - PATHOTYPER_CACHE_GIB=4 # A default node of EKS has a disk of 20 GiB.
images:
  - {name: pathotyper, newTag: 0.1.0}
