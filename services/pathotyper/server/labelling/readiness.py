"""What a model still needs before it can be published."""

import numpy as np

from pathotyper.analysis.evidence import ImmuneTypes
from pathotyper.server.labelling.records.jobs import Lesson
from pathotyper.training.cells.sufficiency import Shortfall, shortfall
from pathotyper.training.subjects import join_copies, subject_key


def subjects_by_biopsy(lesson: Lesson) -> dict[str, str]:
    """A slide that was uploaded twice is one subject's."""
    keys = [subject_key(source.subject, source.biopsy_id) for source in lesson.sources]
    joined = join_copies(keys, (source.slide_hashes for source in lesson.sources))
    return {source.biopsy_id: key for source, key in zip(lesson.sources, joined, strict=True)}


def still_needed(lesson: Lesson) -> Shortfall:
    types, patients = lesson.model.type_names, subjects_by_biopsy(lesson)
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
