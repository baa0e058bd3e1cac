"""`pathotyper serve`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from wsgiref.types import WSGIApplication

import click

from pathotyper.cli import options


@click.command()
@click.option(
    "--data",
    type=options.NEW_FOLDER,
    help="Keep the database, slides and reports in this folder.  [default: ./pathotyper-data]",
)
@options.host
@options.port
@options.workers
def serve(data: Path | None, host: str, port: int, workers: int | None) -> None:
    """Run the API, the workbench and all six services, with no other server.

    Make a key for it with `pathotyper keys create`. After a crash, the same command resumes.
    """
    from pathotyper.local.runner import default_workers
    from pathotyper.server.api import create_app, server
    from pathotyper.server.settings import load_settings
    from pathotyper.server.telemetry import configure_logging
    from pathotyper.server.worker.cuda import require_cuda
    from pathotyper.server.worker.embedded import run_embedded, sole_server

    settings = load_settings(data, embedded=True)
    if settings.require_cuda:
        require_cuda()

    @contextmanager
    def open_app() -> Iterator[WSGIApplication]:
        with run_embedded(settings, workers or default_workers()) as services:
            yield create_app(services.records, services.broker, services.worker.check_alive)

    def announce(url: str) -> None:
        logging.getLogger(__name__).info("The workbench is at %s/", url, extra={"url": url})

    with sole_server(settings):
        configure_logging("embedded")
        server.serve(open_app, settings, host, port, announce)
