"""A point in time, as a query gives it."""

import re
from datetime import UTC, datetime
from typing import Annotated

from pydantic import BeforeValidator


def _in_utc(text: object) -> datetime:
    """Pydantic's own parser would take 20270104 for seconds since 1970.

    >>> _in_utc("2027-01-04T10:00:00 01:00").isoformat(), _in_utc("20270104").isoformat()
    ('2027-01-04T09:00:00+00:00', '2027-01-04T00:00:00+00:00')
    """
    # In a query, a + that was not escaped arrives as a space.
    signed = re.sub(r"(:[\d.]+) (?=\d)", r"\1+", str(text))
    try:
        moment = datetime.fromisoformat(signed)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError("Give a date or a time in ISO 8601, as in 2027-01-04T09:30:00Z") from None


Moment = Annotated[datetime, BeforeValidator(_in_utc)]
