"""What an archive says of a study as a whole: its tables, its settings and its models."""

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version

from pydantic_core import to_jsonable_python
from sqlalchemy import select

from pathotyper.analysis import Biopsy
from pathotyper.core.formats import FORMATS
from pathotyper.core.tables import Value, stream_csv
from pathotyper.server.biopsies.results import list_results, results_csv
from pathotyper.server.db import OPERATOR, Caller, Records
from pathotyper.server.db.audit import read_trail
from pathotyper.server.db.columns import now
from pathotyper.server.db.tables import IN_USE, biopsies, study_locks
from pathotyper.server.review.reads import Read, list_reads
from pathotyper.server.studies.studies import Study


def whole_study(name: str) -> Caller:
    """Return the operator, as a caller who sees all of a study."""
    return Caller(OPERATOR, name, "admin", None, None)


def study_table(records: Records, name: str) -> bytes:
    """Return the table that the study's lock has kept or, without a lock, its present one."""
    with records.database.reading() as connection:
        kept = connection.scalar(select(study_locks.c.summary_csv).filter_by(study=name))
    return kept or results_csv(list_results(records, whole_study(name)))


def reads_csv(records: Records, name: str) -> bytes:
    rows = (
        read.model_dump(mode="json")
        | {"aggregate_grades": "; ".join(map(str, read.aggregate_grades))}
        for read in list_reads(records, whole_study(name))
    )
    columns = dict.fromkeys(["biopsy_id", "subject", "visit", "site", "reader", *Read.model_fields])
    return _csv_file(list(columns), rows)


def withdrawn_csv(records: Records, name: str) -> bytes:
    names = [*Biopsy.model_fields, "withdrawn_at", "withdrawn_reason"]
    query = select(biopsies.c.id.label("biopsy"), *(biopsies.c[each] for each in names))
    query = query.where(biopsies.c.study == name, ~IN_USE).order_by(biopsies.c.withdrawn_at)
    with records.database.reading() as connection:
        rows = [to_jsonable_python(row._asdict()) for row in connection.execute(query)]
    return _csv_file(["biopsy", *names], rows)


def study_json(study: Study, with_slides: bool) -> bytes:
    export = {
        "format": FORMATS["archive"],
        "release": version("pathotyper"),
        "exported_at": now().isoformat(),
        "with_slides": with_slides,
    }
    return json_file(export | study.model_dump(mode="json"))


def bundle_hashes(records: Records, name: str) -> list[str]:
    """Return every bundle that the study has ever pinned or published."""
    found = set()
    for entry in read_trail(records, name):
        if entry.action in ("study.created", "study.pinned"):
            found.update(json.loads(entry.details)["pin"]["bundle_hashes"].values())
        elif entry.action == "model.published":
            found.add(json.loads(entry.details)["publication"]["bundle_sha256"])
    return sorted(found)


def json_file(content: object) -> bytes:
    return (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode()


def _csv_file(columns: Sequence[str], rows: Iterable[Mapping[str, Value]]) -> bytes:
    stream_csv(content := io.BytesIO(), columns, rows)
    return content.getvalue()
