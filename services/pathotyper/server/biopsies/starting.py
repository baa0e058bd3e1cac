"""Starting the analysis that carries out an act. The caller holds the biopsy's lock.

An act takes effect when its version is added, so one that is cancelled or fails changes nothing.
A correction is the exception: the record changes at once, and each analysis from then on brings
the reports into line, until one has succeeded.
"""

import uuid
from datetime import timedelta

from sqlalchemy import Connection, func, insert, select

from pathotyper.analysis import Analysis, SlideInput
from pathotyper.analysis.analysis import Filing, Original
from pathotyper.analysis.keys import record_keys
from pathotyper.analysis.review import Review, Signature
from pathotyper.core.formats import FORMATS
from pathotyper.local.results import REPORT_FILE
from pathotyper.models.assays import Step
from pathotyper.server.biopsies.analyses import (
    begun_counts,
    last_basis,
    last_decided,
    version_bases,
    version_basis,
)
from pathotyper.server.db.biopsies import BiopsyState, own_panel, set_biopsy, stored_slides
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Transaction
from pathotyper.server.db.refusals import Conflict
from pathotyper.server.db.tables import analyses, versions
from pathotyper.server.db.version_files import files_by_version
from pathotyper.server.studies.pins import Pin
from pathotyper.server.studies.studies import read_study
from pathotyper.server.tasks.queues import add_plan, fill_window, start_held_analyses


def start_analysis(
    transaction: Transaction,
    biopsy: BiopsyState,
    pin: Pin,
    reason: str | None,
    like: Analysis | None = None,
    corrector: str | None = None,
) -> None:
    """Decide the result anew, with the regions and the review of `like` or of the last decision.

    Once the study has accepted this release, the pin of an earlier one serves to decide again from
    cells that are stored.
    """
    connection = transaction.connection
    if older_steps := pin.changed_steps:
        read_study(connection, biopsy.study).pins[biopsy.assay].require_same_steps()
        pin = pin.with_present_report()
    if like is None and biopsy.latest_version:
        like = last_decided(connection, biopsy.id).analysis
    sent = tuple(
        SlideInput(
            sha256=slide.sha256, mpp=slide.mpp, region_wkb=slide.region_wkb, block=slide.block
        )
        for slide in stored_slides(connection, biopsy.id)
    )
    slides, review = (like.slides, like.review) if like else (sent, Review())
    analysis = Analysis(
        biopsy=biopsy.fields,
        slides=slides,
        assay=pin.assay,
        bundle_hashes=pin.bundle_hashes,
        settings=pin.with_panel(own_panel(connection, biopsy.id)).settings,
        review=Review(areas=review.areas, counts=begun_counts(connection, biopsy.id, review)),
        filing=Filing(study=biopsy.study, biopsy_id=biopsy.id),
    )
    analysis, has_cells = _with_keys(connection, biopsy.id, analysis, pin)
    if pin.changed_steps and not has_cells:
        raise Conflict(
            "That needs new cells, but the biopsy was analysed with other versions of these "
            f"steps: {', '.join(older_steps)}. Re-analyse it first."
        )
    _queue(transaction, biopsy, pin, analysis, reason, corrector, at_once=has_cells)


def start_signing(
    transaction: Transaction, biopsy: BiopsyState, signature: Signature, reason: str | None
) -> None:
    """Copy the version that was read, with the signature."""
    bases = version_bases(transaction.connection, biopsy.id)
    pin, source = bases[signature.version - 1]
    if source.biopsy != biopsy.fields:
        raise Conflict(
            f"Version {signature.version} was made before the biopsy's fields were corrected. "
            "Sign a version that has the present ones."
        )
    while earlier := source.review.signature:  # A ruling overrules the checks, not another ruling.
        pin, source = bases[earlier.version - 1]
    copy = _copy(transaction.connection, biopsy, source, signature)
    _queue(transaction, biopsy, pin, copy, reason)


def start_correction(
    transaction: Transaction, biopsy: BiopsyState, reason: str | None, corrector: str | None
) -> None:
    """Copy the signed version, and the latest, with the biopsy's present fields."""
    connection = transaction.connection
    pin, decided = last_decided(connection, biopsy.id)
    corrected = decided.model_copy(update={"biopsy": biopsy.fields})
    if _inputs(record_keys(corrected, decided.step_versions, [decided])) != _inputs(decided):
        # A batch can have gates of its own. The new numbers are nobody's to sign unseen.
        start_analysis(transaction, biopsy, pin, reason, decided, corrector)
    elif decided.version == biopsy.latest_version:
        _queue(transaction, biopsy, pin, _copy(connection, biopsy, decided), reason, corrector)
    else:
        pin, signed = last_basis(connection, biopsy.id, "succeeded")
        _queue(transaction, biopsy, pin, _corrected(connection, biopsy, signed, corrector), reason)


def awaits_correction(connection: Connection, biopsy: BiopsyState) -> bool:
    """Return whether the current or the latest report has other fields than the record."""
    bases = version_bases(connection, biopsy.id)
    shown = (bases[number - 1] for number in (biopsy.version, biopsy.latest_version) if number)
    return any(basis.analysis.biopsy != biopsy.fields for basis in shown)


