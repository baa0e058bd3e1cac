apiVersion: 1
providers:
  - name: Pathotyper
    folder: Pathotyper
    options: {path: /etc/grafana/dashboards}
