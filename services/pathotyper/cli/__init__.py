"""The `pathotyper` command.

Each command imports its work inside its own body, so that `--help` answers at once.
"""

import platform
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
from pathotyper.core.interruption import interruptible
from pathotyper.core.memory import is_out_of_memory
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
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            raise click.ClickException(
                "Memory ran out. Close other programs, or try fewer --workers."
            ) from None


@click.group(
    cls=_Commands,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="pathotyper")
@click.pass_context
def main(context: click.Context) -> None:
    """Find the pathotype of a scanned H&E synovial biopsy, with the evidence."""
    resumes = context.invoked_subcommand in ("analyze", "submit")
    context.with_resource(interruptible("The same command resumes." * resumes))
    if platform.system() == "Windows" and context.invoked_subcommand in ("serve", "api", "worker"):
        raise click.ClickException("On Windows, run the server in WSL or with Docker Compose.")
