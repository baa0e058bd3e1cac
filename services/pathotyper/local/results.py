"""The output folder of `analyze` and `submit`."""

import contextlib
import csv
import hashlib
import itertools
import re
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import shapely
from filelock import FileLock, Timeout
from shapely.geometry.base import BaseGeometry

from pathotyper.analysis import Analysis
from pathotyper.analysis.report import report_content
from pathotyper.analysis.steps import step_versions
from pathotyper.analysis.storage import REPORT_PREFIX
from pathotyper.core.store import FolderStore
from pathotyper.core.tables import Value
from pathotyper.errors import InputRejected
from pathotyper.local.same_scans import ScanIndex
from pathotyper.stages.reporting.summary import with_method, write_summary

REPORT_FILE = "report.json"
_SCRATCH, _LOCK = ".scratch", ".lock"
_WAITS_PER_WRITE = 20
"""Rewriting `summary.csv` takes no more than a twentieth of the time, however long it is."""
_OWN_COLUMNS = {"biopsy", "status", "model_sha256"}
_OPTIONAL_FILE = re.compile(
    r"cells(-\d+(-scene-\d+)?)?\.geojson|(features|tiles)\.parquet|report\.pdf"
)

Specimen = list[tuple[str, BaseGeometry | None]]
"""What was analysed: each slide's hash and region."""


def reported_specimen(slides: Iterable[Mapping[str, Any]]) -> Specimen:
    """Return each slide's hash and region, from a report's `provenance.slides`."""
    return [(s["sha256"], s["region"] and shapely.geometry.shape(s["region"])) for s in slides]


