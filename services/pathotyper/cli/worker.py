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
    help="Tasks at once. Each takes a process and a core.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    envvar="PATHOTYPER_METRICS_HOST",
    help="Where /metrics, /healthz and /readyz listen.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    envvar="PATHOTYPER_METRICS_PORT",
    help="Their port. With 0, the first log line gives it.",
)
def worker(service: str, workers: int, host: str, port: int) -> None:
    """Run one service, on the servers that the PATHOTYPER_* variables name."""
    from pathotyper.server.settings import load_settings
    from pathotyper.server.worker.service import run_service

    run_service(load_settings(), service, workers, host, port)
