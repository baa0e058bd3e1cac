"""The `report` task."""

from pathotyper.analysis import Task, Workspace
from pathotyper.stages.reporting.compose import compose_report
from pathotyper.stages.reporting.export import export_cells
from pathotyper.stages.reporting.page import render_page
from pathotyper.stages.reporting.pdf import render_pdf
from pathotyper.stages.reporting.readout import start_readouts
from pathotyper.stages.reporting.view import build_view


def report(task: Task, workspace: Workspace) -> None:
    readouts = start_readouts(workspace)
    slides, devices = export_cells(workspace, readouts)
    result = compose_report(workspace, readouts, slides, devices)
    view = build_view(result, readouts, slides, workspace)
    with workspace.publish("report.html") as stream:
        stream.write(render_page(view).encode())
    if workspace.analysis.settings.pdf:
        with workspace.publish("report.pdf") as stream:
            stream.write(render_pdf(view))
    # Last, so that its presence shows that every other file is whole.
    with workspace.publish("report.json") as stream:
        stream.write(result.model_dump_json(indent=2).encode() + b"\n")
