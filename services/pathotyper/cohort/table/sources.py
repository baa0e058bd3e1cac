"""Where results lie: in an output folder, in a study's own records, or behind a server."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from pathotyper.cohort.data.files import open_table
from pathotyper.cohort.table.typed import typed_frame
from pathotyper.errors import InputRejected
from pathotyper.stages.reporting.summary import column_names

if TYPE_CHECKING:
    from pathotyper.client import Client
    from pathotyper.server.db import Records


@dataclass(frozen=True)
class ResultSource:
    name: str
    results: pd.DataFrame
    """A row for each biopsy, with the columns of `summary.csv`. It is indexed by line."""
    file: Callable[[pd.Series, str], AbstractContextManager[Path]]
    """A file of the report in a row, by its name."""
    reads: Callable[[], list[dict[str, Any]]] | None = None
    """Only a study has blind reads."""


def folder_source(path: Path) -> ResultSource:
    """Open the results in `path`, which is an output folder or a table that stands in one."""
    folder = path if path.is_dir() else path.parent

    def file(row: pd.Series, name: str) -> AbstractContextManager[Path]:
        if not (found := folder / str(row.get("biopsy")) / name).is_file():
            raise InputRejected(f"{found} is missing. Analyse that biopsy again.")
        return nullcontext(found)

    results = typed_frame(open_table(path, ("biopsy", "subject", "plasma_percent")))
    return ResultSource(
        folder.resolve().name, results.drop(columns="slides", errors="ignore"), file
    )


def study_source(records: "Records", study: str) -> ResultSource:
    from pathotyper.server.biopsies.results import list_results
    from pathotyper.server.biopsies.versions import open_version
    from pathotyper.server.db import OPERATOR, Caller
    from pathotyper.server.review.reads import list_reads
    from pathotyper.server.studies.studies import get_study

    get_study(records, study)
    caller = Caller(OPERATOR, study, "admin", None, None)

    def save(biopsy_id: str, version: int, name: str, target: Path) -> None:
        _, store = open_version(records, caller, biopsy_id, version)
        with store.reader(name) as stream, target.open("wb") as copy:
            shutil.copyfileobj(stream, copy)

    def reads() -> list[dict[str, Any]]:
        return [read.model_dump() for read in list_reads(records, caller)]

    return _served(study, list_results(records, caller), save, reads)


def server_source(client: "Client") -> ResultSource:
    def reads() -> list[dict[str, Any]]:
        return [read.model_dump() for read in client.reads()]

    return _served(client.study_name(), list(client.results()), client.download_file, reads)


def _served(
    study: str,
    rows: list[dict[str, Any]],
    save: Callable[[str, int, str, Path], None],
    reads: Callable[[], list[dict[str, Any]]],
) -> ResultSource:
    if not rows:
        raise InputRejected(f"The study {study} has no biopsies.")

    @contextmanager
    def file(row: pd.Series, name: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as spare:
            save(row["biopsy"], int(row["version"]), name, Path(spare, name))
            yield Path(spare, name)

    results = pd.DataFrame(rows, columns=column_names(rows)).convert_dtypes()
    results = results.sort_values(["subject", "visit"], kind="stable", ignore_index=True)
    results.index += 2
    return ResultSource(study, results, file, reads)
