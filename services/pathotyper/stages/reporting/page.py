"""`report.html`: one page that needs no network and runs no script."""

import base64
import functools

import jinja2

from pathotyper.stages.reporting.view import ReportView


def render_page(view: ReportView) -> str:
    return _template().render(view._asdict())


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pathotyper.stages.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["uri"] = _data_uri
    environment.filters["css"] = _css_escaped
    return environment.get_template("report.html")


def _css_escaped(text: str) -> str:
    return "".join(f"\\{ord(character):06x}" for character in text)


def _data_uri(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
