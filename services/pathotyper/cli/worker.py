"""`pathotyper worker`."""

import click

SERVICES = ("tiling", "segmentation", "nuclei", "features", "classification", "reporting")


@click.command(context_settings={"show_default": True})
@click.argument("service", type=click.Choice(SERVICES))
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    default=1,
    envvar="PATHOTYPER_WORKERS",
    metavar="N",
    help="Run this many tasks at once. Each takes a process and a core.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    envvar="PATHOTYPER_METRICS_HOST",
    help="Serve /metrics, /healthz and /readyz on this address.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    envvar="PATHOTYPER_METRICS_PORT",
    help="Serve /metrics, /healthz and /readyz on this port. With 0, a free port is chosen, "
    "and the first log line names it.",
)
def worker(service: str, workers: int, host: str, port: int) -> None:
    """Run one service, on the servers that the PATHOTYPER_* variables name."""
    from pathotyper.server.settings import load_settings
    from pathotyper.server.worker.service import run_service

    run_service(load_settings(), service, workers, host, port)
