# The Gateway holds the certificate, and must allow routes from this namespace. It should neither
# limit nor buffer a request's body: the API has its own limit.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: api
spec:
  parentRefs:
    - {name: gateway, namespace: gateway, sectionName: https}
  hostnames: [pathotyper.example]
  rules:
    - matches: # /metrics and the probes need no key, so they stay inside
        - path: {type: PathPrefix, value: /v1}
        - path: {type: PathPrefix, value: /docs}
        - path: {type: Exact, value: /openapi.json}
        - path: {type: PathPrefix, value: /workbench}
        - path: {type: Exact, value: /}
      backendRefs: [{name: api, port: 8000}]
      timeouts: {request: 30m} # time to store a large slide before the answer
