"""The output folder of `analyze`."""

import contextlib
import csv
import itertools
import json
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from pathotyper.errors import InputRejected
from pathotyper.reporting.summary import Value, write_summary
from pathotyper.store import FolderStore
from pathotyper.workspace.storage import REPORT_PREFIX

REPORT_FILE = "report.json"
_SCRATCH = ".scratch"
_OPTIONAL_FILES = ("cells*.geojson", "features.parquet")


class ResultsFolder:
    """A folder for each biopsy, and a hidden store for each that is under way."""

    def __init__(self, root: Path, requested_names: Collection[str]) -> None:
        self.root = root.resolve()
        self._taken = {name.casefold() for name in requested_names}
        with _writing(root):
            self.root.mkdir(parents=True, exist_ok=True)

    def claim(self, name: str, slide_hashes: list[str] | None) -> str:
        """`name`, or `name-2` and so on where an earlier call left another biopsy's report."""
        numbered = (f"{name}-{number}" for number in itertools.count(2))
        untaken = (other for other in numbered if other.casefold() not in self._taken)
        chosen = next(n for n in itertools.chain([name], untaken) if self._is_free(n, slide_hashes))
        self._taken.add(chosen.casefold())
        return chosen

    def store(self, name: str) -> FolderStore:
        """It outlives an interruption, so the same command resumes."""
        return FolderStore(self.root / _SCRATCH / name)

    def deliver(self, name: str) -> Path:
        """Move the finished report's files out of the store, in place of any earlier ones."""
        folder = self.root / name
        with _writing(folder):
            folder.mkdir(exist_ok=True)
            for pattern in _OPTIONAL_FILES:
                for stale in folder.glob(pattern):
                    stale.unlink()
            for file in (self.store(name).root / REPORT_PREFIX).iterdir():
                file.replace(folder / file.name)
        return folder

    def discard_store(self, name: str) -> None:
        shutil.rmtree(self.store(name).root, ignore_errors=True)
        with contextlib.suppress(OSError):  # other biopsies are still under way
            (self.root / _SCRATCH).rmdir()

    def summarise(self, rows: Sequence[Mapping[str, Value]]) -> None:
        """Write `summary.csv`. It keeps earlier calls' rows for the reports that are still here."""
        path, renewed = self.root / "summary.csv", {row["biopsy"] for row in rows}
        with _writing(path):
            kept = []
            if path.exists():
                with path.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
                    kept = [
                        row
                        for row in csv.DictReader(stream)
                        if (name := row.get("biopsy", "")) not in renewed
                        and (self.root / name / REPORT_FILE).is_file()
                    ]
            write_summary(path, [*kept, *rows])

    def _is_free(self, name: str, slide_hashes: list[str] | None) -> bool:
        folder = self.root / name
        if not (folder / REPORT_FILE).exists():
            return not folder.is_file()
        try:
            slides = json.loads((folder / REPORT_FILE).read_bytes())["provenance"]["slides"]
            earlier = [slide["sha256"] for slide in slides]
        except (OSError, ValueError, LookupError, TypeError):  # it is someone else's file
            return False
        return earlier == slide_hashes


@contextlib.contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputRejected(f"Cannot write to {folder}: {error.strerror}.") from error
