"""From a post, in either form, to an accepted biopsy."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from pathotyper.annotations import read_region
from pathotyper.errors import InputRejected, NoPixelSize, ObjectMissing, SlideRejected
from pathotyper.models.assays.panel import parse_panel
from pathotyper.models.assays.toml_files import read_text
from pathotyper.server.api.bodies import read_multipart, require_size
from pathotyper.server.api.context import app_state, records_and_caller
from pathotyper.server.api.failures import validated
from pathotyper.server.api.forms import LIST_FIELDS, BiopsyForm, BiopsyOptions, UploadedBiopsy
from pathotyper.server.biopsies.intake import Submission, replayed_biopsy, submit_biopsy
from pathotyper.server.biopsies.repeats import Idempotency
from pathotyper.server.biopsies.uploads import assemble_upload, complete_upload
from pathotyper.server.db import NotFound
from pathotyper.server.db.biopsies import BiopsyState
from pathotyper.server.db.text import clean
from pathotyper.slides import slide_identity
from pathotyper.slides.incoming import IncomingSlide, examine_slide
from pathotyper.stages.likely_size import open_or_suggest

_T = TypeVar("_T")


class _Sent(NamedTuple):
    file: Path
    sha256: str | None
    """As the client states it."""
    mpp: float | None
    region: Path | None
    block: str | None


def accept_form(folder: Path, key: str | None) -> BiopsyState:
    fields: dict[str, object] = {}
    for name, values in read_multipart(folder, app_state().records.settings).items():
        # Given twice, a single field is a list, which its validation refuses.
        fields[name] = values if name in LIST_FIELDS or len(values) > 1 else values[0]
    if isinstance(panel := fields.get("panel"), Path):
        fields["panel"] = read_text(panel, "panel")
    form = validated(BiopsyForm, fields)
    blocks = [clean("block", _nth(form.block, n)) for n in range(len(form.slide))]
    sent = [
        _Sent(file, _nth(form.sha256, n), _nth(form.mpp, n), _nth(form.region, n), blocks[n])
        for n, file in enumerate(form.slide)
    ]
    _check_sums(sent)
    identities = [slide.sha256 or _digest(slide.file) for slide in sent] if key else []
    idempotency = _idempotency(key, form, sent, identities)
    return replayed_biopsy(*records_and_caller(), idempotency) or _submit(form, sent, idempotency)


def accept_uploads(body: UploadedBiopsy, folder: Path, key: str | None) -> BiopsyState:
    sent, ids = [], [slide.upload for slide in body.slides]
    for n, slide in enumerate(body.slides):
        region = None if slide.region is None else folder / f"{n}.geojson"
        if region is not None:
            region.write_text(json.dumps(slide.region, sort_keys=True))
        block = clean("block", slide.block)
        sent.append(_Sent(folder / str(n), slide.sha256, slide.mpp, region, block))
    identities = [slide.sha256 or slide.upload for slide in body.slides]
    idempotency = _idempotency(key, body, sent, identities)
    if earlier := replayed_biopsy(*records_and_caller(), idempotency, ids):
        return earlier
    try:
        sizes = [complete_upload(*records_and_caller(), upload_id).size_bytes for upload_id in ids]
        require_size(sum(sizes), app_state().records.settings)
        for upload_id, target in zip(ids, sent, strict=True):
            assemble_upload(*records_and_caller(), upload_id, target.file)
    except (NotFound, ObjectMissing):  # the same request, sent twice, may have just ended them
        if earlier := replayed_biopsy(*records_and_caller(), idempotency, ids):
            return earlier
        raise
    _check_sums(sent)
    return _submit(body, sent, idempotency, ids, body.reuse)


def _submit(
    options: BiopsyOptions,
    sent: list[_Sent],
    idempotency: Idempotency | None,
    uploads: Sequence[str] = (),
    reuse: bool = False,
) -> BiopsyState:
    panel = parse_panel(options.panel) if options.panel else None
    _refuse_split_series(sent)
    slides = []
    for number, slide in enumerate(sent, start=1):
        try:
            slides.append(_examine(slide))
        except SlideRejected as error:
            which = f"Slide {number}: " if len(sent) > 1 else ""
            raise SlideRejected(which + str(error)) from None
    submission = Submission(
        options.biopsy,
        slides,
        options.assay,
        options.callback_url,
        idempotency,
        uploads,
        panel,
        reuse,
    )
    return submit_biopsy(*records_and_caller(), submission)


def _refuse_split_series(sent: list[_Sent]) -> None:
    """Each level of a DICOM slide opens alone, so its cells would be counted once for each."""
    if len(sent) > 1:
        slides = {app_state().upload_decoders.run(slide_identity, slide.file) for slide in sent}
        if len(slides) < len(sent):
            raise SlideRejected("These files belong to one DICOM series. Send them as one zip.")


def _examine(sent: _Sent) -> IncomingSlide:
    upload_decoders = app_state().upload_decoders
    region = None if sent.region is None else upload_decoders.run(read_region, sent.region).wkb
    try:
        slide = upload_decoders.run(examine_slide, sent.file, sent.mpp)
    except NoPixelSize as refusal:
        try:  # Apart, so that a slow or failed look at the nuclei cannot hide the true cause.
            upload_decoders.run(examine_slide, sent.file, None, open_or_suggest)
        except SlideRejected as second:
            raise second if isinstance(second, NoPixelSize) else refusal from None
        raise
    return replace(slide, region_wkb=region, block=sent.block)


def _check_sums(sent: list[_Sent]) -> None:
    for number, slide in enumerate(sent, start=1):
        if slide.sha256 is not None and slide.sha256 != _digest(slide.file):
            raise InputRejected(
                f"Slide {number} does not match its sha256 checksum. Send it again."
            )


def _idempotency(
    key: str | None, options: BiopsyOptions, sent: list[_Sent], identities: list[str]
) -> Idempotency | None:
    """Boundaries, file names and the order of fields make no difference."""
    if key is None:
        return None
    slides = [
        (identity, slide.mpp, slide.region and _digest(slide.region))
        for identity, slide in zip(identities, sent, strict=True)
    ]
    fields = options.model_dump(include=set(BiopsyOptions.model_fields), exclude_none=True)
    if any(blocks := [slide.block for slide in sent]):
        fields["block"] = blocks
    request = json.dumps([fields, slides], sort_keys=True)
    return Idempotency(key, hashlib.sha256(request.encode()).hexdigest())


def _nth(values: Sequence[_T], index: int) -> _T | None:
    """A single value stands for every slide."""
    return values[index % len(values)] if values else None


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
