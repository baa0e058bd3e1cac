"""`pathotyper studies expect`."""

from pathlib import Path

import click

from pathotyper.cli import operator_options


@click.command()
@click.argument("name")
@click.option("--sites", metavar="A,B,C", help='Allow only these sites. With "", allow any.')
@click.option("--visits", metavar="A,B,C", help='Allow only these visits. With "", allow any.')
@operator_options.data
def expect(name: str, data: Path | None, **given: str | None) -> None:
    """List a study's sites and visits, so that a biopsy with any other is refused.

    Each option replaces its whole list. Biopsies that are already there do not change.
    """
    from pathotyper.server.studies.expecting import expect_in_study, unlisted

    records = operator_options.connect(data)
    lists = {
        kind: [each for each in text.split(",") if each.strip()]
        for kind, text in given.items()
        if text is not None
    }
    study = expect_in_study(records, name, lists)
    click.echo(f"Sites: {', '.join(study.sites) or 'any'}")
    click.echo(f"Visits: {', '.join(study.visits) or 'any'}")
    for sentence in unlisted(records, study):
        click.echo(f"Warning: {sentence}", err=True)
