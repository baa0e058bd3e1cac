"""Damaged copies of good files end in a sound result, or in one line that says why not.

FUZZ_CASES sets how many copies each sample gets.
"""

import copy
import gzip
import io
import json
import math
import os
import random
import re
import shutil
import zipfile

import numpy as np
import pytest
import shapely
from roifile import ROI_TYPE, ImagejRoi

from pathotyper.analysis.inputs import collect_biopsies
from pathotyper.analysis.protocol import choose_protocol
from pathotyper.annotations import read_annotations, read_region
from pathotyper.annotations.writing import collection_text
from pathotyper.core.tables import write_xlsx
from pathotyper.errors import InputRejected
from pathotyper.models.assays import load_assay, load_panel, shipped_assays
from pathotyper.models.bundles import open_bundle
from pathotyper.models.bundles.description import describe
from pathotyper.models.bundles.selection import STARTERS
from pathotyper.training.importing.bundling import import_model
from pathotyper.training.importing.claims import Claims
from tests.support.foreign_models import colour_model, hovernet

CASES = int(os.environ.get("FUZZ_CASES", "40"))
ODD_VALUES = [None, True, 0, -1, 1.5, 1e-300, 1e300, 10**30, math.nan, math.inf, "", " ", "a\nb"]
ODD_VALUES += ["\ud800", "x" * 5000, [], [[]], [1], ["a", "a"], {}, {"a": {}}]
ODD_WORDS = [b"", b"nan", b"-inf", b"1e999", b"9" * 30, b"-1", b"0", b"true", b'"', b"[]", b"{}"]
ODD_WORDS += [b"\0", b"\n", b"\xe9", b"x" * 300, b"..", b"[" * 2000]


def with_other_bytes(data, rng):
    at, end = sorted(rng.randrange(len(data)) for _ in range(2))
    word = rng.choice(list(re.finditer(rb'[\w.]+|"\w*"', data)))
    return rng.choice(
        [
            data[:at],
            data[:at] + data[end:],
            data[:end] + data[at:],
            *(data[:at] + rng.randbytes(n) + data[at + n :] for n in (1, 1, 4)),
            *(data[: word.start()] + w + data[word.end() :] for w in rng.sample(ODD_WORDS, 4)),
        ]
    )


def with_another_value(node, rng):
    if not isinstance(node, dict | list) or not node or rng.random() < 0.1:
        return rng.choice([*ODD_VALUES, [node, node]])
    node = copy.copy(node)
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if rng.random() < 0.1:
        del node[key]
    else:
        node[key] = with_another_value(node[key], rng)
    return node


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def damaged(data, suffix, rng):
    if rng.random() < 0.6 and suffix == ".json":
        return json.dumps(with_another_value(json.loads(data), rng)).encode()
    if rng.random() < 0.6 and suffix in (".zip", ".xlsx"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        name = rng.choice(list(members))
        return zipped(members | {name: with_other_bytes(members[name], rng)})
    return with_other_bytes(data, rng)


def fuzz(path, check):
    check(path)
    data, rng, refusals = path.read_bytes(), random.Random(0), []
    for _ in range(CASES):
        path.write_bytes(damaged(data, path.suffix, rng))
        try:
            check(path)
        except InputRejected as error:
            refusals.append(str(error))
    assert refusals
    assert not [text for text in refusals if "\n" in text or len(text) > 800]


RING = [[0, 0], [90.5, 0], [90.5, 80], [0, 80], [0, 0]]
AREA = {
    "type": "Polygon",
    "coordinates": [RING, [[5, 5], [9, 5], [9, 9], [5, 5]]],
    "plane": {"z": 1},
}
PROPERTIES = {
    "objectType": "annotation",
    "name": "first",
    "classification": {"names": ["Tumor", "Positive"], "color": [1, 2, 3]},
    "measurements": [{"name": "area", "value": 1.5}],
    "metadata": {"by": "Reviewer A"},
    "childObjects": [{"type": "Feature", "geometry": AREA, "nucleusGeometry": AREA}],
}
GEOJSON = json.dumps([{"type": "Feature", "geometry": AREA, "properties": PROPERTIES}]).encode()
COORDINATES = "".join(f'<Coordinate Order="{i}" X="{x}" Y="{y}"/>' for i, (x, y) in enumerate(RING))
VERTICES = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in RING)
STEPS = np.float32([0, 0, 0, 1, 9, 0, 1, 9, 9, 4, 0, 5, 1, 1, 8, 1, 1, 8, 3, 4])
ROIS = {
    "polygon.roi": ImagejRoi.frompoints(RING, name="lining").tobytes(),
    "box.roi": ImagejRoi(
        roitype=ROI_TYPE.RECT, right=9, bottom=9, rounded_rect_arc_size=2
    ).tobytes(),
    "composite.roi": ImagejRoi(
        roitype=ROI_TYPE.RECT, shape_roi_size=len(STEPS), multi_coordinates=STEPS
    ).tobytes(),
}
ANNOTATIONS = ROIS | {
    "qupath.json": GEOJSON,
    "qupath.gz": gzip.compress(GEOJSON, mtime=0),
    "hovernet.json": json.dumps(
        {"nuc": {"1": {"contour": RING, "centroid": [1, 2], "type": 2}}}
    ).encode(),
    "asap.xml": (
        '<ASAP_Annotations><Annotations><Annotation Type="Polygon" PartOfGroup="a" Color="#F4FA58">'
        f"<Coordinates>{COORDINATES}</Coordinates></Annotation></Annotations></ASAP_Annotations>"
    ).encode(),
    "aperio.xml": (
        f'<Annotations><Annotation Name="a" LineColor="255"><Regions><Region Type="0">{VERTICES}'
        f'</Region><Region Type="2" NegativeROA="1">{VERTICES}</Region></Regions></Annotation>'
        "</Annotations>"
    ).encode(),
    "set.zip": zipped(ROIS),
    "points.csv": b"x,y,class\n1.5,2,plasma\n3,4,lining\n",
}


