"""What reviewers did, in plain sentences."""

from datetime import UTC, datetime

from pathotyper.analysis.counts import CountSummary
from pathotyper.analysis.report import Report
from pathotyper.analysis.review import Signature
from pathotyper.stages.reporting.wording.phrases import area, several_slides, whole

_FATES = {
    "used": "",
    "unfinished": " It is unfinished, and not used.",
    "replaced": " A later count replaced it.",
    "void": " It is void, since the cells that it was drawn from have changed.",
}


def word_status(report: Report) -> str:
    if report.review is None:
        return "Not reviewed"
    return "Signed" if report.review.signature else "Not signed"


def word_review(report: Report) -> list[str]:
    """Say what reviewers did. The sentences hold reviewers' own words."""
    if (review := report.review) is None:
        return []
    remarks = [_signature(review.signature)] if review.signature else []
    if review.signature and review.signature.comment:
        remarks.append(f"The signer’s comment: {review.signature.comment}")
    for number, slide in enumerate(report.provenance.slides, start=1):
        if slide.region:
            where = f" of slide {number}" if several_slides(report) else ""
            remarks.append(f"Only a drawn region{where} was analysed.")
    remarks += map(_count, review.counts)
    if excluded := review.excluded_fragments:
        names = [
            f"fragment {item.number}"
            + (f" of slide {item.slide + 1}" if several_slides(report) else "")
            + f" ({area(item.area_mm2)} mm²)"
            for item in excluded
        ]
        remarks.append(f"Excluded by a reviewer, and counted for nothing: {', '.join(names)}.")
    return remarks


def _signature(signature: Signature) -> str:
    text = f"Signed by {signature.signed_by} on {_moment(signature.signed_at)}"
    text += f", on reading version {signature.version}."
    for number in signature.passed_over:
        text += f" Version {number} had been made by then, and was not the one chosen."
    for number in signature.later_counts:
        text += f" Guided count {number} had answers by then that this result does not use."
    if signature.corrected_by:
        text += f" {signature.corrected_by} has since corrected the biopsy’s fields."
    return f"{text} Reason for the result: {signature.reason}" if signature.reason else text


def _count(count: CountSummary) -> str:
    text = f"Guided count {count.number}, by {', '.join(count.counted_by)}: "
    if result := count.result:
        low, high = result.interval
        text += f"{result.percent:.2f}% ({low:.2f}% to {high:.2f}%) from {whole(result.answered)}"
        text += " answers."
        if later := count.answered - result.answered:
            text += f" Another {whole(later)} were given since it was finished."
    else:
        text += f"{whole(count.answered)} answers."
    text += _FATES[count.status]
    return f"{text} Reason for counting again: {count.reason}" if count.reason else text


def _moment(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d at %H:%M} UTC"
