"""What options and keywords say of biopsies, beside what a manifest says."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle

from pathotyper.analysis import Biopsy
from pathotyper.analysis.folder_names import folder_names
from pathotyper.analysis.inputs import BiopsyRequest
from pathotyper.analysis.specimen import check_blocks, described_biopsy
from pathotyper.errors import InputRejected

_SHARED = ("site", "joint", "batch")
"""The fields that an option may give to several biopsies at once."""


def describe_biopsies(
    requests: Sequence[BiopsyRequest], fields: Mapping[str, object], blocks: Sequence[str] = ()
) -> list[BiopsyRequest]:
    """Return the biopsies with these fields, and with one block for all slides or one for each.

    A `name` makes all the slides one biopsy. The fields of a single biopsy replace its manifest's,
    and those of several only fill what it leaves blank.
    """
    given = described_biopsy(fields).model_dump(exclude_none=True)
    if name := given.get("name"):
        requests = [replace(join_biopsies(requests), name=folder_names([name])[0])]
    if len(requests) > 1 and (own := [field for field in given if field not in _SHARED]):
        raise InputRejected(
            f"--{own[0]} is for one biopsy, and there are {len(requests)}. Use a manifest, or "
            "--biopsy NAME if the slides are all of one biopsy."
        )
    described = []
    for request in _in_blocks(requests, blocks):
        listed = request.biopsy.model_dump(exclude_none=True)
        biopsy = Biopsy(**(listed | given if len(requests) == 1 else given | listed))
        described.append(replace(request, biopsy=biopsy))
    return described


def join_biopsies(requests: Sequence[BiopsyRequest]) -> BiopsyRequest:
    """Return one biopsy with all the slides, unless a manifest says that they are of several."""
    if len({request.biopsy for request in requests}) > 1:
        raise InputRejected("A manifest lists these slides as different biopsies.")
    slides = tuple(slide for request in requests for slide in request.slides)
    return replace(requests[0], slides=slides)


def _in_blocks(requests: Sequence[BiopsyRequest], blocks: Sequence[str]) -> list[BiopsyRequest]:
    count = sum(len(request.slides) for request in requests)
    if len(blocks) not in (0, 1, count):
        raise InputRejected(
            f"Give the block once for all slides, or once for each of the {count}, in their order."
        )
    each, placed = cycle([block.strip() or None for block in blocks] or [None]), []
    for request in requests:
        pairs = zip(request.slides, each, strict=False)
        slides = tuple(replace(slide, block=slide.block or block) for slide, block in pairs)
        check_blocks([slide.block for slide in slides])
        placed.append(replace(request, slides=slides))
    return placed
