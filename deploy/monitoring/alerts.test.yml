# promtool test rules alerts.test.yml
# Each alert is first silent beside a near miss, and then fires.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'pathotyper_database_up{instance="a"}', values: 1x4 0x14 stale}
      - {series: 'pathotyper_database_up{instance="b"}', values: 1x11 0x7 stale}
    alert_rule_test:
      - {alertname: PathotyperDatabaseDown, eval_time: 10m}
      - alertname: PathotyperDatabaseDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: The API cannot reach the database.}
      - {alertname: PathotyperApiDown, eval_time: 21m}
      - alertname: PathotyperApiDown
        eval_time: 23m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No replica of the API answers Prometheus.}

  - interval: 1m
    input_series:
      - {series: 'pathotyper_oldest_ready_task_seconds{service="nuclei"}', values: 0+60x30}
      - {series: 'pathotyper_oldest_ready_task_seconds{service="tiling"}', values: 800x30}
      - {series: 'pathotyper_oldest_ready_task_seconds{service="training"}', values: 0+60x30}
    alert_rule_test:
      - {alertname: PathotyperQueueStalled, eval_time: 18m}
      - alertname: PathotyperQueueStalled
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: critical, service: nuclei}
            exp_annotations: {summary: A nuclei task has waited over 15 minutes.}

  - interval: 1m
    input_series: # a burst that drains, and then a steady excess
      - {series: 'pathotyper_biopsies{status="queued"}', values: 0 500-2x120 260+1x120}
    alert_rule_test:
      - {alertname: PathotyperBacklogGrowing, eval_time: 2h}
      - alertname: PathotyperBacklogGrowing
        eval_time: 4h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Biopsies have come in faster than they are analysed for an hour.}

  - interval: 1m
    input_series:
      - {series: 'pathotyper_tasks_total{step="survey", outcome="failed"}', values: 0x59 2x9 3x9}
      - {series: 'pathotyper_tasks_total{step="round", outcome="failed"}', values: 0+1x79}
      - {series: 'pathotyper_recovered_tasks_total{lost="lease"}', values: 0x59 2x9 3x9}
      - {series: 'pathotyper_recovered_tasks_total{lost="message"}', values: 0+1x79}
      - {series: 'pathotyper_webhook_attempts_total{status="abandoned"}', values: 0x69 1x9}
      - {series: 'pathotyper_webhook_attempts_total{status="pending"}', values: 0+1x79}
    alert_rule_test:
      - {alertname: PathotyperAnalysesFailing, eval_time: 65m}
      - {alertname: PathotyperWorkersDying, eval_time: 65m}
      - {alertname: PathotyperWebhookAbandoned, eval_time: 65m}
      - alertname: PathotyperAnalysesFailing
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Three or more analyses failed within an hour.}
      - alertname: PathotyperWorkersDying
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Three or more tasks lost their worker within half an hour.}
      - alertname: PathotyperWebhookAbandoned
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A receiver was never told of a result.}

  - interval: 1m
    input_series:
      - {series: 'pathotyper_tasks_total{step="cut", outcome="succeeded"}', values: 0+100x60}
      - {series: 'pathotyper_tasks_total{step="cut", outcome="retried"}', values: 0+4x29 120+30x30}
      - {series: 'pathotyper_http_requests_total{route="/v1/biopsies", status="202"}', values: 0+100x60}
      - {series: 'pathotyper_http_requests_total{route="/v1/biopsies", status="503"}', values: 0+4x29 120+30x30}
      - {series: 'pathotyper_http_requests_total{route="/readyz", status="503"}', values: 0+100x60}
    alert_rule_test:
      - {alertname: PathotyperTasksRetrying, eval_time: 29m}
      - {alertname: PathotyperApiErrors, eval_time: 29m}
      - alertname: PathotyperTasksRetrying
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, step: cut}
            exp_annotations: {summary: Over a tenth of cut tries have to be repeated.}
      - alertname: PathotyperApiErrors
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Over 5% of requests end in a server error.}

  - interval: 1m
    input_series:
      - {series: 'pathotyper_device{instance="plain", device="cpu"}', values: 1x9}
      - {series: 'pathotyper_device{instance="gpu", device="cuda"}', values: 1x9}
      - {series: 'pathotyper_device{instance="gpu", device="cpu"}', values: _x5 1x4}
    alert_rule_test:
      - {alertname: PathotyperGpuLost, eval_time: 3m}
      - alertname: PathotyperGpuLost
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: gpu, device: cpu}
            exp_annotations: {summary: "gpu has a GPU, but ran a network on its CPU."}

  - interval: 1m
    input_series: # two replicas of one study, whose biopsies are too few at first
      - {series: 'pathotyper_first_reports{instance="a", study="x", period="recent", pathotype="diffuse"}', values: 4x29 7x29}
      - {series: 'pathotyper_first_reports{instance="b", study="x", period="recent", pathotype="diffuse"}', values: 4x29 7x29}
      - {series: 'pathotyper_first_reports{instance="a", study="x", period="recent", pathotype="not_evaluable"}', values: 3x59}
      - {series: 'pathotyper_first_reports{instance="a", study="y", period="recent", pathotype="diffuse"}', values: 40x59}
    alert_rule_test:
      - {alertname: PathotyperNotEvaluable, eval_time: 29m}
      - alertname: PathotyperNotEvaluable
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, study: x, period: recent}
            exp_annotations: {summary: Over a quarter of recent biopsies in x have no call.}

  - interval: 1m
    input_series:
      - {series: 'pathotyper_slide_mean{study="x", scanner="SVS", measure="focus", period="recent"}', values: 0.65x29 0.6x29}
      - {series: 'pathotyper_slide_mean{study="x", scanner="SVS", measure="focus", period="earlier"}', values: 0.7x59}
      - {series: 'pathotyper_slide_sd{study="x", scanner="SVS", measure="focus", period="earlier"}', values: 0.04x59}
      - {series: 'pathotyper_slides_measured{study="x", scanner="SVS", measure="focus", period="recent"}', values: 10x59}
      - {series: 'pathotyper_slides_measured{study="x", scanner="SVS", measure="focus", period="earlier"}', values: 20x59}
    alert_rule_test:
      - {alertname: PathotyperDrift, eval_time: 29m}
      - alertname: PathotyperDrift
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, study: x, scanner: SVS, measure: focus}
            exp_annotations: {summary: focus has drifted in the SVS slides of x.}
