"""Posting a biopsy through resumable uploads."""

import contextlib
import hashlib
import json
from collections.abc import Sequence
from typing import Any

import urllib3

from pathotyper.client.packing import Parcel
from pathotyper.client.transport import ApiError, Transport
from pathotyper.errors import SlideRejected

CHUNK_BYTES = 16 * 2**20
_POST_TIMEOUT = urllib3.Timeout(connect=10, read=3600)
"""The server checks and stores the slides before it answers."""


def send_biopsy(
    transport: Transport, parcels: Sequence[Parcel], fields: dict[str, str], key: str | None
) -> Any:
    described = [parcel.description for parcel in parcels]
    key = (
        key or hashlib.sha256(json.dumps([fields, described], sort_keys=True).encode()).hexdigest()
    )
    uploads: list[str] = []

    def post() -> Any:
        slides = [slide | {"upload": id} for slide, id in zip(described, uploads, strict=True)]
        body, headers = fields | {"slides": slides}, {"Idempotency-Key": key}
        return transport.call(
            "POST", "/biopsies", json=body, headers=headers, timeout=_POST_TIMEOUT
        )

    try:
        for parcel in parcels:
            size = {"size_bytes": parcel.size_bytes}
            uploads.append(transport.call("POST", "/uploads", json=size)["id"])
        try:
            return post()  # if the server has this biopsy already, nothing need be sent
        except ApiError as error:
            if error.code != "upload_incomplete":
                raise
        for parcel, upload in zip(parcels, uploads, strict=True):
            _fill(transport, f"/uploads/{upload}", parcel)
        return post()
    except ApiError as error:
        # What the server refused must not lie there until it expires.
        for upload in uploads if error.status < 429 else ():
            with contextlib.suppress(ApiError):
                transport.call("DELETE", f"/uploads/{upload}")
        raise


def _fill(transport: Transport, upload: str, parcel: Parcel) -> None:
    offset = 0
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
