"""Bringing another program's classes and coordinates into line with a slide's."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import shapely

from pathotyper.annotations.shapes import Annotation


def renamed(annotations: Iterable[Annotation], names: Mapping[str, str]) -> list[Annotation]:
    """Each class that is among `names`, whatever its case, gets the new name. "" is no class."""
    new = {old.casefold(): name or None for old, name in names.items()}
    return [
        replace(each, class_name=new.get((each.class_name or "").casefold(), each.class_name))
        for each in annotations
    ]


def scaled(annotations: Iterable[Annotation], factor: float) -> list[Annotation]:
    return [
        replace(
            each,
            geometry=shapely.transform(each.geometry, lambda xy: xy * factor),
            nucleus=shapely.transform(each.nucleus, lambda xy: xy * factor),
        )
        for each in annotations
    ]
