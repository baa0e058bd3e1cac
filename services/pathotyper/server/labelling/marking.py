"""Labels from clicks and from annotation files, each moved onto the nucleus that it means."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
import shapely

from pathotyper.analysis import SceneSurvey, Workspace
from pathotyper.analysis.cells import Nuclei
from pathotyper.annotations import Annotation
from pathotyper.core.arrays import Floats, Ints
from pathotyper.errors import InputRejected
from pathotyper.server.db import Caller, NotFound, Records
from pathotyper.server.labelling.anchors import SceneKey, nearest_rows, places_at
from pathotyper.server.labelling.records.label_lookup import find_label_lookup, known_places
from pathotyper.server.labelling.records.log import Act, Source, add_labels
from pathotyper.server.labelling.records.models import ModelChange, change_model
from pathotyper.server.labelling.records.places import Place
from pathotyper.training.cells.site.matching import NONE, as_marks, match_marks
from pathotyper.training.cells.site.naming import type_names

MAX_IMPORTED = 100_000


class Imported(Act):
    missed: int
    """Shapes with a class that lie on no nucleus of their own."""
    added_types: list[str]


def label_cells(
    records: Records,
    caller: Caller,
    model_id: str,
    source: Source,
    labels: Mapping[Place, str | None],
) -> Act:
    known = known_places(records, caller, model_id, {place.biopsy for place in labels})
    anchored = {place: name for place, name in labels.items() if place in known}
    clicks = defaultdict(list)
    for place in labels.keys() - known:
        clicks[place[:3]].append(place)
    for key, places in clicks.items():
        workspace = find_label_lookup(records, caller, model_id, key[0]).workspace
        points = [Annotation(shapely.Point(place.x, place.y)) for place in places]
        found, _ = _nuclei_of(workspace, key, points, np.arange(len(points)), known)
        if astray := set(range(len(places))) - set(found.values()):
            x, y = places[min(astray)][3:]
            raise InputRejected(f"No nucleus of its own was found at ({x:g}, {y:g}).")
        anchored |= {place: labels[places[number]] for place, number in found.items()}
    return add_labels(records, caller, model_id, source, anchored)


def import_labels(
    records: Records,
    caller: Caller,
    model_id: str,
    key: SceneKey,
    read: Callable[[SceneSurvey], list[Annotation]],
) -> Imported:
    """Label a scene's cells from an annotation file, as one act that one undo takes back.

    Classes that the model lacks become its types. `read` gives the file's shapes, from the survey
    of their scene.
    """
    model, workspace = find_label_lookup(records, caller, model_id, key[0])
    shapes = read(_scene(workspace, key))
    classes = dict.fromkeys(shape.class_name for shape in shapes)
    names = {given: own for given in classes if given and (own := model.spelling(given))}
    tidied = type_names(classes)
    names = {given: model.spelling(name) or name for given, name in tidied.items()} | names
    types = sorted(set(names.values()))
    numbers = [types.index(names[s.class_name]) if s.class_name in names else NONE for s in shapes]

    known = known_places(records, caller, model_id, {key[0]})
    found, missed = _nuclei_of(workspace, key, shapes, np.array(numbers), known)
    if missed > len(found) or not found:
        raise InputRejected(
            "Most of the annotations lie on no nucleus. Were they drawn on this slide, in its "
            "full-resolution pixels?"
        )
    if len(found) > MAX_IMPORTED:
        raise InputRejected(f"A file may label {MAX_IMPORTED:,} cells at most.")
    labels = {place: types[number] for place, number in found.items()}
    if added := sorted(set(labels.values()) - set(model.type_names)):
        change_model(records, caller, model_id, ModelChange(add_types=added))
    act = add_labels(records, caller, model_id, "file", labels)
    return Imported(**dict(act), missed=missed, added_types=added)


def _scene(workspace: Workspace, key: SceneKey) -> SceneSurvey:
    _, slide, scene = key
    if slide < len(workspace.analysis.slides) and scene < len(workspace.survey(slide).scenes):
        return workspace.survey(slide).scenes[scene]
    raise NotFound("The biopsy has no such slide or scene.")


def _nuclei_of(
    workspace: Workspace,
    key: SceneKey,
    shapes: Sequence[Annotation],
    numbers: Ints,
    known: Collection[Place],
) -> tuple[dict[Place, int], int]:
    """The number that the shapes give to each nucleus, and how many of them met none.

    A nucleus that has a `known` place keeps it, though another nucleus model found that one.
    """
    scene, slide = _scene(workspace, key), key[1]
    marks = as_marks(shapes, numbers, pixel_size := scene.extent.pixel_size)
    drawn = shapely.STRtree(marks.shapes_um)
    outlines = [np.empty(0, object)]
    centres: list[Floats] = [np.empty((0, 2))]
    for block in scene.blocks:
        frame = workspace.frame(slide, block)
        if len(drawn.query(shapely.box(*np.multiply(frame.padded, frame.mpp)))):
            nuclei = workspace.load(Nuclei, slide, block)
            outlines.append(nuclei.outlines_um.polygons())
            centres.append(nuclei.centres_um)
    centres_um = np.concatenate(centres)
    matching = match_marks(marks, np.concatenate(outlines), centres_um)
    rows = np.flatnonzero(matching.labels != NONE)
    earlier = sorted(place for place in known if place[:3] == key)
    kept = dict(zip(nearest_rows(earlier, centres_um, pixel_size).tolist(), earlier, strict=True))
    fresh = zip(rows.tolist(), places_at(key, centres_um[rows], pixel_size), strict=True)
    found = {kept.get(row, place): int(matching.labels[row]) for row, place in fresh}
    return found, len(matching.missed.types)
