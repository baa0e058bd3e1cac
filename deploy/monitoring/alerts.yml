# docs/monitoring.md says what to do about each, and alerts.test.yml tests them.
# Every replica of the API or of `reporting` serves the database's figures: hence `max`.
groups:
  - name: pathotyper-operations
    rules:
      - alert: PathotyperApiDown
        expr: absent(pathotyper_database_up)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: No replica of the API answers Prometheus.}

      - alert: PathotyperDatabaseDown
        expr: max(pathotyper_database_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: The API cannot reach the database.}

      # One task in `slow` or `training` may rightly keep the next waiting for longer.
      - alert: PathotyperQueueStalled
        expr: max by (service) (pathotyper_oldest_ready_task_seconds{service!~"slow|training"}) > 900
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "A {{ $labels.service }} task has waited over 15 minutes."}

      - alert: PathotyperBacklogGrowing
        expr: >
          max(pathotyper_biopsies{status="queued"}) > 50
          and max(deriv(pathotyper_biopsies{status="queued"}[30m])) > 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: Biopsies have come in faster than they are analysed for an hour.}

      - alert: PathotyperAnalysesFailing
        expr: sum(increase(pathotyper_tasks_total{outcome="failed", step!~"round|map|publish"}[1h])) > 2.5
        labels: {severity: warning}
        annotations: {summary: Three or more analyses failed within an hour.}

      - alert: PathotyperTasksRetrying
        expr: >
          sum by (step) (rate(pathotyper_tasks_total{outcome="retried"}[10m]))
          / sum by (step) (rate(pathotyper_tasks_total[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Over a tenth of {{ $labels.step }} tries have to be repeated."}

      - alert: PathotyperWorkersDying
        expr: sum(increase(pathotyper_recovered_tasks_total{lost="lease"}[30m])) > 2.5
        labels: {severity: warning}
        annotations: {summary: Three or more tasks lost their worker within half an hour.}

      - alert: PathotyperApiErrors
        expr: >
          sum(rate(pathotyper_http_requests_total{route=~"/v1/.*", status=~"5.."}[5m]))
          / sum(rate(pathotyper_http_requests_total{route=~"/v1/.*"}[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations: {summary: Over 5% of requests end in a server error.}

      - alert: PathotyperGpuLost
        expr: pathotyper_device{device="cpu"} and ignoring (device) pathotyper_device{device="cuda"}
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has a GPU, but ran a network on its CPU."}

      - alert: PathotyperWebhookAbandoned
        expr: sum(increase(pathotyper_webhook_attempts_total{status="abandoned"}[1h])) > 0
        labels: {severity: warning}
        annotations: {summary: A receiver was never told of a result.}

  - name: pathotyper-science
    rules:
      - record: pathotyper:not_evaluable:ratio
        expr: >
          (
            max by (study, period) (pathotyper_first_reports{pathotype="not_evaluable"})
            or 0 * max by (study, period) (pathotyper_first_reports)
          ) / sum by (study, period) (max by (study, period, pathotype) (pathotyper_first_reports))

      # The recent mean's distance from the earlier one, in standard deviations of earlier slides.
      - record: pathotyper:drift:sd
        expr: >
          (
            max by (study, scanner, measure) (pathotyper_slide_mean{period="recent"})
            - max by (study, scanner, measure) (pathotyper_slide_mean{period="earlier"})
          ) / (max by (study, scanner, measure) (pathotyper_slide_sd{period="earlier"}) > 0)

      - alert: PathotyperNotEvaluable
        expr: >
          pathotyper:not_evaluable:ratio{period="recent"} > 0.25
          and sum by (study, period) (max by (study, period, pathotype) (pathotyper_first_reports)) >= 10
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Over a quarter of recent biopsies in {{ $labels.study }} have no call."}

      - alert: PathotyperDrift
        expr: >
          abs(pathotyper:drift:sd) > 1.5
          and max by (study, scanner, measure) (pathotyper_slides_measured{period="recent"}) >= 10
          and max by (study, scanner, measure) (pathotyper_slides_measured{period="earlier"}) >= 20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.measure }} has drifted in the {{ $labels.scanner }} slides of {{ $labels.study }}."