@pytest.mark.parametrize("name", ANNOTATIONS)
def test_annotations(tmp_path, name):
    def check(path):
        shapes = read_annotations(path)
        outlines = [shape.geometry for shape in shapes]
        assert all(each.is_valid and np.abs(each.bounds).max() < 1e8 for each in outlines)
        text = collection_text(shapes)
        json.loads(text, parse_constant=pytest.fail)
        (again := tmp_path / "again.geojson").write_text(text)
        assert [s.class_name for s in read_annotations(again)] == [s.class_name for s in shapes]
        if areas := [shape.geometry for shape in shapes if shape.is_drawn_area]:
            region = read_region(path)
            assert region.geom_type in ("Polygon", "MultiPolygon")
            assert shapely.area(areas).max() <= region.area * (1 + 1e-9)

    (tmp_path / name).write_bytes(ANNOTATIONS[name])
    fuzz(tmp_path / name, check)


@pytest.mark.parametrize("name", ["slides.csv", "slides.xlsx"])
def test_manifests(tmp_path, name):
    def check(path):
        biopsies = collect_biopsies([path], mpp=None, roi=None, exclude=None)
        assert len({biopsy.name for biopsy in biopsies}) == len(biopsies)
        assert all(0 < (slide.mpp or 1) < 100 for biopsy in biopsies for slide in biopsy.slides)

    (tmp_path / "slides.csv").write_text("slide,biopsy,mpp,roi\na.svs,1,0.25,a.xml\nb.svs,1,,\n")
    write_xlsx(tmp_path / "slides.xlsx", ["slide", "mpp"], [{"slide": "a.svs", "mpp": 0.25}])
    fuzz(tmp_path / name, check)


def test_recipes(tmp_path):
    def check(path):
        assert 0.1 <= load_assay(path).resolution.working_mpp <= 4
        choose_protocol(path)

    text = shipped_assays()["synovium"].read_text().replace('"synovium"', '"own"')
    (tmp_path / "own.toml").write_text(text)
    fuzz(tmp_path / "own.toml", check)


PANEL = """nuclear = "DAPI"
in_nucleus = ["CD3"]
[channels]
DAPI = 1
CD3 = "FITC"
[types]
T = "CD3+ DAPI-"
[gates]
CD3 = 1.5
[batches.first]
CD3 = 2
"""


def test_panels(tmp_path):
    def check(path):
        panel = load_panel(path)
        named = {marker for name in panel.types for marker in panel.rule(name)}
        assert named | set(panel.given_gates("first")) <= set(panel.markers)

    (tmp_path / "panel.toml").write_text(PANEL)
    fuzz(tmp_path / "panel.toml", check)


@pytest.mark.parametrize("kind", ["tissue", "nuclei", "cells"])
def test_bundle_manifests(tmp_path, kind):
    def check(path):
        assert describe(open_bundle(path.parent).manifest)
        assert choose_protocol(models=[path.parent]).settings.halo_px < 5000

    fuzz(shutil.copytree(STARTERS / kind, tmp_path / kind) / "manifest.json", check)


@pytest.mark.parametrize(
    ("make", "claims"),
    [(colour_model, Claims(1, ("glass", "muscle", "bone"))), (hovernet, Claims(0.25, ("a", "b")))],
)
def test_imported_models(tmp_path, make, claims):
    def check(path):
        import_model(path, None, claims, tmp_path / "own")
        assert open_bundle(tmp_path / "own").manifest.classes == claims.classes
        shutil.rmtree(tmp_path / "own")

    fuzz(make(tmp_path / "model.onnx"), check)
