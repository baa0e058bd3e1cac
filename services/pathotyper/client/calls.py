"""The client's calls."""

import math
import os
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, Unpack
from urllib.parse import quote

from pathotyper.analysis.specimen import BiopsyKeywords
from pathotyper.client.packing import Slide, pack
from pathotyper.client.responses import Biopsy, Read, Status, Version
from pathotyper.client.sending import send_biopsy
from pathotyper.client.transport import ApiError, Transport
from pathotyper.models.assays.toml_files import read_text

DEFAULT_URL = "http://127.0.0.1:8000"
_LONGEST_PAUSE_SECONDS = 5


class Fields(BiopsyKeywords, total=False):
    assay: str | None


class Corrections(BiopsyKeywords, total=False):
    mpp: float | list[float | None] | None
    block: str | list[str] | None
    """Each of these two is one value for all slides, or a list with one for each."""


class Client:
    """A client of one server, which threads may share.

    By default, `url` is PATHOTYPER_URL and `key` is PATHOTYPER_KEY. A call waits out a short
    outage, and raises `ApiError` or `ServerUnreachable`.
    """

    def __init__(self, url: str | None = None, key: str | None = None) -> None:
        self._transport = Transport(
            url or os.environ.get("PATHOTYPER_URL") or DEFAULT_URL,
            key or os.environ.get("PATHOTYPER_KEY", ""),
        )

    def submit(
        self,
        *slides: Slide | Path | str,
        panel: Path | str | None = None,
        callback_url: str | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[Fields],
    ) -> Biopsy:
        """Post a biopsy. With no `idempotency_key`, the same slides and fields give the same id."""
        named = fields | {
            "callback_url": callback_url,
            "panel": panel and read_text(Path(panel), "panel"),
        }
        given = {name: str(value) for name, value in named.items() if value not in (None, "")}
        with tempfile.TemporaryDirectory() as spare:
            parcels = [
                pack(slide if isinstance(slide, Slide) else Slide(slide), Path(spare, f"{n}.zip"))
                for n, slide in enumerate(slides)
            ]
            return Biopsy(**send_biopsy(self._transport, parcels, given, idempotency_key))

    def get(self, biopsy_id: str) -> Biopsy:
        return Biopsy(**self._transport.call("GET", _path(biopsy_id)))

    def wait(self, biopsy_id: str, timeout_seconds: float = math.inf) -> Biopsy:
        """Wait until the biopsy has succeeded, failed or been cancelled, and return it.

        Raises `TimeoutError` if that takes too long.
        """
        deadline, pause = time.monotonic() + timeout_seconds, 0.2
        while (biopsy := self.get(biopsy_id)).under_way:
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError(f"The biopsy is still {biopsy.status}.")
            time.sleep(min(pause, left))
            pause = min(pause * 1.2, _LONGEST_PAUSE_SECONDS)
        return biopsy

    def biopsies(
        self,
        *,
        status: Status | None = None,
        pathotype: str | None = None,
        subject: str | None = None,
        visit: str | None = None,
        site: str | None = None,
        name: str | None = None,
        accession: str | None = None,
        search: str | None = None,
        updated_since: datetime | str | None = None,
        withdrawn: bool | None = None,
    ) -> Iterator[Biopsy]:
        """Yield every biopsy that matches, newest first."""
        query = {"status": status, "pathotype": pathotype, "search": search, "name": name}
        query |= {"accession": accession, "subject": subject, "visit": visit, "site": site}
        narrowing = {"updated_since": updated_since, "withdrawn": withdrawn}
        found = self._items("/biopsies", query | narrowing)
        return (Biopsy(**item) for item in found)

    def report(self, biopsy_id: str, version: int | None = None) -> dict[str, Any]:
        """Return the content of `report.json`, by default of the current version."""
        path = f"{_path(biopsy_id)}/report"
        return dict(self._transport.call("GET", path, query={"version": version}))

    def versions(self, biopsy_id: str) -> list[Version]:
        found = self._transport.call("GET", f"{_path(biopsy_id)}/versions")
        return [Version(**item) for item in found["items"]]

    def download(self, biopsy_id: str, folder: Path | str, version: int | None = None) -> None:
        """Save every file of a version, by default of the current one."""
        number = version or self.get(biopsy_id).version
        files = next((v.files for v in self.versions(biopsy_id) if v.version == number), None)
        if files is None or number is None:
            raise ApiError("The biopsy has no such report.", 404, "not_found")
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name in files:
            self.download_file(biopsy_id, number, name, Path(folder, Path(name).name))

    def download_file(self, biopsy_id: str, version: int, name: str, target: Path) -> None:
        path = f"{_path(biopsy_id)}/versions/{version}/files/{quote(name, safe='')}"
        self._transport.download(path, target)

    def results(self) -> Iterator[dict[str, Any]]:
        """Yield every biopsy's current read-outs, as in `summary.csv`."""
        return self._items("/results", {"limit": 5000})

    def study_name(self) -> str:
        return str(self._transport.call("GET", "/study")["name"])

    def cancel(self, biopsy_id: str) -> Biopsy:
        return Biopsy(**self._transport.call("POST", f"{_path(biopsy_id)}/cancel"))

    def retry(self, biopsy_id: str) -> Biopsy:
        return Biopsy(**self._transport.call("POST", f"{_path(biopsy_id)}/retry", repeatable=False))

    def reanalyse(self, biopsy_id: str, reason: str | None = None) -> Biopsy:
        path, body = f"{_path(biopsy_id)}/reanalyse", {"reason": reason}
        return Biopsy(**self._transport.call("POST", path, json=body, repeatable=False))

    def correct(self, biopsy_id: str, reason: str, **fields: Unpack[Corrections]) -> Biopsy:
        """Correct a biopsy's fields. Only those that are named change, and None clears one."""
        body = {"reason": reason, **fields}
        return Biopsy(**self._transport.call("PATCH", _path(biopsy_id), json=body))

    def sign(
        self,
        biopsy_id: str,
        version: int,
        comment: str | None = None,
        latest_version: int | None = None,
    ) -> Biopsy:
        """Sign a report version. The signed copy is the current version once `wait` returns.

        To sign a version that is not the latest, name the latest in `latest_version`.
        """
        path = f"{_path(biopsy_id)}/versions/{version}/sign"
        body = {"comment": comment, "latest_version": latest_version}
        return Biopsy(**self._transport.call("POST", path, json=body, repeatable=False))

    def overrule(
        self,
        biopsy_id: str,
        version: int,
        pathotype: str,
        reason: str,
        comment: str | None = None,
        latest_version: int | None = None,
    ) -> Biopsy:
        path = f"{_path(biopsy_id)}/versions/{version}/overrule"
        body = {
            "pathotype": pathotype,
            "reason": reason,
            "comment": comment,
            "latest_version": latest_version,
        }
        return Biopsy(**self._transport.call("POST", path, json=body, repeatable=False))

    def reads(self) -> list[Read]:
        """Return every reader's blind reads, oldest first. It needs an admin's key."""
        return [Read(**item) for item in self._transport.call("GET", "/reads")["items"]]

    def withdraw(self, biopsy_id: str, reason: str) -> Biopsy:
        """Take a biopsy out of the results. It stays on record, and its scans are free again."""
        path = f"{_path(biopsy_id)}/withdraw"
        return Biopsy(**self._transport.call("POST", path, json={"reason": reason}))

    def reinstate(self, biopsy_id: str, reason: str) -> Biopsy:
        path = f"{_path(biopsy_id)}/reinstate"
        return Biopsy(**self._transport.call("POST", path, json={"reason": reason}))

    def delete(self, biopsy_id: str, reason: str | None = None) -> None:
        """Delete a biopsy for good. A signed one takes a reason."""
        self._transport.call("DELETE", _path(biopsy_id), query={"reason": reason})

    def _items(self, path: str, query: dict[str, Any]) -> Iterator[dict[str, Any]]:
        while True:
            page = self._transport.call("GET", path, query=query)
            yield from page["items"]
            if page["next_cursor"] is None:
                return
            query = query | {"cursor": page["next_cursor"]}


def _path(biopsy_id: str) -> str:
    return f"/biopsies/{quote(biopsy_id, safe='')}"
