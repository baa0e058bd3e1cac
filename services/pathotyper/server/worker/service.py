"""One service as a process of its own."""

import logging
import signal
import threading

from prometheus_client import REGISTRY

from pathotyper.server.db import open_records
from pathotyper.server.monitoring.science import ScienceCollector
from pathotyper.server.settings import ServiceSettings
from pathotyper.server.tasks.broker import Broker
from pathotyper.server.tasks.queues import QUEUES
from pathotyper.server.telemetry import configure_logging
from pathotyper.server.worker import metrics
from pathotyper.server.worker.cuda import require_cuda
from pathotyper.server.worker.loop import Worker, service_lanes
from pathotyper.server.worker.probes import serve_probes

_log = logging.getLogger(__name__)


def run_service(
    settings: ServiceSettings, service: str, processes: int, host: str, port: int
) -> None:
    """Work until SIGTERM or SIGINT, or until a required GPU stops working."""
    broker = Broker(settings.require_servers())
    settings.make_data_folder()
    if settings.require_cuda:
        require_cuda()
        metrics.DEVICE.labels("cuda").set(1)
    configure_logging(service)
    records = open_records(settings, broker.publish)
    lanes = service_lanes(service, processes)
    worker = Worker(records, broker, lanes)
    metrics.start_at_zero(kind for lane in lanes for kind in QUEUES[lane.name])
    if service == "reporting":
        REGISTRY.register(ScienceCollector(records))
    signalled = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: signalled.set())
    with serve_probes(worker, host, port) as bound_port:
        worker.start()
        _log.info("The worker has started.", extra={"port": bound_port})
        # A signal that lands on another thread does not wake a wait without end.
        try:
            while not signalled.wait(0.5):
                worker.check_gpu()  # Compose restarts only a worker that exits.
        finally:
            worker.stop()
    broker.close()
    records.database.close()
    _log.info("The worker has stopped.")
