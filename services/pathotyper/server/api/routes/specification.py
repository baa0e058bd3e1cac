"""What the routes share in the OpenAPI document."""

from collections.abc import Iterator
from typing import Any

from flask import Response
from flask_openapi import APIBlueprint
from pydantic import BaseModel, Field

from pathotyper.core.schema import Record
from pathotyper.server.api.downloads import name_download
from pathotyper.server.api.problem import PROBLEM_TYPE

_MEANINGS = {
    400: "The request is malformed, or was cut off.",
    401: "The key is missing, unknown or revoked.",
    403: "The key's role or site does not allow it.",
    404: "There is no such thing in the key's study and site.",
    409: "It does not fit the present state, or the study is locked.",
    413: "It is too large.",
    414: "The URL is too long.",
    415: "The body has another content type than the route takes.",
    422: "A value or a slide is refused.",
    429: "Too many requests or uploads.",
    503: "The database or the store is down, or the server is too busy.",
}
_WAIT = {"Retry-After": {"description": "Seconds to wait.", "schema": {"type": "integer"}}}
BINARY = {"type": "string", "format": "binary"}
WITH_BODY = (413, 415)


class BiopsyPath(Record):
    id: str
    """The biopsy's."""


class IdempotencyHeader(BaseModel):
    key: str | None = Field(default=None, alias="Idempotency-Key", min_length=1, max_length=255)


def guarded(tag: str, about: str) -> APIBlueprint:
    return APIBlueprint(
        tag.lower(),
        __name__,
        url_prefix="/v1",
        abp_tags=[{"name": tag, "description": about}],
        abp_security=[{"key": []}],
        abp_responses=problems(400, 401, 414, 422, 429, 503),
        operation_id_callback=operation_id,
    )


def operation_id(name: str, **_: str) -> str:
    return name


def problems(*statuses: int) -> dict[Any, Any]:
    return {
        status: {
            "description": _MEANINGS[status],
            "content": {PROBLEM_TYPE: {"schema": reference("Problem")}},
            "headers": _WAIT if status in (429, 503) else None,
        }
        for status in statuses
    }


def created(what: str, schema: str) -> dict[str, Any]:
    location = {"description": "Its path.", "required": True, "schema": {"type": "string"}}
    content = {"application/json": {"schema": reference(schema)}}
    return {"description": what, "headers": {"Location": location}, "content": content}


def download(mimetype: str) -> dict[str, Any]:
    schema = {} if mimetype.endswith("json") else BINARY
    return {"description": "The file.", "content": {mimetype: {"schema": schema}}}


def attachment(content: bytes | str | Iterator[bytes], mimetype: str, file_name: str) -> Response:
    response = Response(content, mimetype=mimetype)
    name_download(response, "attachment", file_name)
    return response


def reference(schema: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{schema}"}


def answer(record: BaseModel, status: int = 200, location: str | None = None) -> Response:
    headers = {} if location is None else {"Location": location}
    return Response(record.model_dump_json() + "\n", status, headers, "application/json")
