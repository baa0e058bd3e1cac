"""The tables. A change here needs a migration, and a test checks that the two agree."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Date,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
)

from pathotyper.server.db.columns import Serial, UtcDateTime, now

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _study(**options: Any) -> Column[str]:
    return Column("study", Text, ForeignKey("studies.name"), nullable=False, **options)


def _biopsy(**options: Any) -> Column[str]:
    key = ForeignKey("biopsies.id", ondelete="CASCADE")
    return Column("biopsy_id", Text, key, nullable=False, **options)


def _created() -> Column[Any]:
    return Column("created_at", UtcDateTime, nullable=False, default=lambda: now())


def _count(name: str) -> Column[int]:
    return Column(name, Integer, nullable=False, default=0)


studies = Table(
    "studies",
    metadata,
    Column("name", Text, primary_key=True),
    Column("pin", Text, nullable=False),
    Column("other_pins", JSON, nullable=False, server_default="[]"),
    Column("webhook_secret", Text, nullable=False),
    Column("hides_unsigned", Boolean, nullable=False, server_default=false()),
    *(Column(name, JSON, nullable=False, server_default="[]") for name in ("sites", "visits")),
    _created(),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("sha256", Text, nullable=False, unique=True),
    _study(),
    Column("role", Text, nullable=False),
    Column("user", Text),
    Column("site", Text),
    _created(),
    Column("revoked_at", UtcDateTime),
    # Of a person: the name at the provider and, from the first sign-in, its issuer and subject.
    Column("account", Text),
    Column("identity", Text),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("key_id", Text, ForeignKey("keys.id"), nullable=False),
    Column("expires_at", UtcDateTime, nullable=False, index=True),
    Column("authenticated_at", UtcDateTime),
)

FILTERS = ("status", "subject", "visit", "site", "pathotype", "name", "accession")

biopsies = Table(
    "biopsies",
    metadata,
    Column("id", Text, primary_key=True),
    _study(),
    *(Column(name, Text) for name in ("subject", "visit", "site", "joint", "batch")),
    *(Column(name, Text) for name in ("name", "accession", "collected")),
    Column("withdrawn_at", UtcDateTime),
    Column("withdrawn_reason", Text),
    Column("assay", Text, nullable=False, server_default="synovium"),
    Column("panel", Text),
    Column("callback_url", Text),
    # The site of the key that posted it, if that key had one.
    Column("callback_site", Text),
    Column("status", Text, nullable=False, index=True),
    Column("error", Text),
    _count("tasks_done"),
    _count("tasks_total"),
    Column("version", Integer),
    Column("latest_version", Integer),
    Column("pathotype", Text),
    Column("plasma_percent", Double),
    *(Column(name, Boolean) for name in ("signed", "evaluable", "synovium_confirmed")),
    _created(),
    Column(
        "updated_at", UtcDateTime, nullable=False, default=lambda: now(), onupdate=lambda: now()
    ),
    Index(None, "study", "created_at", "id"),
    *(Index(None, "study", name, "created_at", "id") for name in FILTERS),
)

IN_USE = biopsies.c.withdrawn_at.is_(None)
"""The condition for the biopsies that are not withdrawn."""

slides = Table(
    "slides",
    metadata,
    _biopsy(primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("sha256", Text, nullable=False, index=True),
    Column("size_bytes", BigInteger, nullable=False),
    Column("zipped", Boolean, nullable=False),
    Column("mpp", Double),
    Column("region_wkb", LargeBinary),
    Column("block", Text),
)

analyses = Table(
    "analyses",
    metadata,
    Column("id", Text, primary_key=True),
    _biopsy(index=True),
    Column("pin", Text, nullable=False),
    Column("frozen", Text, nullable=False),
    # The corrected copy of the signed version, if this analysis has to make one before its own.
    Column("signed_copy", Text),
    Column("reason", Text),
    Column("outcome", Text, index=True),
    _created(),
)

tasks = Table(
    "tasks",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("queue", Text, nullable=False),
    # No foreign key: the task that removes a biopsy's pixels outlives its row.
    Column("biopsy_id", Text, nullable=False),
    Column("analysis_id", Text, ForeignKey("analyses.id", ondelete="CASCADE")),
    Column("name", Text, nullable=False),
    Column("state", Text, nullable=False),
    _count("rank"),
    _count("failures"),
    _count("losses"),
    _count("outages"),
    Column("outage_since", UtcDateTime),
    Column("lease", Text),
    # When a delay or a lease ends.
    Column("due_at", UtcDateTime),
    Column("queued_at", UtcDateTime),
    Column("published_at", UtcDateTime),
    _created(),
    UniqueConstraint("analysis_id", "name"),
    Index(None, "analysis_id", "state", "rank", "id"),
    Index(None, "state", "due_at"),
    sqlite_autoincrement=True,
)

versions = Table(
    "versions",
    metadata,
    _biopsy(primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("supersedes", Integer),
    Column("reason", Text),
    Column("pathotype", Text),
    Column("folder", Text, nullable=False),
    # The size of each file by name, and the key of each that lies in another version's folder.
    Column("files", JSON, nullable=False),
    Column("shared_keys", JSON, nullable=False, server_default="{}"),
    Column("report_sha256", Text, nullable=False),
    Column("summary", JSON, nullable=False, server_default="{}"),
    _created(),
)

file_hashes = Table(
    "file_hashes",
    metadata,
    _biopsy(primary_key=True),
    Column("key", Text, primary_key=True),
    Column("sha256", Text, nullable=False),
)

signatures = Table(
    "signatures",
    metadata,
    Column("biopsy_id", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("signed_by", Text, nullable=False),
    Column("signed_at", UtcDateTime, nullable=False),
    ForeignKeyConstraint(
        ["biopsy_id", "version"], ["versions.biopsy_id", "versions.version"], ondelete="CASCADE"
    ),
)

counts = Table(
    "counts",
    metadata,
    _biopsy(primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("cells_sha256", Text, nullable=False),
    Column("reason", Text),
    # The draws themselves, since a seed would give others after an upgrade of NumPy.
    Column("sample", LargeBinary, nullable=False),
    Column("answers", LargeBinary, nullable=False),
    # Whoever answered last comes last.
    Column("counted_by", JSON, nullable=False),
)

reanalyses = Table(
    "reanalyses",
    metadata,
    _biopsy(primary_key=True),
    Column("actor", Text, nullable=False),
    Column("reason", Text),
    # Why it could not be started. Until then it is waiting.
    Column("error", Text),
)

reads = Table(
    "reads",
    metadata,
    _biopsy(primary_key=True),
    Column("reader", Text, primary_key=True),
    Column("findings", JSON, nullable=False),
    Column("read_at", UtcDateTime, nullable=False),
    Column("amended_at", UtcDateTime),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Text, primary_key=True),
    _biopsy(index=True),
    Column("event", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("status", Text, nullable=False),
    _count("attempts"),
    Column("error", Text),
    _created(),
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("request_sha256", Text, nullable=False),
    _biopsy(index=True),
)

uploads = Table(
    "uploads",
    metadata,
    Column("id", Text, primary_key=True),
    _study(),
    Column("site", Text),
    Column("size_bytes", BigInteger, nullable=False),
    Column("received_bytes", BigInteger, nullable=False),
    Column("chunks", JSON, nullable=False),
    Column("expires_at", UtcDateTime, nullable=False),
)

study_locks = Table(
    "study_locks",
    metadata,
    _study(primary_key=True),
    Column("locked_at", UtcDateTime, nullable=False),
    Column("reason", Text, nullable=False),
    # The table as the release that locked it gave it: here as a file, and below as rows.
    Column("summary_csv", LargeBinary, nullable=False),
    Column("summary_sha256", Text, nullable=False),
)

locked_results = Table(
    "locked_results",
    metadata,
    # No foreign key: to check it, the lock would wait for a change that is waiting for the lock.
    Column("biopsy_id", Text, primary_key=True),
    Column("result", JSON, nullable=False),
)

tallies = Table(
    "tallies",
    metadata,
    _study(primary_key=True),
    Column("day", Date, primary_key=True),
    Column("measure", Text, primary_key=True),
    Column("label", Text, primary_key=True),
    _count("number"),
    Column("total", Double, nullable=False),
    Column("squares", Double, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("number", Serial, primary_key=True, autoincrement=False),
    Column("at", UtcDateTime, nullable=False),
    Column("study", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("biopsy_id", Text, index=True),
    Column("details", Text, nullable=False),
    Column("sha256", Text, nullable=False),
)
