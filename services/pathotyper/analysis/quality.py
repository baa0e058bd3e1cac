"""The quality checks that a biopsy must pass, and lesser findings about its slides."""

from collections.abc import Iterator
from typing import Literal

from pathotyper.analysis.evidence import Evidence, SlideEvidence
from pathotyper.core.schema import Record
from pathotyper.models.assays import Assay

_NOTABLE_ARTEFACT_PERCENT = 5

_STAINS = {
    "H&E": "H&E",
    "H&E with Orange G": "H&E with Orange G",
    "swapped H&E": "H&E whose red and blue channels are swapped, which a new export may mend",
    "safranin O": "safranin O",
    "DAB": "a DAB immunostain",
    "fluorescence": "a fluorescence image",
}


class Finding(Record):
    code: Literal[
        "wrong_stain",
        "too_coarse",
        "wrong_pixel_size",
        "blank_slide",
        "no_tissue",
        "too_few_cells",
        "too_few_fragments",
        "artefact",
        "unreadable",
        "lapsed_exclusion",
        "unlike_levels",
    ]
    blocking: bool
    """Whether it makes the biopsy not evaluable."""
    message: str


class Quality(Record):
    findings: tuple[Finding, ...]
    artefact_area_mm2: float
    artefact_percent: float
    """Of the area that is not glass."""
    unreadable_area_mm2: float
    unreadable_percent: float
    """Of the area that is not glass."""
    distinct_fragments: int
    """Over the blocks, each by its level that has most. Repeated sections count once."""

    @property
    def obstacles(self) -> tuple[str, ...]:
        """Return why the biopsy is not evaluable."""
        return tuple(finding.message for finding in self.findings if finding.blocking)


def assess_quality(evidence: Evidence, assay: Assay) -> Quality:
    findings = [*_of_slides(evidence, assay), *_of_lost_area(evidence, assay)]
    # A slide that is of the wrong kind or unreadable yields nothing; that is no second cause.
    if evidence.searched_mm2 or not any(finding.blocking for finding in findings):
        findings += _of_amount(evidence, assay)
    return Quality(
        findings=tuple(findings),
        artefact_area_mm2=round(evidence.artefact_mm2, 6),
        artefact_percent=round(evidence.percent_of_specimen(evidence.artefact_mm2), 2),
        unreadable_area_mm2=round(evidence.unreadable_mm2, 6),
        unreadable_percent=round(evidence.percent_of_specimen(evidence.unreadable_mm2), 2),
        distinct_fragments=evidence.count_pieces(),
    )


def _of_slides(evidence: Evidence, assay: Assay) -> Iterator[Finding]:
    limit_mpp = assay.resolution.evaluable_mpp
    for index, slide in enumerate(evidence.slides):
        name = f"Slide {index + 1}" if len(evidence.slides) > 1 else "The slide"
        if index not in evidence.used:
            message = f"{name} shows no {assay.stain} tissue to analyse, and is left out."
            yield Finding(code="blank_slide", blocking=False, message=message)
            continue
        if not assay.reads_stain(slide.stain, has_cells=bool(slide.counts.any())):
            seen = f": it looks like {_STAINS[slide.stain]}" if slide.stain in _STAINS else ""
            wanted = assay.image_kind.expected.format(stain=assay.stain)
            message = f"{name} is not {wanted}{seen}."
            yield Finding(code="wrong_stain", blocking=True, message=message)
        if not assay.resolution.is_evaluable(slide.mpp):
            message = (
                f"{name} is too coarse to type cells: {round(slide.mpp, 3):g} µm per pixel, "
                f"where {limit_mpp:g} or finer is needed."
            )
            yield Finding(code="too_coarse", blocking=True, message=message)
        elif assay.reads_stain(slide.stain, has_cells=True):
            yield from _of_scale(slide, name)


def _of_scale(slide: SlideEvidence, name: str) -> Iterator[Finding]:
    if slide.scale is None or slide.scale.is_usual:
        return
    blocking, small = slide.scale.is_wrong, slide.scale.is_small
    likely = f"{2 * slide.mpp:.2g} or more" if small else f"{slide.mpp / 2:.2g} or less"
    message = (
        f"{name} has nuclei that are {'too' if blocking else 'unusually'} "
        f"{'small' if small else 'large'} for {slide.mpp:.3g} µm per pixel. "
        f"The true pixel size {'is likely to' if blocking else 'may'} be {likely}."
    )
    yield Finding(code="wrong_pixel_size", blocking=blocking, message=message)


def _of_lost_area(evidence: Evidence, assay: Assay) -> Iterator[Finding]:
    percent = evidence.percent_of_specimen(evidence.artefact_mm2)
    limit = assay.gates.max_artefact_percent
    if percent > min(limit, _NOTABLE_ARTEFACT_PERCENT):
        message = f"Artefact covers {percent:.3g}% of the specimen; the limit is {limit:g}%."
        if sum(2 * slide.blurred_mm2 - slide.artefact_mm2 for slide in evidence.used.values()) > 0:
            message += " Most of it is out of focus, which a new scan may mend."
        yield Finding(code="artefact", blocking=percent > limit, message=message)
    percent = evidence.percent_of_specimen(evidence.unreadable_mm2)
    limit = assay.gates.max_unreadable_percent
    if percent:
        message = f"The scan is unreadable over {percent:.3g}% of the specimen; "
        message += f"the limit is {limit:g}%."
        yield Finding(code="unreadable", blocking=percent > limit, message=message)


def _of_amount(evidence: Evidence, assay: Assay) -> Iterator[Finding]:
    gates, cells, pieces = assay.gates, evidence.counts.sum(), evidence.count_pieces()
    if not pieces and any(slide.excluded_fragments for slide in evidence.slides):
        message = "A reviewer has excluded every fragment."
        yield Finding(code="no_tissue", blocking=True, message=message)
        return
    # A cover slip's edge can pass for the wall of a fat cell, but it shows no stain.
    stained = any(slide.stain != "none" for slide in evidence.slides)
    if not evidence.searched_mm2 or not (cells or (pieces and stained)):
        yield Finding(code="no_tissue", blocking=True, message="No tissue was found.")
        return
    sought = any(slide.stain != "grey" for slide in evidence.used.values())
    if sought and evidence.counts.size and cells < gates.min_cells:
        message = f"Too few cells: {cells:,} found, and {gates.min_cells:,} needed."
        yield Finding(code="too_few_cells", blocking=True, message=message)
    if pieces < gates.min_fragments:
        message = f"Too few fragments: {pieces} found, and {gates.min_fragments} needed."
        yield Finding(code="too_few_fragments", blocking=True, message=message)
