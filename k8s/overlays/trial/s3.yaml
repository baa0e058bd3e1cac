apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: s3
spec:
  serviceName: s3
  selector:
    matchLabels: {app.kubernetes.io/component: s3}
  template:
    metadata:
      labels: {app.kubernetes.io/component: s3}
    spec:
      securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
      containers:
        - name: server
          image: chrislusf/seaweedfs:4.18
          args:
            - server
            - -dir=/data
            - -ip=127.0.0.1
            - -master.volumeSizeLimitMB=1024
            - -master.volumePreallocate=false
            - -volume.max=0
            - -s3
            - -s3.ip.bind=0.0.0.0
            - -s3.port=8333
            - -s3.port.iceberg=0
          env:
            - {name: AWS_ACCESS_KEY_ID, value: pathotyper}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: passwords, key: S3_SECRET_KEY}}
          readinessProbe:
            httpGet: {path: /healthz, port: 8333}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 200Gi}}}
---
apiVersion: v1
kind: Service
metadata:
  name: s3
spec:
  selector: {app.kubernetes.io/component: s3}
  ports: [{port: 8333}]
