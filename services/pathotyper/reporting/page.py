"""`report.html`: one page that needs no network and runs no script."""

import base64
import functools

import jinja2

from pathotyper.readouts.reasons import percent_text
from pathotyper.reporting.figures.gallery import PORTRAIT_UM
from pathotyper.reporting.palette import AGGREGATE_COLOUR
from pathotyper.reporting.view import View

_RESULTS = {
    "lymphoid": "Lymphoid",
    "diffuse": "Diffuse",
    "pauci_immune": "Pauci-immune",
    "indeterminate": "Indeterminate",
    "not_evaluable": "Not evaluable",
}


def render_page(view: View) -> str:
    return _template().render(
        vars(view), results=_RESULTS, portrait_um=PORTRAIT_UM, aggregate_colour=AGGREGATE_COLOUR
    )


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pathotyper.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": percent_text,
        "whole": "{:,.0f}".format,
        "brief": "{:g}".format,
        "area": lambda mm2: f"{mm2:,.2f}" if mm2 >= 0.1 or not mm2 else f"{mm2:.3f}",
        "uri": lambda data, kind: f"data:image/{kind};base64,{base64.b64encode(data).decode()}",
    }
    return environment.get_template("report.html")
