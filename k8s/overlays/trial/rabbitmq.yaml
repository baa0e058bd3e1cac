apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rabbitmq
spec:
  serviceName: rabbitmq
  selector:
    matchLabels: {app.kubernetes.io/component: rabbitmq}
  template:
    metadata:
      labels: {app.kubernetes.io/component: rabbitmq}
    spec:
      securityContext: {runAsUser: 999, runAsGroup: 999, fsGroup: 999}
      containers:
        - name: server
          image: rabbitmq:4.2.5
          env:
            - {name: RABBITMQ_DEFAULT_USER, value: pathotyper}
            - {name: RABBITMQ_DEFAULT_VHOST, value: pathotyper}
            - name: RABBITMQ_DEFAULT_PASS
              valueFrom: {secretKeyRef: {name: passwords, key: RABBITMQ_PASSWORD}}
          readinessProbe:
            tcpSocket: {port: 5672}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            # Not the folder above: fsGroup would loosen the cookie there, which Erlang refuses.
            - {name: data, mountPath: /var/lib/rabbitmq/mnesia}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
---
apiVersion: v1
kind: Service
metadata:
  name: rabbitmq
spec:
  selector: {app.kubernetes.io/component: rabbitmq}
  ports: [{port: 5672}]
