"""Labels from clicks and shapes, each moved onto the nucleus that it means."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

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
from pathotyper.server.labelling.records.places import Place
from pathotyper.training.cells.site.matching import NONE, MarkedNuclei, as_marks, match_marks


def label_cells(
    records: Records,
    caller: Caller,
    model_id: str,
    source: Source,
    labels: Mapping[Place, str | int | None],
) -> Act:
    known = known_places(records, caller, model_id, {place.biopsy for place in labels})
    anchored = {place: name for place, name in labels.items() if place in known}
    clicks = defaultdict(list)
    for place in labels.keys() - known:
        clicks[place[:3]].append(place)
    for key, places in clicks.items():
        workspace = find_label_lookup(records, caller, model_id, key[0]).workspace
        points = [Annotation(shapely.Point(place.x, place.y)) for place in places]
        found, _ = match_nuclei(workspace, key, points, np.arange(len(points)), known)
        if astray := set(range(len(places))) - set(found.values()):
            x, y = places[min(astray)][3:]
            raise InputRejected(f"No nucleus of its own was found at ({x:g}, {y:g}).")
        anchored |= {place: labels[places[number]] for place, number in found.items()}
    return add_labels(records, caller, model_id, source, anchored)


def find_scene(workspace: Workspace, key: SceneKey) -> SceneSurvey:
    _, slide, scene = key
    if slide < len(workspace.analysis.slides) and scene < len(workspace.survey(slide).scenes):
        return workspace.survey(slide).scenes[scene]
    raise NotFound("The biopsy has no such slide or scene.")


def match_nuclei(
    workspace: Workspace,
    key: SceneKey,
    shapes: Sequence[Annotation],
    numbers: Ints,
    known: Collection[Place],
) -> tuple[dict[Place, int], MarkedNuclei]:
    """Return the number that the shapes give to each nucleus, and how well they matched.

    A nucleus that has a `known` place keeps it, though another nucleus model found that one.
    """
    scene, slide = find_scene(workspace, key), key[1]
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
    return found, matching
