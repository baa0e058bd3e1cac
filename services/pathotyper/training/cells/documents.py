"""A site model's card, and its assessment as one page that needs no network and runs no script."""

import functools
import re

import jinja2

from pathotyper.models.bundles import CellsManifest
from pathotyper.training.cells.feature_kinds import shares_by_kind
from pathotyper.training.cells.scorecard import Assessment
from pathotyper.training.cells.verdict import judge


def render_page(manifest: CellsManifest, assessment: Assessment) -> str:
    return _render("assessment.html", manifest, assessment)


def render_card(manifest: CellsManifest, assessment: Assessment) -> str:
    return _render("card.md", manifest, assessment)


def _render(template: str, manifest: CellsManifest, assessment: Assessment) -> str:
    words = {"verdict": judge(assessment), "importance": shares_by_kind(assessment.importance)}
    return _environment().get_template(template).render(words, manifest=manifest, a=assessment)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pathotyper.training.cells"),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"markdown": _markdown, "score": _score, "whole": "{:,}".format}
    return environment


def _markdown(text: str) -> str:
    """Text that Markdown shows as it is.

    >>> _markdown("<b>|*")
    '&#60;b&#62;&#124;&#42;'
    """
    return re.sub(r"[<>&|*_`~\[\]\\#\r\n]", lambda mark: f"&#{ord(mark[0])};", text)


def _score(value: float | None) -> str:
    return "–" if value is None else f"{value:.2f}"
