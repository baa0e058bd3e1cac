"""The results of a whole study."""

from flask import Response
from pydantic import Field

from pathotyper.core.schema import Record
from pathotyper.server.api.context import records_and_caller
from pathotyper.server.api.routes.specification import answer, guarded
from pathotyper.server.biopsies.results import list_results

api = guarded("Results", "The current result of every biopsy, as the rows of a table.")


class ResultSearch(Record):
    columns: str | None = Field(default=None, max_length=2000)
    """The columns to send, with commas between. By default, all."""
    limit: int = Field(default=1000, ge=1, le=10_000)
    cursor: str | None = Field(default=None, pattern="^[0-9a-zA-Z_-]{1,64}$")
    """The `next_cursor` of the page before."""


class ResultPage(Record):
    items: list[dict[str, bool | int | float | str | None]]
    """The columns of `summary.csv`, and `version`. `biopsy` is the id, and is always sent."""
    measures: list[str]
    """The read-outs that are numbers in any of these biopsies, whether or not they are sent."""
    next_cursor: str | None
    """Null on the last page."""


@api.get("/results", responses={200: ResultPage})
def get_results(query: ResultSearch) -> Response:
    """List every biopsy's read-outs

    A biopsy without a report has only its own fields and its status.
    """
    rows = list_results(*records_and_caller(), after=query.cursor, limit=query.limit + 1)
    more, rows = len(rows) > query.limit, rows[: query.limit]
    measures = dict.fromkeys(
        name for row in rows for name, value in row.items() if type(value) in (int, float)
    )
    measures.pop("version", None)
    if query.columns is not None:
        wanted = {"biopsy", *map(str.strip, query.columns.split(","))}
        rows = [{name: value for name, value in row.items() if name in wanted} for row in rows]
    cursor = str(rows[-1]["biopsy"]) if more else None
    return answer(ResultPage(items=rows, measures=[*measures], next_cursor=cursor))
