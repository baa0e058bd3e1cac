"""Reading a request's body: counted, limited, and never whole in memory unless it is JSON."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

import flask
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge, UnsupportedMediaType
from werkzeug.formparser import FormDataParser
from werkzeug.wsgi import LimitedStream

from pathotyper.server.settings import ServiceSettings

MAX_JSON_BYTES = 4 * 2**20
_MAX_FIELD_BYTES = 2**17
_MAX_PARTS = 500
_PIECE_BYTES = 2**20


class Request(flask.Request):
    def get_json(self, force: bool = False, silent: bool = False, cache: bool = True) -> Any:
        """Return the request's JSON object, and refuse any other body.

        flask-openapi would pass a bad body over in silence.
        """
        too_large = f"A JSON body may have {MAX_JSON_BYTES // 2**20} MiB at most."
        text = b"".join(iter(partial(_body(MAX_JSON_BYTES, too_large).read, _PIECE_BYTES), b""))
        if not text:
            return {}
        if not self.is_json:
            raise UnsupportedMediaType("Send JSON, with Content-Type: application/json.")
        try:
            document = json.loads(text, object_pairs_hook=_without_repeats)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise BadRequest(f"The body is not valid JSON at {place}.") from None
        except (ValueError, RecursionError):
            raise BadRequest("The body is not valid JSON in UTF-8.") from None
        if not isinstance(document, dict):
            raise BadRequest("The body must be a JSON object.")
        return document


def require_size(size_bytes: int, settings: ServiceSettings) -> None:
    if size_bytes > settings.upload_bytes:
        raise RequestEntityTooLarge(_too_large(settings))


def pieces(settings: ServiceSettings) -> Iterator[bytes]:
    return iter(partial(_body(settings.upload_bytes, _too_large(settings)).read, _PIECE_BYTES), b"")


def read_multipart(folder: Path, settings: ServiceSettings) -> dict[str, list[str | Path]]:
    """Read a multipart form, and return the values of each field.

    Files go into `folder`, and keep only their names' suffixes.
    """
    request, count = flask.request, iter(range(_MAX_PARTS + 1))
    stream = _body(settings.upload_bytes, _too_large(settings))
    with ExitStack() as files:

        def new_file(filename: str | None = None, **_: object) -> IO[bytes]:
            suffix = PurePath(filename or "").suffix.lower()
            name = f"{next(count)}{suffix if re.fullmatch('[.][a-z]{1,8}', suffix) else ''}"
            return files.enter_context((folder / name).open("w+b"))

        parser = FormDataParser(
            new_file,  # type: ignore[arg-type]
            max_form_memory_size=_MAX_FIELD_BYTES,
            max_form_parts=_MAX_PARTS,
            silent=False,
        )
        try:
            _, texts, parts = parser.parse(stream, request.mimetype, None, request.mimetype_params)
        except ValueError:
            raise BadRequest("The multipart body is malformed or incomplete.") from None
        except RequestEntityTooLarge as error:
            if error.description == _too_large(settings):
                raise
            raise RequestEntityTooLarge(
                f"A form may have {_MAX_PARTS} parts, and text of {_MAX_FIELD_BYTES // 2**10} KiB "
                "in each. Send a slide as a file, with a file name."
            ) from None
    fields: dict[str, list[str | Path]] = {}
    for name, text in texts.items(multi=True):
        if text.strip():  # a browser sends the fields that were left blank
            fields.setdefault(name, []).append(text)
    for name, part in parts.items(multi=True):
        fields.setdefault(name, []).append(Path(part.stream.name))
    return fields


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise BadRequest("A JSON object names one field twice.")
    return members


def _too_large(settings: ServiceSettings) -> str:
    return f"The slides of a biopsy may have {settings.upload_gib:g} GiB at most."


def _body(max_bytes: int, too_large: str) -> Any:
    """The stream, which raises if it ends early. gunicorn alone would take that for its end."""
    source, length = flask.request.input_stream, flask.request.content_length
    if length is not None and length > max_bytes:
        raise RequestEntityTooLarge(too_large)
    if length is not None or "wsgi.input_terminated" not in flask.request.environ:
        return LimitedStream(source, length or 0)

    class Chunked(LimitedStream):
        def on_exhausted(self) -> None:
            raise RequestEntityTooLarge(too_large)

    return Chunked(source, max_bytes + 1, is_max=True)
