"""What the trainers share in reading a user's annotated slides."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pathotyper.errors import InputRejected
from pathotyper.slides import Scene, open_slide
from pathotyper.training.public.datasets import Split

_SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "val", "valid"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Start a refusal with the file at fault."""
    try:
        yield
    except InputRejected as error:
        raise InputRejected(f"{path}: {error}") from None


@contextmanager
def only_scene(path: Path, mpp: float | None) -> Iterator[Scene]:
    with naming(path):
        slide = open_slide(path, mpp)
    with slide:
        if len(slide.scenes) > 1:
            raise InputRejected(
                f"{path} has {len(slide.scenes)} scenes, and annotations do not say which they "
                "lie on. Export that scene alone."
            )
        yield slide.scenes[0]


def stated_split(text: str | None) -> Split | None:
    if text is not None and text.casefold() not in _SPLITS:
        raise InputRejected(f"Its split is {text!r}. Write train, validation or test.")
    return None if text is None else _SPLITS[text.casefold()]
