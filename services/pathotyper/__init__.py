"""From a scanned H&E synovial biopsy to its pathotype, with the evidence."""

import importlib
from typing import TYPE_CHECKING, Any

from pathotyper import errors

if TYPE_CHECKING:
    from pathotyper.pipeline.library import Result, analyze

__all__ = ["Result", "analyze", "errors"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, since every command and worker imports this package.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("pathotyper.pipeline.library"), name)


def __dir__() -> list[str]:
    return __all__
