"""Finding the file that annotates a slide."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from pathotyper.analysis.inputs import slide_stem
from pathotyper.annotations.qupath import image_file
from pathotyper.errors import InputRejected

Say = Callable[[str], None]
"""Tells the user of a choice that was made for them."""

_ENDING = r"[-_ .](masks?|labels?|annotations?|outlines|rois|roiset)$"


def files_by_name(
    folder: Path, suffixes: Collection[str], pattern: str = "**/*"
) -> dict[str, list[Path]]:
    """Return a folder's files, by each name of a slide that they could annotate.

    QuPath names an export `knee.svs.geojson` or `knee-labels.png`, and each is for `knee`.
    """
    found = defaultdict(list)
    for path in sorted(folder.glob(pattern)):
        if path.suffix.lower() in suffixes and not path.name.startswith("."):
            whole = slide_stem(path).casefold()
            short = image_file(re.sub(_ENDING, "", whole))
            for name in {whole, short, slide_stem(Path(short or whole))}:
                found[name].append(path)
    return found


def namesake(slide: Path, files: Mapping[str, list[Path]]) -> Path | None:
    """Return the one file among `files_by_name` that annotates the slide, if there is one."""
    named = files.get(slide_stem(slide).casefold(), [])
    found = [path for path in named if path.resolve() != slide.resolve()]
    if len(found) > 1:
        raise InputRejected(f"{found[0]} and {found[1]} annotate one slide. Remove one.")
    return found[0] if found else None
