"""The form of every error."""

from typing import Literal, Self

from pathotyper.core.schema import Record

PROBLEM_TYPE = "application/problem+json"

_TITLES = {
    400: "Bad Request",
    401: "Unauthorized",
    403: "Forbidden",
    404: "Not Found",
    405: "Method Not Allowed",
    409: "Conflict",
    413: "Content Too Large",
    414: "URI Too Long",
    415: "Unsupported Media Type",
    422: "Unprocessable Content",
    429: "Too Many Requests",
    431: "Request Header Fields Too Large",
    500: "Internal Server Error",
    503: "Service Unavailable",
}
"""As RFC 9110 has them. Python's own differ between its versions."""


class Problem(Record):
    """An RFC 9457 problem document."""

    type: Literal["about:blank"]
    title: str
    status: int
    detail: str
    """The cause and the remedy, in words."""
    code: str
    """The kind of problem, for programs."""

    @classmethod
    def of(cls, status: int, detail: str, code: str | None = None) -> Self:
        title = _TITLES.get(status, "Error")
        code = code or title.lower().replace(" ", "_")
        return cls(type="about:blank", title=title, status=status, detail=detail, code=code)
