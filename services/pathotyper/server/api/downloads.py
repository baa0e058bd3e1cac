"""The names under which a browser saves files."""

import re
from urllib.parse import quote

from flask import Response

from pathotyper.server.db.biopsies import BiopsyState

_LONGEST_STEM_BYTES = 150
"""File systems take 255 for the whole name."""


def biopsy_file_name(biopsy: BiopsyState, *endings: str) -> str:
    """Return a name such as `S01_week-0_report.pdf`, which begins as the pages name the biopsy."""
    parts = (biopsy.subject or biopsy.name or f"Biopsy {biopsy.id[:8]}", biopsy.visit or "")
    stem = "_".join(re.sub(r"\W+", "-", part).strip("-") for part in parts if part)
    return "_".join([stem.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore"), *endings])


def name_download(response: Response, disposition: str, file_name: str) -> None:
    """Set Content-Disposition, with the encoded form of RFC 6266 for a name beyond ASCII."""
    names = {"filename": file_name.encode("ascii", "replace").decode().replace("?", "_")}
    if not file_name.isascii():
        names["filename*"] = f"UTF-8''{quote(file_name)}"
    response.headers.set("Content-Disposition", disposition, **names)
