"""Artefacts as bytes: records as JSON, and dataclasses of arrays as safetensors.

A line with the format and a checksum comes first, except in format 1. The fields' names are stored,
so a field keeps its name, and a new one needs a default that suits what is already stored.
"""

import dataclasses
import json
import re
import zlib
from typing import Any, TypeVar, cast

import numpy as np
import safetensors.numpy

from pathotyper.core.formats import FORMATS, require_known_format
from pathotyper.core.schema import Record
from pathotyper.errors import ObjectDamaged

Artefact = TypeVar("Artefact")

# safetensors reads its own metadata only from files, so text fields travel as one more array.
_TEXT = "text-fields"
_HEADER = re.compile(rb"pathotyper artefact (\d+)(.*)\n")


def encode(artefact: Any) -> bytes:
    content = _content(artefact)
    return b"pathotyper artefact %d%b\n" % (FORMATS["artefact"], _checksum(content)) + content


def checked_content(data: bytes) -> bytes:
    """Return what follows the first line, unless it has changed since it was written."""
    if not (header := _HEADER.match(data)):
        return data
    require_known_format("artefact", int(header[1]))
    if header[2] != _checksum(content := data[header.end() :]):
        raise ObjectDamaged.naming("output of a step")
    return content


def _checksum(content: bytes) -> bytes:
    return b" crc32 %08x" % zlib.crc32(content)


def _content(artefact: Any) -> bytes:
    if isinstance(artefact, Record):
        return artefact.model_dump_json().encode()
    fields = {field.name: getattr(artefact, field.name) for field in dataclasses.fields(artefact)}
    arrays = {k: np.ascontiguousarray(v) for k, v in fields.items() if isinstance(v, np.ndarray)}
    text = json.dumps({name: value for name, value in fields.items() if name not in arrays})
    return safetensors.numpy.save(arrays | {_TEXT: np.frombuffer(text.encode(), np.uint8)})


def decode(kind: type[Artefact], data: bytes) -> Artefact:
    data = checked_content(data)
    if issubclass(kind, Record):
        return cast(Artefact, kind.model_validate_json(data))
    arrays = safetensors.numpy.load(data)
    text = json.loads(arrays.pop(_TEXT).tobytes())
    return kind(**arrays, **{k: tuple(v) if isinstance(v, list) else v for k, v in text.items()})
