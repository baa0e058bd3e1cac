"""What `analyze` and `submit` show while they work."""

import sys
from collections.abc import Iterable
from pathlib import Path

import click
from tqdm import tqdm

from pathotyper.analysis.parts import load_parts
from pathotyper.analysis.report import Report
from pathotyper.local.batch import Outcome


class Progress:
    """A line for each biopsy that ends and, on a terminal, a bar for the whole call."""

    def __init__(self, biopsies: int) -> None:
        self._ended = 0
        self._shares: dict[str, float] = {}
        self._bar = tqdm(
            total=biopsies,
            desc="Analysing",
            bar_format="{l_bar}{bar}| {elapsed} gone, {remaining} left{postfix}",
            disable=None,
            leave=False,
            miniters=0,
            smoothing=0.05,
        )

    def follow(self, outcomes: Iterable[Outcome], out: Path) -> None:
        """Announce each as it comes. If any failed, exit with 1 after the last."""
        failed = False
        with self._bar:
            for outcome in outcomes:
                self._announce(outcome, out)
                failed |= outcome.error is not None
        if failed:
            raise SystemExit(1)

    def advance(self, name: str, share_done: float) -> None:
        self._shares[name] = share_done
        self._show()

    def accepted(self, name: str, biopsy_id: str) -> None:
        with tqdm.external_write_mode(file=sys.stdout):
            click.echo(f"{name}: accepted as {biopsy_id}")

    def _announce(self, outcome: Outcome, out: Path) -> None:
        name = outcome.folder.name
        self._shares.pop(name, None)
        self._ended += 1
        with tqdm.external_write_mode(file=sys.stdout):
            if outcome.withdrawn:
                click.echo(f"{name}: withdrawn. {outcome.withdrawn}")
            elif outcome.report is None:
                click.echo(click.format_filename(f"Error: {outcome.message}"), err=True)
            else:
                page = click.format_filename(out / name / "report.html")
                lines = [f"{name}: {_headline(outcome.report)}", *_advice(outcome.report), page]
                click.echo("\n  ".join(lines))
                if others := outcome.same_scan_as:
                    warning = f"Warning: {name} has the same scan as {others}. Check the files."
                    click.echo(warning, err=True)
        self._show()

    def _show(self) -> None:
        if not self._bar.disable:
            self._bar.set_postfix_str(f"{self._ended} of {self._bar.total} done", refresh=False)
            self._bar.update(self._ended + sum(self._shares.values()) - self._bar.n)


def _advice(report: Report) -> list[str]:
    reason = report.reasons[:1] if report.evaluable else ()
    step = report.next_step and f"Next: {report.next_step}"
    return [line for line in (*reason, report.doubt, step) if line]


def _headline(report: Report) -> str:
    if not report.evaluable:
        return f"not evaluable. {' '.join(report.reasons)}"
    lines = [
        part.line(report) for part in load_parts(report.provenance.assay.readouts) if part.line
    ]
    return "; ".join(lines) or f"{report.cells.total:,} cells in {report.tissue_area_mm2:.3g} mm²"
