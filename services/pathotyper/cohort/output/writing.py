"""The page, the figures and the JSON of one analysis."""

import contextlib
import hashlib
import io
import json
import math
import re
import tempfile
import warnings
from collections.abc import Collection, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from pathotyper.cohort.output.findings import CohortReport, Drawing
from pathotyper.cohort.output.wording import cell_text, heading_text
from pathotyper.errors import InputRejected

_SOFTWARE = ("pathotyper", "scipy", "statsmodels", "scikit-learn", "scikit-posthocs", "lifelines")


def write_findings(findings: CohortReport, out: Path, name: str, inputs: Collection[Path]) -> Path:
    """Write `name.html`, `name.json` and the rest, and return the page's path.

    A file is replaced only if it is as an earlier `name.json` records it, and none of the `inputs`.
    """
    software = {package: version(package) for package in _SOFTWARE}
    drawings = (drawing for section in findings.sections for drawing in section.drawings)
    svgs = {d: (f"{name}-{i}-{d.name}.svg", _svg(d)) for i, d in enumerate(drawings, 1)}
    page = _templates().get_template("page.html")
    texts = dict(svgs.values()) | {
        f"{name}.html": page.render(findings=findings, svgs=svgs, software=software)
    }
    files, ledger = [*texts, *findings.files], f"{name}.json"
    record = {"summary": findings.summary, **findings.numbers, **vars(findings.remarks)}

    earlier = _untouched_files(out / ledger)
    ours = set() if earlier is None else {ledger, *earlier}
    for path in (out / file for file in (*files, ledger) if (out / file).exists()):
        if path.name not in ours or any(map(path.samefile, inputs)):
            raise InputRejected(f"{path} would be replaced. Move it, or choose another --out.")
    stale = {file for file in ours.difference(files) if file.endswith(".svg")}
    try:
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out, prefix=".") as spare:
            for file, text in texts.items():
                Path(spare, file).write_text(text, encoding="utf-8")
            for file, write in findings.files.items():
                write(Path(spare, file))
            hashes = {file: sha for file, sha in (earlier or {}).items() if file not in stale}
            hashes |= {file: _sha256(Path(spare, file)) for file in files}
            record |= {"software": software, "files": hashes}
            text = json.dumps(_plain(record), indent=1, ensure_ascii=False)
            Path(spare, ledger).write_text(f"{text}\n", encoding="utf-8")
            for file in (*files, ledger):
                Path(spare, file).replace(out / file)
        for file in stale:
            (out / file).unlink()
    except OSError as error:
        raise InputRejected(f"Cannot write to {out}: {error.strerror}.") from error
    return out / f"{name}.html"


def _untouched_files(ledger: Path) -> dict[str, str] | None:
    """The hashes of the earlier files that nobody has edited. None if the ledger is not ours."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        earlier = json.loads(ledger.read_bytes())
        if "pathotyper" in earlier["software"]:
            present = (path for path in ledger.parent.iterdir() if path.name in earlier["files"])
            hashes = {path.name: _sha256(path) for path in present}
            return {file: sha for file, sha in hashes.items() if sha == earlier["files"][file]}
    return None


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _svg(drawing: Drawing) -> str:
    # These take a second, and the cohort table has no figure.
    import matplotlib
    from matplotlib.figure import Figure

    from pathotyper.cohort.figures.style import STYLE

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
