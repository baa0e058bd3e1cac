"""Bringing another program's classes and coordinates into line with a slide's."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import shapely

from pathotyper.annotations.shapes import Annotation, class_name
from pathotyper.core.arrays import Geometries


def renamed(annotations: Iterable[Annotation], names: Mapping[str, str]) -> list[Annotation]:
    """Give each class that is among `names`, whatever its case, its new name. "" is no class."""
    new = {old.casefold(): class_name(name) for old, name in names.items()}
    return [
        replace(each, class_name=new.get((each.class_name or "").casefold(), each.class_name))
        for each in annotations
    ]


def scaled(annotations: Sequence[Annotation], factor: float) -> list[Annotation]:
    return reshaped(
        annotations, lambda outlines: shapely.transform(outlines, lambda xy: xy * factor)
    )


def reshaped(
    annotations: Sequence[Annotation], change: Callable[[Geometries], Geometries]
) -> list[Annotation]:
    """Change all the annotations' outlines at once. One that becomes empty is left out."""
    outlines = np.array([(each.geometry, each.nucleus) for each in annotations], dtype=object)
    changed = change(outlines.ravel())
    changed[shapely.is_empty(changed)] = None
    return [
        replace(each, geometry=geometry, nucleus=nucleus)
        for each, geometry, nucleus in zip(annotations, changed[::2], changed[1::2], strict=True)
        if geometry is not None
    ]
