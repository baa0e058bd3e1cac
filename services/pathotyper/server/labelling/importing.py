"""Labels from an annotation file."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import shapely

from pathotyper.analysis import SceneSurvey
from pathotyper.annotations import Annotation
from pathotyper.errors import InputRejected
from pathotyper.server.db import Caller, Conflict, Records
from pathotyper.server.labelling.anchors import SceneKey
from pathotyper.server.labelling.exports import scene_identity
from pathotyper.server.labelling.marking import find_scene, match_nuclei
from pathotyper.server.labelling.records.current_labels import LabelFilter, list_labels
from pathotyper.server.labelling.records.label_lookup import find_label_lookup, known_places
from pathotyper.server.labelling.records.log import Act, add_labels
from pathotyper.server.labelling.records.model_access import StoredModel
from pathotyper.server.labelling.records.models import ModelChange, change_model
from pathotyper.server.labelling.records.places import Place, place_of
from pathotyper.training.cells.site.matching import NONE, require_own_slide
from pathotyper.training.cells.site.naming import NO_CLASS, type_names
from pathotyper.training.cells.type_names import IGNORED_CLASS, standard_name

MAX_IMPORTED = 100_000

RandomLabels = Literal["keep", "replace"]


class OverwritesRandom(Conflict):
    """A file contradicts labels of cells that were drawn at random."""


class Imported(Act):
    missed: int
    """Shapes with a class that lie on no nucleus of their own."""
    added_types: list[str]
    kept_random: int
    """Cells of the file that keep their labels from a random batch."""


def import_labels(
    records: Records,
    caller: Caller,
    model_id: str,
    key: SceneKey,
    read: Callable[[SceneSurvey], list[Annotation]],
    random_labels: RandomLabels | None,
) -> Imported:
    """Label a scene's cells from an annotation file, as one act that one undo takes back.

    Classes that the model lacks become its types. `read` gives the file's shapes, from the survey
    of their scene.
    """
    model, workspace = find_label_lookup(records, caller, model_id, key[0])
    shapes = read(find_scene(workspace, key))
    origins = {shape.labelled_on for shape in shapes}
    if origins - {None, scene_identity(workspace, *key[1:])}:
        raise InputRejected("These labels were exported from another slide. Import them on that.")
    types, numbers = _types_of(shapes, model)
    known = known_places(records, caller, model_id, {key[0]})
    found, matching = match_nuclei(workspace, key, shapes, np.array(numbers), known)
    if None in origins:
        require_own_slide(matching)
    if not found:
        raise InputRejected("None of the annotations lies on a nucleus that was found here.")
    if len(found) > MAX_IMPORTED:
        raise InputRejected(f"A file may label {MAX_IMPORTED:,} cells at most.")
    labels = {place: types[number] for place, number in found.items()}
    # All or none: to keep just those that the file agrees with would bias the random sample.
    if random_labels != "replace":
        drawn = list_labels(records, caller, model_id, LabelFilter(biopsy=key[0], only="drawn"))
        labels = _sparing({place_of(c): c.type for c in drawn.items}, labels, random_labels)
    if added := sorted(set(filter(None, labels.values())) - set(model.type_names)):
        change_model(records, caller, model_id, ModelChange(add_types=added))
    act = add_labels(records, caller, model_id, "file", labels)
    missed, kept = len(matching.missed.types), len(found) - len(labels)
    return Imported(**dict(act), missed=missed, added_types=added, kept_random=kept)


def _types_of(
    shapes: Sequence[Annotation], model: StoredModel
) -> tuple[list[str | None], list[int]]:
    """Return the types, with None for an ignored cell, and each shape's position among them."""
    classes = dict.fromkeys(s.class_name for s in shapes if s.class_name != IGNORED_CLASS)
    # A class such as "Region" is a type if the model has it, or if a model's export does.
    exported = {shape.class_name for shape in shapes if shape.labelled_on}
    names = {c: standard_name(c) for c in classes if c and (c in exported or model.spelling(c))}
    names |= type_names(given for given in classes if given not in names)
    names = {given: model.spelling(name) or name for given, name in names.items()}
    types = [None, *sorted(set(names.values()))]
    by_class: dict[str | None, int] = {given: types.index(name) for given, name in names.items()}
    numbers = [by_class.get(s.class_name, 0 if _ignores_a_cell(s) else NONE) for s in shapes]
    if set(numbers) <= {NONE}:
        raise InputRejected(NO_CLASS)
    return types, numbers


def _ignores_a_cell(shape: Annotation) -> bool:
    return shape.is_ignored and shapely.get_dimensions(shape.geometry) == 0


def _sparing(
    drawn: dict[Place, str | None], labels: dict[Place, str | None], choice: RandomLabels | None
) -> dict[Place, str | None]:
    """Return the labels of the cells that were not drawn at random."""
    shared = labels.keys() & drawn.keys()
    if choice is None and (changed := sum(labels[place] != drawn[place] for place in shared)):
        raise OverwritesRandom(
            f"The file covers {len(shared):,} of the cells drawn at random, and would change the "
            f"label of {changed:,}. Imported labels never count as random."
        )
    if len(shared) == len(labels):
        raise InputRejected("Nothing was imported: all of these cells keep their random labels.")
    return {place: name for place, name in labels.items() if place not in shared}
