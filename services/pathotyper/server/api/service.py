"""The API as a service of its own."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from wsgiref.types import WSGIApplication

from pathotyper.server.api.server import serve
from pathotyper.server.settings import ServiceSettings
from pathotyper.server.tasks.broker import Broker

_log = logging.getLogger(__name__)


def run_api(settings: ServiceSettings, host: str, port: int) -> None:
    """Serve the API until it is stopped.

    It starts whether or not its servers are up, and /readyz says whether they are.
    """
    broker = Broker(settings.require_servers())

    @contextmanager
    def open_app() -> Iterator[WSGIApplication]:
        # Imported after the fork, so that gunicorn's master stays small.
        from pathotyper.server.api.app import create_app
        from pathotyper.server.db import open_records

        records = open_records(settings, broker.publish)
        with closing(broker), closing(records.database):
            yield create_app(records, broker)

    def listening(url: str) -> None:
        _log.info("The API has started.", extra={"url": url})

    serve(open_app, settings, host, port, listening)
