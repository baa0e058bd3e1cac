"""The services' logs: one JSON object per line, on standard error."""

import json
import logging
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path
from types import MappingProxyType

from pathotyper.errors import PathotyperError

_ids: ContextVar[Mapping[str, object]] = ContextVar("ids", default=MappingProxyType({}))
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}
# These quote a slide's header in their warnings.
_SLIDE_READERS = ("tifffile", "pydicom", "openslide", "PIL")


def configure_logging(service: str) -> None:
    """Log as JSON from now on: our own lines from INFO up, and libraries' from WARNING up."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(service))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("pathotyper").setLevel(logging.INFO)
    for library in _SLIDE_READERS:
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)


@contextmanager
def log_context(**ids: object) -> Iterator[None]:
    """Put ids, such as `biopsy` and `task`, on every line that this thread logs meanwhile."""
    token = _ids.set({**_ids.get(), **ids})
    try:
        yield
    finally:
        _ids.reset(token)


class JsonFormatter(logging.Formatter):
    """A record with its `extra` fields and the ids of its context."""

    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "logger": record.name,
            "message": record.getMessage(),
            **_ids.get(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS},
        }
        if record.exc_info and record.exc_info[1]:
            line["error"] = _describe(record.exc_info[1])
        return json.dumps(line, default=str)


def _describe(error: BaseException) -> dict[str, object]:
    """A library's message may quote a file name, a header or a query, so only ours show."""
    frames = traceback.extract_tb(error.__traceback__)
    described: dict[str, object] = {
        "type": type(error).__name__,
        "trace": [f"{'/'.join(Path(f.filename).parts[-2:])}:{f.lineno} {f.name}" for f in frames],
    }
    if isinstance(error, PathotyperError):
        described["message"] = str(error)
    if error.__cause__:
        described["cause"] = _describe(error.__cause__)
    return described
