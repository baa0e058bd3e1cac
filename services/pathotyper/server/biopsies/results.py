"""Every biopsy's current result at once, without opening a report. Withdrawn ones have none."""

import io
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, Select, and_, select

from pathotyper.analysis import Biopsy
from pathotyper.core.tables import Value, stream_csv
from pathotyper.server.db.access import Caller
from pathotyper.server.db.context import Records
from pathotyper.server.db.tables import (
    IN_USE,
    biopsies,
    locked_results,
    signatures,
    slides,
    versions,
)
from pathotyper.stages.reporting.summary import column_names, slide_columns, with_method

_OWN = (*Biopsy.model_fields, "assay", "status", "error")
_FROZEN = select(locked_results.c.result).filter_by(biopsy_id=biopsies.c.id)
_HISTORY = {
    "version": versions.c.version,
    "received_at": biopsies.c.created_at,
    "reported_at": versions.c.created_at,
    "signed_at": signatures.c.signed_at,
}


def list_results(
    records: Records,
    caller: Caller,
    *,
    updated_since: datetime | None = None,
    after: str | None = None,
    limit: int | None = None,
) -> list[dict[str, Value]]:
    """Return a page of rows like those of `summary.csv`, in the order of the biopsies' ids.

    A locked study's are as its lock kept them, whatever this release would make of the reports.
    """
    current = and_(versions.c.biopsy_id == biopsies.c.id, versions.c.version == biopsies.c.version)
    current = and_(current, caller.sees_result(biopsies))
    kept = _FROZEN.where(caller.sees_result(biopsies)).scalar_subquery()
    query = (
        select(biopsies.c.id, kept, versions.c.summary, *(biopsies.c[name] for name in _OWN))
        .add_columns(*(column.label(name) for name, column in _HISTORY.items()))
        .select_from(biopsies.outerjoin(versions, current).outerjoin(signatures))
        .where(caller.sees(biopsies), IN_USE, biopsies.c.id > (after or ""))
        .order_by(biopsies.c.id)
        .limit(limit)
    )
    if updated_since is not None:
        query = query.where(biopsies.c.updated_at >= updated_since)
    unreported: Mapping[str, Value] = {"evaluable": None, "reasons": None}
    with records.database.reading() as connection:
        scans = _slide_columns(connection, query)
        return [
            frozen
            or {
                "biopsy": biopsy_id,
                **(with_method(summary) if summary else unreported),
                **dict(zip((*_OWN, *_HISTORY), map(_plain, own), strict=True)),
                **scans.get(biopsy_id, {}),
                # A signed report stays current when its blocks are corrected, and its area with it.
                **({"blocks": summary.get("blocks")} if summary else {}),
            }
            for biopsy_id, frozen, summary, *own in connection.execute(query)
        ]


def results_csv(rows: Sequence[Mapping[str, Value]]) -> bytes:
    """Return the rows of `list_results` as a CSV file."""
    stream_csv(content := io.BytesIO(), column_names(rows), rows)
    return content.getvalue()


def _slide_columns(connection: Connection, page: Select[Any]) -> dict[str, dict[str, Value]]:
    """They come from the record, since an earlier release's summaries lack them."""
    ids = select(page.subquery().c.id)
    query = select(slides).where(slides.c.biopsy_id.in_(ids))
    rows = connection.execute(query.order_by(slides.c.biopsy_id, slides.c.position))
    return {
        biopsy_id: slide_columns((slide.sha256, slide.block) for slide in own)
        for biopsy_id, own in groupby(rows, lambda slide: slide.biopsy_id)
    }


def _plain(value: Value | datetime) -> Value:
    return f"{value:%Y-%m-%dT%H:%M:%SZ}" if isinstance(value, datetime) else value
