"""The one sentence that tells a report's reader what to do."""

from pathotyper.analysis.parts import load_parts
from pathotyper.analysis.report import Report

_REMEDIES = {
    "wrong_stain": "Check that this is the right slide, and analyse one with the assay’s stain.",
    "too_coarse": "Check the pixel size, and if it is right, scan at a higher magnification.",
    "wrong_pixel_size": "Look up the pixel size in the scanner’s software, and give it as mpp.",
    "no_tissue": "Check that the scan and any region hold the tissue, or else cut a new section.",
    "too_few_cells": "Cut further levels of the block, and analyse them together with this one.",
    "too_few_fragments": "Analyse a section that holds more pieces of the biopsy.",
    "artefact": "Clean the slide and scan it again, or cut a new section if this one is folded.",
    "unreadable": "Copy the slide’s file from the scanner again, or scan the slide again.",
}
"""By the code of the finding that makes a biopsy not evaluable."""


def next_step(report: Report) -> str:
    """Return the step that follows from a report's results and its review, whatever its format."""
    signature = report.review.signature if report.review else None
    ruling = signature.pathotype if signature else None
    if report.quality.obstacles and ruling in (None, "not_evaluable"):
        if report.review and report.review.excluded_fragments and not report.fragments:
            return "Ask for another biopsy, since a reviewer has excluded all of this one."
        return _REMEDIES[next(each.code for each in report.quality.findings if each.blocking)]
    if ruling == "not_evaluable":
        return "Ask for a new section or biopsy, as the reviewer’s reason suggests."
    if signature:
        return "Nothing more is needed, since the result is signed."
    unlike = any(each.code == "unlike_levels" for each in report.quality.findings)
    if unlike and not report.provenance.blocks:
        return "Give each slide its block, since they were taken for levels and do not look alike."
    parts = load_parts(report.provenance.assay.readouts)
    steps = (part.next_step(report) for part in parts if part.next_step)
    return next(steps, "Check the outlines against the slide before you use these figures.")
