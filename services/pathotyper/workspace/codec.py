"""Artefacts as bytes: records as JSON, and dataclasses of arrays as safetensors."""

import dataclasses
import json
from typing import Any, TypeVar, cast

import numpy as np
import safetensors.numpy

from pathotyper.schema import Record

Artefact = TypeVar("Artefact")

# safetensors reads its own metadata only from files, so text fields travel as one more array.
_TEXT = "text-fields"


def encode(artefact: Any) -> bytes:
    if isinstance(artefact, Record):
        return artefact.model_dump_json().encode()
    fields = {field.name: getattr(artefact, field.name) for field in dataclasses.fields(artefact)}
    arrays = {k: np.ascontiguousarray(v) for k, v in fields.items() if isinstance(v, np.ndarray)}
    text = json.dumps({name: value for name, value in fields.items() if name not in arrays})
    return safetensors.numpy.save(arrays | {_TEXT: np.frombuffer(text.encode(), np.uint8)})


def decode(kind: type[Artefact], data: bytes) -> Artefact:
    if issubclass(kind, Record):
        return cast(Artefact, kind.model_validate_json(data))
    arrays = safetensors.numpy.load(data)
    text = json.loads(arrays.pop(_TEXT).tobytes())
    return kind(**arrays, **{k: tuple(v) if isinstance(v, list) else v for k, v in text.items()})
