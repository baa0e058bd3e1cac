apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: grafana
spec:
  serviceName: grafana
  selector:
    matchLabels: {app.kubernetes.io/component: grafana}
  template:
    metadata:
      labels: {app.kubernetes.io/component: grafana}
    spec:
      securityContext: {runAsUser: 472, runAsGroup: 472, fsGroup: 472}
      containers:
        - name: server
          image: grafana/grafana:12.3.1
          env:
            - name: GF_SECURITY_ADMIN_PASSWORD
              valueFrom: {secretKeyRef: {name: passwords, key: GRAFANA_PASSWORD}}
          readinessProbe:
            httpGet: {path: /api/health, port: 3000}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: data, mountPath: /var/lib/grafana}
            - {name: dashboards, mountPath: /etc/grafana/dashboards}
            - {name: settings, subPath: grafana.ini, mountPath: /etc/grafana/grafana.ini}
            - name: settings
              subPath: datasource.yml
              mountPath: /etc/grafana/provisioning/datasources/datasource.yml
            - name: settings
              subPath: provider.yml
              mountPath: /etc/grafana/provisioning/dashboards/provider.yml
      volumes:
        - {name: settings, configMap: {name: grafana}}
        - {name: dashboards, configMap: {name: dashboards}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Service
metadata:
  name: grafana
spec:
  selector: {app.kubernetes.io/component: grafana}
  ports: [{port: 3000}]