def _copy(
    connection: Connection, biopsy: BiopsyState, source: Analysis, signed: Signature | None = None
) -> Analysis:
    files = files_by_version(connection, biopsy.id)[source.version]
    original = Original(
        version=source.version,
        keys={name: file.key for name, file in files.items()},
        report_sha256=files[REPORT_FILE].sha256,
    )
    review = source.review.model_copy(update={"signature": signed})
    changes = {"biopsy": biopsy.fields, "review": review, "original": original}
    if source.filing is None:
        made = select(versions.c.created_at).filter_by(biopsy_id=biopsy.id, version=source.version)
        day = connection.scalars(made).one().date()
        changes["filing"] = Filing(study=biopsy.study, biopsy_id=biopsy.id, analysed_on=day)
    return source.model_copy(update=changes | {"format": FORMATS["analysis"]})


def _corrected(
    connection: Connection, biopsy: BiopsyState, signed: Analysis, corrector: str | None
) -> Analysis:
    assert signed.review.signature is not None
    corrector = corrector or _last_corrector(connection, biopsy.id)
    signature = signed.review.signature.model_copy(update={"corrected_by": corrector})
    return _copy(connection, biopsy, signed, signature)


def _last_corrector(connection: Connection, biopsy_id: str) -> str | None:
    """Return who made the correction that an earlier analysis failed to report."""
    texts = select(func.coalesce(analyses.c.signed_copy, analyses.c.frozen))
    query = texts.where(analyses.c.biopsy_id == biopsy_id).order_by(analyses.c.created_at.desc())
    found = (Analysis.model_validate_json(text) for text in connection.scalars(query).all())
    names = (each.review.signature.corrected_by for each in found if each.review.signature)
    return next(filter(None, names), None)


def _queue(
    transaction: Transaction,
    biopsy: BiopsyState,
    pin: Pin,
    analysis: Analysis,
    reason: str | None,
    corrector: str | None = None,
    *,
    at_once: bool = True,
) -> None:
    """A biopsy has one analysis under way at most, so the numbers of its versions are known now."""
    biopsy.require_not_withdrawn()
    connection, analysis_id = transaction.connection, uuid.uuid4().hex
    row = {"id": analysis_id, "biopsy_id": biopsy.id, "reason": reason, "signed_copy": None}
    number, supersedes = (biopsy.latest_version or 0) + 1, biopsy.version
    if biopsy.signed and not analysis.review.signature:
        assert biopsy.version is not None
        signed = version_basis(connection, biopsy.id, biopsy.version).analysis
        if signed.biopsy != biopsy.fields:
            copy = _corrected(connection, biopsy, signed, corrector)
            row["signed_copy"] = _numbered(copy, number, supersedes)
            number += 1
        supersedes = None if biopsy.latest_version == biopsy.version else biopsy.latest_version
    texts = {"pin": pin.model_dump_json(), "frozen": _numbered(analysis, number, supersedes)}
    # The time says which analysis gave which version, and another machine's clock may be ahead.
    last = connection.scalar(select(func.max(analyses.c.created_at)).filter_by(biopsy_id=biopsy.id))
    created_at = now() if last is None else max(now(), last + timedelta.resolution)
    connection.execute(insert(analyses), row | texts | {"created_at": created_at})
    set_biopsy(connection, biopsy.id, status="queued", error=None, tasks_done=0, tasks_total=0)
    if at_once:  # Its cells are stored, and a reviewer is probably waiting.
        add_plan(transaction, biopsy.id, analysis_id, "waiting")
        fill_window(transaction, analysis_id)
    else:
        add_plan(transaction, biopsy.id, analysis_id, "held")
        transaction.afterwards.append(start_held_analyses)


def _numbered(analysis: Analysis, version: int, supersedes: int | None) -> str:
    numbers = {"version": version, "supersedes": supersedes}
    return analysis.model_copy(update=numbers).model_dump_json()


def _with_keys(
    connection: Connection, biopsy_id: str, analysis: Analysis, pin: Pin
) -> tuple[Analysis, bool]:
    """Return the analysis with its keys, and whether all that its report reads is stored."""
    query = select(analyses.c.frozen, analyses.c.outcome).filter_by(biopsy_id=biopsy_id)
    rows = connection.execute(query.order_by(analyses.c.created_at.desc())).all()
    earlier = [Analysis.model_validate_json(row.frozen) for row in rows]
    merged = {keys[Step.MERGE] for old in earlier for keys in old.keys}
    wanted = record_keys(analysis, pin.step_versions, earlier).keys
    anew = [slide for slide, keys in enumerate(wanted) if keys[Step.MERGE] not in merged]
    analysis = record_keys(analysis.with_exclusions_apart(anew), pin.step_versions, earlier)
    reported = (old for old, row in zip(earlier, rows, strict=True) if row.outcome == "succeeded")
    return analysis, _inputs(analysis) in map(_inputs, reported)


def _inputs(analysis: Analysis) -> list[str | None]:
    """Return the keys of all that the analysis's report rests on."""
    steps = [step for step in analysis.assay.steps if step is not Step.REPORT]
    return [keys.get(step) for keys in analysis.keys for step in steps]
