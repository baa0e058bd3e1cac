"""A worker's own measures, in the process's default Prometheus registry."""

from collections.abc import Iterable

from prometheus_client import Counter, Gauge, Histogram

TASKS = Counter("pathotyper_tasks", "Tries of tasks, by how each ended.", ["step", "outcome"])
SECONDS = Histogram(
    "pathotyper_task_seconds",
    "How long a try took.",
    ["step"],
    buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000),
)
IN_HAND = Gauge("pathotyper_tasks_in_hand", "Tasks that this worker is running.")
RECOVERED = Counter(
    "pathotyper_recovered_tasks", "Tasks that a sweep found lost, by what was lost.", ["lost"]
)
DEVICE = Gauge("pathotyper_device", "1 for what has run the nucleus network here.", ["device"])
TISSUE = Counter("pathotyper_reported_tissue_mm2", "Tissue in finished reports, over all slides.")
CELLS = Counter("pathotyper_reported_cells", "Cells in finished reports.")
WEBHOOKS = Counter("pathotyper_webhook_attempts", "By the delivery's status after.", ["status"])


def start_at_zero(steps: Iterable[str]) -> None:
    """Create each series at zero.

    Prometheus sees no increase in a series that is born at 1, such as the first failure.
    """
    for step in steps:
        SECONDS.labels(step)
        for outcome in ("succeeded", "retried", "failed"):
            TASKS.labels(step, outcome)
    for lost in ("lease", "message"):
        RECOVERED.labels(lost)
    WEBHOOKS.labels("abandoned")
