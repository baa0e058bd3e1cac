"""`report.pdf`, set by Typst in the fonts that it carries and in Noto Sans CJK."""

import base64
import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from pathotyper.core.schema import Record
from pathotyper.stages.reporting.figures.marks import Canvas
from pathotyper.stages.reporting.view import ReportView

_TEMPLATES = Path(__file__).parent / "templates" / "pdf"


def render_pdf(view: ReportView) -> bytes:
    """Render the report as a PDF.

    The view reaches the template as JSON, so no text is read as markup and no file is left.
    """
    import typst  # Most analyses make no PDF.

    return typst.compile(
        str(_TEMPLATES / "main.typ"),
        sys_inputs={"view": json.dumps(_plain(view))},
        font_paths=[str(files("noto_cjk_sans_otc"))],
        ignore_system_fonts=True,
    )


def _plain(value: Any) -> Any:
    """The value as JSON can hold it, with fields by name and images in base 64."""
    match value:
        case bytes():
            return base64.b64encode(value).decode()
        case Canvas():
            return _plain({"size": value.size, "scale_bar": value.scale_bar})
        case tuple() if hasattr(value, "_asdict"):
            return _plain(value._asdict())
        case Record():
            return value.model_dump(mode="json")
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case tuple() | list():
            return [_plain(item) for item in value]
        case _:
            return value