class ResultsFolder:
    """A folder for each biopsy, and a hidden store for each that is under way.

    It replaces nothing but its own earlier outputs, and serves one call at a time.
    """

    def __init__(self, root: Path, requested_names: Collection[str]) -> None:
        self.root = root.resolve()
        self._summary = self.root / "summary.csv"
        self._order = list(requested_names)
        self._taken = {name.casefold() for name in requested_names}
        self._finished: list[str] = []
        self._rows: dict[str, Mapping[str, Value]] = {}
        self._next_write = 0.0
        with _writing(root), contextlib.ExitStack() as held:
            self.root.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.root).close()
            held.enter_context(_alone_in(self.root))
            self._earlier_rows = self._read_summary()
            self._held = held.pop_all()
        self.scans = ScanIndex()
        for name, row in self._earlier_rows.items():
            if (self.root / name / REPORT_FILE).is_file():
                self.scans.record(name, row.get("slides_sha256"))

    def claim(self, name: str, specimen: Specimen) -> str:
        """Reserve a folder name for a specimen, and return it.

        It is `name`, or `name-2` and so on where that folder holds anything but this specimen's
        results.
        """
        numbered = (f"{name}-{number}" for number in itertools.count(2))
        untaken = (other for other in numbered if other.casefold() not in self._taken)
        chosen = next(n for n in itertools.chain([name], untaken) if self._is_free(n, specimen))
        self._taken.add(chosen.casefold())
        return chosen

    def store(self, name: str) -> FolderStore:
        """Return a biopsy's store. It outlives an interruption, so the same command resumes."""
        return FolderStore(self.root / _SCRATCH / name)

    def deliver(self, name: str) -> Path:
        """Move the finished report's files out of the store, in place of any earlier ones."""
        folder, finished = self.root / name, self.store(name).root / REPORT_PREFIX
        with _writing(folder):
            # The old row goes first, so that no kill can leave it beside another report.
            if name in self._earlier_rows and not _same_report(folder, finished):
                del self._earlier_rows[name]
                self._write_summary()
            folder.mkdir(exist_ok=True)
            for stale in folder.iterdir():
                if _OPTIONAL_FILE.fullmatch(stale.name):
                    stale.unlink()
            for file in sorted(finished.iterdir(), key=lambda file: file.name == REPORT_FILE):
                file.replace(folder / file.name)
        return folder

    def discard_store(self, name: str) -> None:
        shutil.rmtree(self.store(name).root, ignore_errors=True)

    def note_finished(self, name: str, analysis: Analysis) -> None:
        """Record that a biopsy is finished, so that a resumed call does not analyse it twice."""
        with _writing(self.root):
            self.store(name).root.mkdir(parents=True, exist_ok=True)
            self._receipt(name, analysis).touch()
        self._finished.append(name)

    def was_finished(self, name: str, analysis: Analysis) -> bool:
        has_report = (self.root / name / REPORT_FILE).is_file()
        if found := has_report and self._receipt(name, analysis).exists():
            self._finished.append(name)
        return found

    def forget_finished(self) -> None:
        for name in self._finished:
            self.discard_store(name)

    def earlier_reports(self) -> dict[str, str]:
        """Return the SHA-256 of the report of each row that earlier calls left, by its name."""
        files = {name: self.root / name / REPORT_FILE for name in self._earlier_rows}
        with _writing(self.root):
            return {
                name: hashlib.sha256(file.read_bytes()).hexdigest()
                for name, file in files.items()
                if file.is_file()
            }

    def drop_row(self, name: str) -> None:
        """Leave an earlier call's result out of `summary.csv`. Its folder stays."""
        del self._earlier_rows[name]
        self.scans.record(name, None)

    def add_row(self, requested_name: str, row: Mapping[str, Value]) -> None:
        self._rows[requested_name] = row
        if row["status"] != "failed":
            self.scans.record(str(row["biopsy"]), row.get("slides_sha256"))
        if time.monotonic() >= self._next_write:
            self._write_summary()

    def close(self) -> None:
        # Not sooner, or it could vanish just as another biopsy makes its first folder there.
        with contextlib.suppress(OSError):  # an interrupted biopsy's work stays
            (self.root / _SCRATCH).rmdir()
        with self._held:
            self._write_summary()

    def _write_summary(self) -> None:
        """Replace `summary.csv` whole. It keeps earlier calls' rows for the reports still here."""
        started, draft = time.monotonic(), self.root / ".summary.csv"
        rows = [self._rows[name] for name in self._order if name in self._rows]
        renewed = {row["biopsy"] for row in rows if row["status"] != "failed"}
        with _writing(self._summary):
            kept = [
                row
                for name, row in self._earlier_rows.items()
                if name not in renewed and (self.root / name / REPORT_FILE).is_file()
            ]
            write_summary(draft, map(self._flagged, [*kept, *rows]))
            draft.replace(self._summary)
        self._next_write = started + _WAITS_PER_WRITE * (time.monotonic() - started)

    def _flagged(self, row: Mapping[str, Value]) -> dict[str, Value]:
        name = _plain_name(str(row["biopsy"]))
        return {**row, "same_scan_as": self.scans.same_scan_as(name)}

    def _receipt(self, name: str, analysis: Analysis) -> Path:
        report = (self.root / name / REPORT_FILE).read_bytes()
        undated = analysis.model_dump_json(exclude={"filing"})
        digest = hashlib.sha256(f"{undated}{step_versions()}".encode() + report)
        return self.store(name).root / digest.hexdigest()

    def _read_summary(self) -> dict[str, dict[str, Value]]:
        if not self._summary.exists():
            return {}
        with self._summary.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
            table = csv.DictReader(stream)
            if table.fieldnames and not _OWN_COLUMNS.issubset(table.fieldnames):
                raise InputRejected(
                    f"{self._summary} is not as Pathotyper wrote it, and would be replaced. "
                    "Move it, or choose another --out."
                )
            return {
                _plain_name(row["biopsy"]): with_method(row)
                for row in table
                if row["status"] == "succeeded"
            }

    def _is_free(self, name: str, specimen: Specimen) -> bool:
        folder = self.root / name
        try:
            if not folder.exists() or not any(folder.iterdir()):
                return True
            report = report_content((folder / REPORT_FILE).read_bytes())
            return reported_specimen(report["provenance"]["slides"]) == specimen
        except (OSError, ValueError, LookupError, TypeError):  # it holds someone else's files
            return False


def _plain_name(cell: str) -> str:
    """A name that a spreadsheet would take for a formula was given an apostrophe."""
    return re.sub(r"^'(?=\s*[=+@-])", "", cell)


def _same_report(folder: Path, other: Path) -> bool:
    report = folder / REPORT_FILE
    return report.is_file() and report.read_bytes() == (other / REPORT_FILE).read_bytes()


@contextlib.contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / _LOCK, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputRejected(
            f"Another call is writing to {folder}. Wait for it, or choose another --out."
        ) from None
    except OSError:  # some network file systems cannot lock
        pass
    try:
        yield
    finally:
        with contextlib.suppress(OSError):  # Windows removes no open file
            (folder / _LOCK).unlink()
        lock.release()


@contextlib.contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputRejected(f"Cannot write to {folder}: {error.strerror}.") from error
