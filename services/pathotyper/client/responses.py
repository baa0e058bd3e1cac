"""What the server says. Fields that a later release adds are passed over."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Biopsy(BaseModel, frozen=True):
    id: str
    assay: str
    status: Status
    progress: float
    error: str | None
    pathotype: str | None
    version: int | None
    """The current report: the one signed last or, with none signed, the latest."""
    latest_version: int | None
    subject: str | None
    visit: str | None
    site: str | None
    joint: str | None
    batch: str | None
    name: str | None = None
    accession: str | None = None
    collected: str | None = None
    withdrawn_at: datetime | None = None
    withdrawn_reason: str | None = None
    created_at: datetime

    @property
    def under_way(self) -> bool:
        return self.status in ("queued", "running")


class Version(BaseModel, frozen=True):
    version: int
    supersedes: int | None
    reason: str | None
    pathotype: str | None
    files: dict[str, int]
    """The size in bytes of each file, by name."""
    report_sha256: str
    created_at: datetime
    signed_by: str | None


class Read(BaseModel, frozen=True):
    """One reader's blind read of one biopsy."""

    biopsy_id: str
    subject: str | None
    visit: str | None
    site: str | None
    reader: str
    pathotype: str
    aggregate_grades: tuple[int, ...]
    """The highest in each fragment."""
    krenn_lining: int | None
    krenn_stroma: int | None
    krenn_infiltrate: int | None
    read_at: datetime
    amended_at: datetime | None
