"""The REST API. `server.serve` runs what `create_app` makes."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathotyper.server.api.app import create_app

__all__ = ["create_app"]


def __getattr__(name: str) -> Any:
    # Loaded on first use: gunicorn's master and the decoder pools' processes need no Flask.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module("pathotyper.server.api.app").create_app
