apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: pathotyper
          envFrom:
            - configMapRef: {name: settings}
          env:
            - name: POSTGRES_PASSWORD
              valueFrom: {secretKeyRef: {name: passwords, key: POSTGRES_PASSWORD}}
            - name: RABBITMQ_PASSWORD
              valueFrom: {secretKeyRef: {name: passwords, key: RABBITMQ_PASSWORD}}
            - name: PATHOTYPER_S3_SECRET_KEY
              valueFrom: {secretKeyRef: {name: passwords, key: S3_SECRET_KEY}}
            - name: PATHOTYPER_DATABASE_URL
              value: postgresql://pathotyper:$(POSTGRES_PASSWORD)@postgres:5432/pathotyper
            - name: PATHOTYPER_BROKER_URL
              value: amqp://pathotyper:$(RABBITMQ_PASSWORD)@rabbitmq:5672/pathotyper
