"""The `report` task: it decides the numbers or copies stored ones, and then renders them."""

from collections.abc import Sequence
from typing import Any

import pydantic_core

from pathotyper.analysis import Task, Workspace
from pathotyper.analysis.next_step import next_step
from pathotyper.analysis.parts import read_report
from pathotyper.stages.reporting.census import SlideContents
from pathotyper.stages.reporting.compose import compose_report
from pathotyper.stages.reporting.copying import copy_report, recall_slides
from pathotyper.stages.reporting.export import export_cells
from pathotyper.stages.reporting.page import render_page
from pathotyper.stages.reporting.pdf import render_pdf
from pathotyper.stages.reporting.readout import start_readouts
from pathotyper.stages.reporting.view import build_view


def report(task: Task, workspace: Workspace) -> None:
    if original := workspace.analysis.original:
        content = copy_report(workspace, original)
        _render(workspace, content, recall_slides(workspace, original, read_report(content)))
    else:
        _render(workspace, *_decide(workspace))


def _decide(workspace: Workspace) -> tuple[dict[str, Any], Sequence[SlideContents]]:
    """Publish the files of cells, and return the content of `report.json` with the slides."""
    readouts = start_readouts(workspace)
    slides, devices = export_cells(workspace, readouts)
    return compose_report(workspace, readouts, slides, devices).model_dump(mode="json"), slides


def _render(workspace: Workspace, content: dict[str, Any], slides: Sequence[SlideContents]) -> None:
    if "next_step" in content:  # The copy of a report of format 1 keeps its form.
        content = content | {"next_step": next_step(read_report(content))}
    view = build_view(read_report(content), slides, workspace)
    with workspace.publish("report.html") as stream:
        stream.write(render_page(view).encode())
    if workspace.analysis.settings.pdf:
        with workspace.publish("report.pdf") as stream:
            stream.write(render_pdf(view))
    # Last, so that its presence shows that every other file is whole.
    with workspace.publish("report.json") as stream:
        stream.write(pydantic_core.to_json(content, indent=2) + b"\n")
