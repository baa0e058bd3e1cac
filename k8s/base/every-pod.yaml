apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
  labels: {app.kubernetes.io/name: pathotyper}
spec:
  template:
    metadata:
      labels: {app.kubernetes.io/name: pathotyper}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service named pathotyper would set PATHOTYPER_PORT
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pathotyper
          image: pathotyper
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: servers}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
