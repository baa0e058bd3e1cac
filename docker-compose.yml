# The whole service on one machine: see docs/operations.md.
#   deploy/make-secrets && docker compose up --build --wait
name: pathotyper

x-servers: &servers
  PATHOTYPER_DATABASE_URL: postgresql://pathotyper:${POSTGRES_PASSWORD:?run deploy/make-secrets}@postgres:5432/pathotyper
  PATHOTYPER_BROKER_URL: amqp://pathotyper:${RABBITMQ_PASSWORD:?run deploy/make-secrets}@rabbitmq:5672/pathotyper
  PATHOTYPER_S3_URL: http://s3:8333
  PATHOTYPER_S3_ACCESS_KEY: pathotyper
  PATHOTYPER_S3_SECRET_KEY: ${S3_SECRET_KEY:?run deploy/make-secrets}
  # From .env. An empty one keeps its default.
  PATHOTYPER_WEBHOOK_HOSTS: ${PATHOTYPER_WEBHOOK_HOSTS:-}
  PATHOTYPER_OIDC_ISSUER: ${PATHOTYPER_OIDC_ISSUER:-}
  PATHOTYPER_OIDC_CLIENT_ID: ${PATHOTYPER_OIDC_CLIENT_ID:-}
  PATHOTYPER_OIDC_CLIENT_SECRET: ${PATHOTYPER_OIDC_CLIENT_SECRET:-}
  PATHOTYPER_OIDC_ACCOUNT_CLAIM: ${PATHOTYPER_OIDC_ACCOUNT_CLAIM:-}
  PATHOTYPER_PUBLIC_URL: ${PATHOTYPER_PUBLIC_URL:-}
  PATHOTYPER_ANALYSES_AT_ONCE: ${PATHOTYPER_ANALYSES_AT_ONCE:-}
  PATHOTYPER_WINDOW: ${PATHOTYPER_WINDOW:-}
  PATHOTYPER_TASK_SECONDS: ${PATHOTYPER_TASK_SECONDS:-}
  PATHOTYPER_CACHE_GIB: ${PATHOTYPER_CACHE_GIB:-}
  PATHOTYPER_UPLOAD_GIB: ${PATHOTYPER_UPLOAD_GIB:-}

x-daemon: &daemon
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging: {driver: local}

x-program: &program
  <<: *daemon
  image: pathotyper:0.1.0
  pull_policy: never # `migrate` builds it
  environment: *servers
  init: true
  read_only: true
  cap_drop: [ALL]
  tmpfs: [/tmp]
  volumes: [work:/data]

x-service: &service
  <<: *program
  depends_on:
    migrate: {condition: service_completed_successfully}
    rabbitmq: {condition: service_healthy}
  stop_grace_period: 45s
  healthcheck:
    test: [CMD, python, -S, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz', timeout=8)"]
    interval: 15s
    timeout: 10s
    start_period: 60s

services:
  migrate:
    <<: *program
    build: {context: ., dockerfile: deploy/Dockerfile, target: cpu}
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_healthy}

  api:
    <<: *service
    command: [api]
    ports: ["127.0.0.1:8000:8000"]

  tiling: {<<: *service, command: [worker, tiling]}
  segmentation: {<<: *service, command: [worker, segmentation]}
  nuclei: {<<: *service, command: [worker, nuclei], scale: "${NUCLEI_WORKERS:-2}"}
  features: {<<: *service, command: [worker, features]}
  classification: {<<: *service, command: [worker, classification]}
  reporting: {<<: *service, command: [worker, reporting]}

  postgres:
    <<: *daemon
    image: postgres:18.6
    environment:
      POSTGRES_USER: pathotyper
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql]
    healthcheck:
      # Over TCP, because the server that initialises the database listens on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pathotyper]
      interval: 5s
      start_period: 60s

  rabbitmq:
    <<: *daemon
    image: rabbitmq:4.2.5
    hostname: rabbitmq # it files its data under this name
    user: rabbitmq # or a health check, as root, could create the cookie before the server does
    environment:
      RABBITMQ_DEFAULT_USER: pathotyper
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD}
      RABBITMQ_DEFAULT_VHOST: pathotyper
    volumes: [rabbitmq:/var/lib/rabbitmq]
    healthcheck:
      test: [CMD, rabbitmq-diagnostics, --quiet, check_port_connectivity]
      interval: 20s
      timeout: 15s
      start_period: 90s

  s3:
    <<: *daemon
    image: chrislusf/seaweedfs:4.18
    command:
      - server
      - -dir=/data
      # Only the S3 gateway asks for a key, so the other parts stay on the container's loopback.
      - -ip=127.0.0.1
      - -master.volumeSizeLimitMB=1024
      - -master.volumePreallocate=false
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: pathotyper
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY}
    volumes: [s3:/data]
    stop_grace_period: 45s
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 90s

  prometheus:
    <<: *daemon
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 15s

  grafana:
    <<: *daemon
    image: grafana/grafana:12.3.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/make-secrets}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/monitoring/grafana/grafana.ini:/etc/grafana/grafana.ini:ro
      - ./deploy/monitoring/grafana/datasource.yml:/etc/grafana/provisioning/datasources/datasource.yml:ro
      - ./deploy/monitoring/grafana/provider.yml:/etc/grafana/provisioning/dashboards/provider.yml:ro
      - ./deploy/monitoring/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 15s
      start_period: 60s

  backup:
    profiles: [backup]
    build: {context: ., dockerfile: deploy/backup.Dockerfile}
    environment: *servers
    volumes: [./backups:/backups]
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_healthy}

volumes:
  work:
  postgres:
  rabbitmq:
  s3:
  prometheus:
  grafana:
