apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  backoffLimit: 20 # the servers may still be starting
  ttlSecondsAfterFinished: 60 # a Job cannot be changed, so it must be gone before an upgrade
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: pathotyper
          args: [migrate]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
