"""The `pathotyper` command.

Each command imports its work inside its own body, so that `--help` answers at once.
"""

import platform
import signal
from typing import Any

import click

from pathotyper.cli.analyze import analyze
from pathotyper.cli.annotations import annotations
from pathotyper.cli.api import api, openapi
from pathotyper.cli.audit import audit
from pathotyper.cli.calibrate import calibrate
from pathotyper.cli.cohort import cohort
from pathotyper.cli.doctor import doctor
from pathotyper.cli.evaluate import evaluate
from pathotyper.cli.keys import keys
from pathotyper.cli.migrate import migrate
from pathotyper.cli.models import models
from pathotyper.cli.people import people
from pathotyper.cli.reconcile import reconcile
from pathotyper.cli.serve import serve
from pathotyper.cli.studies import studies
from pathotyper.cli.submit import submit
from pathotyper.cli.train import train
from pathotyper.cli.worker import worker
from pathotyper.errors import PathotyperError

_SECTIONS: dict[str, list[click.Command]] = {
    "Slides and statistics": [analyze, cohort, calibrate, doctor],
    "Models": [models, train, evaluate, annotations],
    "A study on a server": [serve, submit, keys, people, studies, audit],
    "Running the services apart": [api, worker, migrate, reconcile, openapi],
}


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:11}", c.get_short_help_str(100)) for c in commands])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PathotyperError as error:
            raise click.ClickException(str(error)) from error
        except MemoryError:
            raise click.ClickException(
                "Memory ran out. Close other programs, or try fewer --workers."
            ) from None
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second one ends it with no traceback.
            resumes = ctx.invoked_subcommand in ("analyze", "submit")
            click.echo("\nInterrupted." + " The same command resumes." * resumes, err=True)
            raise SystemExit(128 + signal.SIGINT) from None


@click.group(
    cls=_Commands,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="pathotyper")
@click.pass_context
def main(context: click.Context) -> None:
    """Find the pathotype of a scanned H&E synovial biopsy, with the evidence."""
    if platform.system() == "Windows" and context.invoked_subcommand in ("serve", "api", "worker"):
        raise click.ClickException("On Windows, run the server in WSL or with Docker Compose.")
