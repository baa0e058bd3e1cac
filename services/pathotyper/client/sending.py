"""Posting a biopsy through resumable uploads."""

import contextlib
import hashlib
import json
from collections.abc import Sequence
from typing import Any

import urllib3

from pathotyper.client.packing import PackedSlide
from pathotyper.client.transport import ApiError, Transport
from pathotyper.errors import SlideRejected

CHUNK_BYTES = 16 * 2**20
_POST_TIMEOUT = urllib3.Timeout(connect=10, read=3600)
"""The server checks and stores the slides before it answers."""


def send_biopsy(
    transport: Transport, parcels: Sequence[PackedSlide], fields: dict[str, str], key: str | None
) -> Any:
    described = [parcel.description for parcel in parcels]
    digest = hashlib.sha256(json.dumps([fields, described], sort_keys=True).encode()).hexdigest()
    attempt = hashlib.sha256(f"{digest} {key}".encode()).hexdigest()
    uploads: list[dict[str, Any]] = []

    def post() -> Any:
        slides = [d | {"upload": u["id"]} for d, u in zip(described, uploads, strict=True)]
        body = fields | {"slides": slides, "reuse": not key}
        once = {"Idempotency-Key": key or digest}
        return transport.call("POST", "/biopsies", json=body, headers=once, timeout=_POST_TIMEOUT)

    try:
        for n, parcel in enumerate(parcels):
            size, once = {"size_bytes": parcel.size_bytes}, {"Idempotency-Key": f"{attempt} {n}"}
            uploads.append(transport.call("POST", "/uploads", json=size, headers=once))
        try:
            return post()  # if the server has this biopsy already, nothing need be sent
        except ApiError as error:
            if error.code != "upload_incomplete":
                raise
        try:
            for parcel, upload in zip(parcels, uploads, strict=True):
                _fill(transport, f"/uploads/{upload['id']}", parcel, upload["received_bytes"])
        except ApiError as error:  # the same call elsewhere shares the uploads, and may end them
            if error.status != 404:
                raise
        return post()
    except ApiError as error:
        # What the server refused must not lie there until it expires. A stall is no refusal.
        refused = error.status < 429 and error.code not in (None, "cut_off")
        for upload in uploads if refused else ():
            with contextlib.suppress(ApiError):
                transport.call("DELETE", f"/uploads/{upload['id']}")
        raise


def _fill(transport: Transport, upload: str, parcel: PackedSlide, offset: int) -> None:
    with parcel.file.open("rb") as file:
        while offset < parcel.size_bytes:
            file.seek(offset)
            if not (chunk := file.read(min(CHUNK_BYTES, parcel.size_bytes - offset))):
                raise SlideRejected("The file shrank while it was being sent. Send it again.")
            headers = {"Upload-Offset": str(offset), "Content-Type": "application/octet-stream"}
            try:
                state = transport.call("PATCH", upload, body=chunk, headers=headers)
            except ApiError as error:  # the chunk may have arrived, and only its answer been lost
                if error.status != 409:
                    raise
                if (state := transport.call("GET", upload))["received_bytes"] <= offset:
                    raise
            offset = state["received_bytes"]
