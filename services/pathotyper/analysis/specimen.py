"""The one rule for what users type about a specimen."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from pathotyper.analysis import Biopsy
from pathotyper.core.tables.dates import parse_date
from pathotyper.errors import InputRejected


class BiopsyKeywords(TypedDict, total=False):
    name: str | None
    accession: str | None
    subject: str | None
    visit: str | None
    site: str | None
    joint: str | None
    batch: str | None
    collected: str | None


def described_biopsy(fields: Mapping[str, object]) -> Biopsy:
    """Return the biopsy with these fields as text, its date in ISO form, and None for a blank."""
    texts = {name: str(value).strip() for name, value in fields.items() if value is not None}
    if collected := texts.get("collected"):
        try:
            texts["collected"] = parse_date(collected)
        except InputRejected as error:
            raise InputRejected(f"The value of collected {error}") from None
    return Biopsy(**{name: text for name, text in texts.items() if text})


def check_blocks(blocks: Sequence[str | None]) -> None:
    """Refuse a biopsy's blocks if they leave open whether a slide is a level or other tissue."""
    if any(blocks) and not all(blocks):
        raise InputRejected(
            f"Slide {[bool(block) for block in blocks].index(False) + 1} of the biopsy has no "
            "block, but another has. Give every slide its block, or none."
        )
