"""One service as a process of its own."""

import logging
import signal
import threading

from prometheus_client import REGISTRY

from pathotyper.broker import Broker
from pathotyper.records import open_records
from pathotyper.records.queues import QUEUES
from pathotyper.records.science import ScienceCollector
from pathotyper.settings import ServiceSettings
from pathotyper.telemetry import configure_logging
from pathotyper.worker import metrics
from pathotyper.worker.cuda import require_cuda
from pathotyper.worker.loop import Worker, service_lanes
from pathotyper.worker.probes import serve_probes

_log = logging.getLogger(__name__)


def run_service(
    settings: ServiceSettings, service: str, processes: int, host: str, port: int
) -> None:
    """Work until SIGTERM or SIGINT."""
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
        while not signalled.wait(0.5):
            pass
        worker.stop()
    broker.close()
    records.database.close()
    _log.info("The worker has stopped.")
