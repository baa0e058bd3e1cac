"""The results of a whole study."""

from typing import Literal

from flask import Response, request
from pydantic import Field

from pathotyper.core.schema import Record
from pathotyper.core.tables import Value
from pathotyper.errors import InputRejected
from pathotyper.server.api.context import records_and_caller
from pathotyper.server.api.moments import Moment
from pathotyper.server.api.routes.specification import answer, attachment, guarded, reference
from pathotyper.server.biopsies.results import list_results, results_csv

api = guarded("Results", "The current result of every biopsy, as the rows of a table.")
_FORMS = {
    "application/json": {"schema": reference("ResultPage")},
    "text/csv": {"schema": {"type": "string"}},
}


class ResultSearch(Record):
    columns: str | None = Field(default=None, max_length=2000)
    """The columns to send, with commas between. By default, all."""
    updated_since: Moment | None = None
    """Only biopsies whose `updated_at` is this or later. Without a zone, it is in UTC."""
    format: Literal["json", "csv"] | None = None
    """CSV is the whole table, without pages. By default, the Accept header decides."""
    limit: int = Field(default=1000, ge=1, le=10_000)
    cursor: str | None = Field(default=None, pattern="^[0-9a-zA-Z_-]{1,64}$")
    """The `next_cursor` of the page before."""


class ResultPage(Record):
    items: list[dict[str, bool | int | float | str | None]]
    """The columns of `summary.csv`, `version` and dates. `biopsy` is the id, and always sent."""
    measures: list[str]
    """The read-outs that are numbers in any of these biopsies, whether or not they are sent."""
    next_cursor: str | None
    """Null on the last page."""


@api.get("/results", responses={200: {"description": "The rows.", "content": _FORMS}})
def get_results(query: ResultSearch) -> Response:
    """List every biopsy's read-outs

    A biopsy without a report has only its own fields and its status.
    """
    wanted = request.accept_mimetypes.best_match(_FORMS)
    as_csv = query.format == "csv" if query.format else wanted == "text/csv"
    response = _whole_table(query) if as_csv else _page(query)
    response.vary.add("Accept")
    return response


def _whole_table(query: ResultSearch) -> Response:
    if query.model_fields_set & {"limit", "cursor"}:
        raise InputRejected("CSV is the whole table, so it takes no limit and no cursor.")
    rows = list_results(*records_and_caller(), updated_since=query.updated_since)
    return attachment(results_csv(_chosen(rows, query.columns)), "text/csv", "results.csv")


def _page(query: ResultSearch) -> Response:
    rows = list_results(
        *records_and_caller(),
        updated_since=query.updated_since,
        after=query.cursor,
        limit=query.limit + 1,
    )
    more, rows = len(rows) > query.limit, rows[: query.limit]
    measures = dict.fromkeys(
        name for row in rows for name, value in row.items() if type(value) in (int, float)
    )
    measures.pop("version", None)
    rows = _chosen(rows, query.columns)
    cursor = str(rows[-1]["biopsy"]) if more else None
    return answer(ResultPage(items=rows, measures=[*measures], next_cursor=cursor))


def _chosen(rows: list[dict[str, Value]], columns: str | None) -> list[dict[str, Value]]:
    if columns is None:
        return rows
    wanted = {"biopsy", *map(str.strip, columns.split(","))}
    return [{name: value for name, value in row.items() if name in wanted} for row in rows]
