"""Annotated slides: which file annotates which, and what a manifest says about each."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from pathotyper import annotations
from pathotyper.analysis.inputs import collect_biopsies
from pathotyper.errors import InputRejected
from pathotyper.slides import Scene, slide_sha256
from pathotyper.training.masks import MASK_SUFFIXES
from pathotyper.training.pairing import Say, files_by_name, namesake
from pathotyper.training.splits import Split, stated_split
from pathotyper.training.subjects import join_copies, subject_key
from pathotyper.training.user_slides import naming, only_scene


@dataclass(frozen=True)
class AnnotationSources:
    images: Path
    """A folder of slides, or a manifest."""
    drawings: Path
    """A folder of files that are named as their slides."""
    masks: bool
    """Whether those are masks, or else annotation files."""
    mpp: float | None = None
    classes: tuple[str, ...] = ()


@dataclass(frozen=True)
class AnnotatedSlide:
    slide: Path
    mpp: float | None
    drawing: Path
    sha256: str
    specimen: str
    """The subject, else the biopsy or the slide itself. Its slides stay in one split."""
    batch: str | None
    split: Split | None

    def scene(self) -> AbstractContextManager[Scene]:
        return only_scene(self.slide, self.mpp)


def collect_examples(sources: AnnotationSources, say: Say) -> list[AnnotatedSlide]:
    suffixes = MASK_SUFFIXES if sources.masks else annotations.OUTLINE_SUFFIXES
    drawings = files_by_name(sources.drawings, suffixes)
    biopsies = collect_biopsies(
        [sources.images], mpp=sources.mpp, roi=None, exclude=sources.drawings
    )
    examples: dict[Path, AnnotatedSlide] = {}
    bare = []
    for biopsy in biopsies:
        for slide in biopsy.slides:
            if (found := namesake(slide.path, drawings)) is None:
                bare.append(slide.path)
                continue
            if found in examples:
                raise InputRejected(
                    f"{found} could annotate {examples[found].slide} or {slide.path}. "
                    "Give each slide its own name."
                )
            with naming(slide.path):
                sha256, split = slide_sha256(slide.path), stated_split(slide.split)
            specimen = subject_key(biopsy.biopsy.subject, biopsy.name)
            batch = biopsy.biopsy.batch
            examples[found] = AnnotatedSlide(
                slide.path, slide.mpp, found, sha256, specimen, batch, split
            )
    if not examples:
        raise InputRejected(
            f"No file in {sources.drawings} is named as a slide and ends in {', '.join(suffixes)}."
        )
    if bare := [path for path in bare if path not in examples]:
        say(f"Slides left out, as nothing annotates them: {len(bare)}, such as {bare[0]}.")
    if spare := sorted({path for paths in drawings.values() for path in paths} - set(examples)):
        say(f"Files left out, as they name no slide: {len(spare)}, such as {spare[0]}.")
    listed = examples.values()
    joined = join_copies([each.specimen for each in listed], ([each.sha256] for each in listed))
    return [replace(each, specimen=key) for each, key in zip(listed, joined, strict=True)]
