"""What the trainers share in reading a user's annotated slides."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pathotyper.errors import InputRejected
from pathotyper.slides import Scene, open_slide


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
