"""`pathotyper api` and `pathotyper openapi`."""

import click

from pathotyper.cli import options


@click.command()
@options.host
@options.port
def api(host: str, port: int) -> None:
    """Run the REST API, on the servers that the PATHOTYPER_* variables name."""
    from pathotyper.server.api.service import run_api
    from pathotyper.server.settings import load_settings
    from pathotyper.server.telemetry import configure_logging

    configure_logging("api")
    run_api(load_settings(), host, port)


@click.command()
def openapi() -> None:
    """Print the API's OpenAPI document."""
    from pathotyper.server.api.app import specification

    click.echo(specification().encode(), nl=False)
