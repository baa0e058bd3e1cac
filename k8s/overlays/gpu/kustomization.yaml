# Production, with the two networks on NVIDIA GPUs that are given back when there is no work.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../production
patches:
  - path: worker.yaml
    target: {kind: Deployment, name: segmentation|nuclei}
  - path: scaling.yaml
    target: {kind: ScaledObject, name: segmentation|nuclei}
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - PATHOTYPER_DEVICE=cuda # What studies are pinned to.
images:
  - {name: pathotyper-gpu, newName: pathotyper, newTag: 0.1.0-gpu}
