"""What a model still needs before it can be published."""

import numpy as np

from pathotyper.learning.sufficiency import Shortfall, shortfall
from pathotyper.readouts.evidence import ImmuneTypes
from pathotyper.records.teaching.jobs import Lesson


def still_needed(lesson: Lesson) -> Shortfall:
    types, patients = lesson.model.type_names, {s.biopsy_id: s.patient for s in lesson.sources}
    typed = [label for label in lesson.labels if label.type is not None and not label.stray]
    return shortfall(
        np.array([types.index(label.type) for label in typed], np.int64),
        np.unique_inverse([patients[label.place.biopsy] for label in typed]).inverse_indices,
        np.array([label.drawn for label in typed], bool),
        types,
    )


def types_for_pathotype(lesson: Lesson) -> list[str]:
    """Those without labels that the assay's call rests on. Lacking one, it cannot be pinned."""
    if "pathotype" not in lesson.pin.assay.readouts:
        return []
    labelled = {label.type for label in lesson.labels if not label.stray}
    return [name for name in ImmuneTypes._fields if name not in labelled]
