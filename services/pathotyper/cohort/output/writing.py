"""The page, the figures and the JSON of one analysis."""

import contextlib
import io
import json
import math
import re
import tempfile
import warnings
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from pathotyper.cohort.figures.style import STYLE
from pathotyper.cohort.output.findings import Drawing, Findings
from pathotyper.cohort.output.wording import cell_text, heading_text
from pathotyper.errors import InputRejected

_SOFTWARE = ("pathotyper", "scipy", "statsmodels", "scikit-learn", "scikit-posthocs", "lifelines")


def write_findings(findings: Findings, out: Path, name: str) -> Path:
    """Write `name.html`, `name.json` and the rest, and return the page's path.

    Only the files that an earlier `name.json` lists are replaced.
    """
    software = {package: version(package) for package in _SOFTWARE}
    drawings = (drawing for section in findings.sections for drawing in section.drawings)
    svgs = {d: (f"{name}-{i}-{d.name}.svg", _svg(d)) for i, d in enumerate(drawings, 1)}
    page = _templates().get_template("page.html")
    texts = dict(svgs.values()) | {
        f"{name}.html": page.render(findings=findings, svgs=svgs, software=software)
    }
    files = [*texts, *findings.files, f"{name}.json"]
    record = {"summary": findings.summary, **findings.numbers, **vars(findings.remarks)}
    record |= {"software": software, "files": files}
    texts[f"{name}.json"] = json.dumps(_plain(record), indent=1, ensure_ascii=False) + "\n"

    earlier = _earlier_files(out / f"{name}.json")
    if taken := [file for file in files if (out / file).exists() and file not in earlier]:
        raise InputRejected(
            f"{out / taken[0]} would be replaced. Move it, or choose another --out."
        )
    try:
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out, prefix=".") as spare:
            for file, text in texts.items():
                Path(spare, file).write_text(text, encoding="utf-8")
            for file, write in findings.files.items():
                write(Path(spare, file))
            for file in files:
                Path(spare, file).replace(out / file)
        for file in earlier.difference(files):
            if file.endswith(".svg"):
                (out / file).unlink(missing_ok=True)
    except OSError as error:
        raise InputRejected(f"Cannot write to {out}: {error.strerror}.") from error
    return out / f"{name}.html"


def _earlier_files(record: Path) -> set[str]:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        earlier = json.loads(record.read_bytes())
        if "pathotyper" in earlier["software"]:
            return {Path(file).name for file in earlier["files"]}
    return set()


def _svg(drawing: Drawing) -> str:
    text = io.StringIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        # Text stays text in the SVG, so the viewer's fonts draw what matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(layout="constrained")
        drawing.draw(figure)
        bare = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(text, format="svg", metadata=bare, bbox_inches="tight")
    return re.sub(r"(?s)^.*?(?=<svg)", "", text.getvalue(), count=1)


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
    )
    templates.globals |= {"cell_text": cell_text, "heading_text": heading_text}
    return templates


def _plain(value: Any) -> Any:
    """As JSON can hold it: what is undefined or infinite becomes null."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
