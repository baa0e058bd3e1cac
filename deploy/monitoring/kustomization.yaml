# These files as ConfigMaps, for the trial overlay.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: prometheus
    files: [prometheus.yml, alerts.yml]
  - name: grafana
    files: [grafana/grafana.ini, grafana/datasource.yml, grafana/provider.yml]
  - name: dashboards
    files: [dashboards/operations.json, dashboards/science.json]
