apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  # For ingress-nginx. Another controller needs the same: no limit on a body (the API has its
  # own), no buffering, and time for the API to store a large slide before it answers.
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "1800"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "1800"
spec:
  ingressClassName: nginx
  tls:
    - hosts: [pathotyper.example]
      secretName: api-tls
  rules:
    - host: pathotyper.example
      http:
        paths: # /metrics and the probes need no key, so they stay inside
          - path: /v1
            pathType: Prefix
            backend: {service: {name: api, port: {name: http}}}
          - path: /docs
            pathType: Prefix
            backend: {service: {name: api, port: {name: http}}}
          - path: /openapi.json
            pathType: ImplementationSpecific
            backend: {service: {name: api, port: {name: http}}}
          - path: /workbench
            pathType: Prefix
            backend: {service: {name: api, port: {name: http}}}
          - path: /
            pathType: Exact
            backend: {service: {name: api, port: {name: http}}}
