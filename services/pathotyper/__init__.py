"""From a scanned H&E synovial biopsy to its pathotype, with the evidence."""

import importlib
from typing import TYPE_CHECKING, Any

from pathotyper import errors

if TYPE_CHECKING:
    from pathotyper.analysis.parts import read_report
    from pathotyper.local.library import Result, analyze

__all__ = ["Result", "analyze", "errors", "read_report"]

_HOMES = {
    "Result": "pathotyper.local.library",
    "analyze": "pathotyper.local.library",
    "read_report": "pathotyper.analysis.parts",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, since every command and worker imports this package.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
