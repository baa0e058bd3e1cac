# For the Prometheus Operator. Add any label that your Prometheus selects its monitors by.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: pathotyper
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: pathotyper}
  podMetricsEndpoints:
    - port: http
      interval: 15s
      relabelings: # as in deploy/monitoring/prometheus.yml
        - {targetLabel: job, replacement: pathotyper}
        - sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
          targetLabel: component
