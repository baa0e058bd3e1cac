# So that Prometheus still hears from the API when the database is down.
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: pathotyper
spec:
  publishNotReadyAddresses: true
