"""Whether slides that are given as levels show the same tissue."""

from collections.abc import Iterator, Sequence

from pathotyper.analysis import SlideInput
from pathotyper.analysis.evidence import Evidence
from pathotyper.analysis.quality import Finding
from pathotyper.stages.reporting.census import SlideCensus
from pathotyper.stages.reporting.sections import CutSection, any_recurs, list_sections


def unlike_levels(
    given: Sequence[SlideInput], slides: Sequence[SlideCensus], evidence: Evidence
) -> Iterator[Finding]:
    """Yield a finding for each block that has a level on which no piece of an earlier one recurs.

    It blocks nothing, since levels that lie far apart look unlike too. A slide is passed over if it
    has too few cells to be recognised, or a region, whose outline is not the tissue's.
    """
    for levels in evidence.levels:
        whole = [index for index in levels if given[index].region_wkb is None]
        earlier: list[list[CutSection]] = []
        for index in whole if len(whole) > 1 else ():
            if not (sections := _sections(slides[index])):
                continue
            if earlier and not any(any_recurs(sections, other) for other in reversed(earlier)):
                yield Finding(
                    code="unlike_levels", blocking=False, message=_message(index, given[index])
                )
                break
            earlier.append(sections)


def _sections(slide: SlideCensus) -> list[CutSection]:
    return list_sections(
        [each.outline_um for each in slide.fragments],
        [each.centres_um for each in slide.fragments],
        [each.fragment.scene for each in slide.fragments],
    )


def _message(index: int, slide: SlideInput) -> str:
    block = f" of block {slide.block}" if slide.block else ""
    return (
        f"Slide {index + 1} is taken for a level{block}, but none of its fragments looks like one "
        "on an earlier level. If it is other tissue, give it another block: as it stands, the "
        "areas are averaged, and its fragments are not added to the others."
    )
