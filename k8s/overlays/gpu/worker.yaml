apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  # A rolling update would wait for ever if the old pod held the last GPU.
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: pathotyper
          image: pathotyper-gpu
          env:
            - {name: PATHOTYPER_REQUIRE_CUDA, value: "true"}
            # Processes share the GPU, so that some trace outlines while another infers.
            - {name: PATHOTYPER_WORKERS, value: "3"}
          resources:
            requests: {cpu: "3", memory: 8Gi}
            limits: {memory: 12Gi, nvidia.com/gpu: 1}
