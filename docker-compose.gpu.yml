# Runs the two networks on an NVIDIA GPU. Needs the NVIDIA Container Toolkit.
#   docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --build --wait
x-gpu: &gpu
  image: pathotyper:0.1.0-gpu
  environment:
    PATHOTYPER_REQUIRE_CUDA: "true"
  deploy:
    resources:
      reservations:
        devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

services:
  segmentation: *gpu
  nuclei:
    <<: *gpu
    build: {context: ., dockerfile: deploy/Dockerfile, target: gpu}
  api:
    environment:
      PATHOTYPER_DEVICE: cuda # What studies are pinned to.
