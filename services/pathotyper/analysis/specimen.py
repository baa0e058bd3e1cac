"""The one rule for what users type about a specimen."""

from collections.abc import Mapping

from pathotyper.analysis import Biopsy
from pathotyper.core.tables.dates import parse_date
from pathotyper.errors import InputRejected


def described_biopsy(fields: Mapping[str, object]) -> Biopsy:
    """Return the biopsy with these fields as text, its date in ISO form, and None for a blank."""
    texts = {name: str(value).strip() for name, value in fields.items() if value is not None}
    if collected := texts.get("collected"):
        try:
            texts["collected"] = parse_date(collected)
        except InputRejected as error:
            raise InputRejected(f"The value of collected {error}") from None
    return Biopsy(**{name: text for name, text in texts.items() if text})
