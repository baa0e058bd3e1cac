"""What a model still needs before it can be published."""

import numpy as np

from pathotyper.analysis.evidence import ImmuneTypes
from pathotyper.server.db.refusals import Conflict
from pathotyper.server.labelling.records.jobs import JobInputs
from pathotyper.training.cells.sufficiency import Shortfall, shortfall
from pathotyper.training.subjects import join_copies, subject_key


def subjects_by_biopsy(inputs: JobInputs) -> dict[str, str]:
    """Return each biopsy's subject key. Biopsies that have a slide in common share one."""
    keys = [subject_key(source.subject, source.biopsy_id) for source in inputs.sources]
    joined = join_copies(keys, (source.slide_hashes for source in inputs.sources))
    return {source.biopsy_id: key for source, key in zip(inputs.sources, joined, strict=True)}


def still_needed(inputs: JobInputs) -> Shortfall:
    types, patients = inputs.model.type_names, subjects_by_biopsy(inputs)
    typed = [label for label in inputs.labels if label.type is not None and not label.stray]
    return shortfall(
        np.array([types.index(label.type) for label in typed], np.int64),
        np.unique_inverse([patients[label.place.biopsy] for label in typed]).inverse_indices,
        np.array([label.drawn for label in typed], bool),
        types,
    )


def require_enough_labels(inputs: JobInputs) -> None:
    if lacking := still_needed(inputs).message:
        cause = (
            "Labels count only on biopsies that were analysed with the study's nucleus model. "
            f"Re-analyse the other {inputs.outdated}, whose labels are kept. Without them: "
        )
        raise Conflict(cause + lacking if inputs.outdated else lacking)


def types_for_pathotype(inputs: JobInputs) -> list[str]:
    """Return the types that the pathotype needs and that have no labels yet.

    A model that lacks one cannot be pinned.
    """
    if "pathotype" not in inputs.pin.assay.readouts:
        return []
    labelled = {label.type for label in inputs.labels if not label.stray}
    return [name for name in ImmuneTypes._fields if name not in labelled]
