import gzip
import json
import unicodedata
import zipfile

import numpy as np
import pytest
import shapely
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from roifile import ROI_TYPE, ImagejRoi, roiwrite
from shapely.geometry import shape

from pathotyper.annotations import Annotation, read_annotations
from pathotyper.annotations.writing import collection_text
from pathotyper.cli import main


@pytest.fixture
def convert(tmp_path):
    """The features written for a file or (name, text), or else the error."""

    def run(source, *options):
        if isinstance(source, tuple):
            (tmp_path / source[0]).write_text(source[1], encoding="utf-8")
            source = tmp_path / source[0]
        out = tmp_path / f"{source.name}.out.geojson"
        done = CliRunner().invoke(main, ["annotations", "convert", str(source), str(out), *options])
        return done.stderr if done.exit_code else json.loads(out.read_bytes())["features"]

    return run


def classes(features):
    return [each["properties"].get("classification", {}).get("name") for each in features]


# Features, kind, parts, holes and classes, as the data's own notes give them.
REAL_FILES = {
    "qupath/histoqc_example.json": (2, "Polygon", 8, 1, {"Tumor", "Invborder"}),
    "qupath/test_object_classification.geojson": (1, "Polygon", 1, 0, {"Other"}),
    "qupath/qupath05.geojson": (3, "Polygon", 3, 0, {None}),
    "qupath/geojson_example.geojson": (2, "Polygon", 2, 0, {"artifact", "unsure"}),
    "qupath/synovial-vessels/HE_group4_043_26.json": (5, "Polygon", 6, 0, {"Region*"}),
    "qupath/synovial-vessels/HE_group5_090a_8.json": (34, "Polygon", 35, 5, {None}),
    "qupath/synovial-vessels/HE_group6_078_8.json": (1, "Polygon", 1, 0, {None}),
    "qupath/synovial-vessels/HE_group7_018_1.json": (0, "Polygon", 0, 0, set()),
    "qupath/synovial-vessels/HE_group7_018_2.json": (12, "Polygon", 12, 1, {"Region*"}),
    "aperio/TCGA-EJ-5518-01Z-00-DX1.xml": (4, "Polygon", 4, 0, {"CaP", None}),
    "asap/xml_example.xml": (2, "Polygon", 2, 0, {"aberrant_positive_columnar", "unsure"}),
    "asap/asap-dot.xml": (1, "Point", 1, 0, {None}),
    "asap/asap-pointset.xml": (1, "Point", 5, 0, {None}),
    "asap/asap-polygon.xml": (1, "Polygon", 1, 0, {None}),
    "imagej/composite-rect-in-rect.roi": (1, "Polygon", 1, 1, {None}),
    "imagej/composite-two-ovals.roi": (1, "Polygon", 2, 0, {None}),
    "imagej/two_rois.zip": (2, "Polygon", 2, 0, {"roi_1", "roi_2"}),
}


@pytest.mark.parametrize("name", REAL_FILES)
def test_real_files_keep_their_shapes_holes_and_classes(data, convert, name):
    count, kind, part_count, holes, names = REAL_FILES[name]
    features = convert(data / "annotations" / name)
    parts = shapely.get_parts([shape(each["geometry"]) for each in features])
    assert (len(features), set(classes(features))) == (count, names)
    assert [part.geom_type for part in parts] == [kind] * part_count
    assert shapely.get_num_interior_rings(parts).sum() == holes


@pytest.mark.parametrize(
    ("pattern", "points_lines_areas"), [("qupath/shapes/*", [2, 2, 5]), ("imagej/*.roi", [2, 2, 8])]
)
def test_each_drawing_tool_gives_one_shape(data, convert, pattern, points_lines_areas):
    shapes = [shape(f["geometry"]) for p in data.glob(f"annotations/{pattern}") for f in convert(p)]
    assert np.bincount(shapely.get_dimensions(shapes)).tolist() == points_lines_areas


def test_an_old_qupath_cell_keeps_all_it_had_in_the_current_form(data, convert):
    path = data / "annotations/qupath/test_object_classification.geojson"
    (old,), (new,) = json.loads(path.read_bytes()), convert(path)
    assert shape(new["nucleusGeometry"]).equals(shape(old["nucleusGeometry"]))
    assert new["properties"] == {
        "objectType": "cell",
        "classification": {"name": "Other", "color": [0, 128, 128]},
        "measurements": {m["name"]: m["value"] for m in old["properties"]["measurements"]},
    }


def test_names_are_not_classes(data, convert):
    features = convert(data / "annotations/qupath/qupath05.geojson")
    assert [each["properties"]["name"] for each in features] == ["UT", "I", "I"]


@given(st.text(min_size=1) | st.sampled_from(["<script>", "=1+1", "Tumor: Positive", '"}']))
def test_any_class_name_survives_writing_and_reading(tmp_path_factory, name):
    name = " ".join(unicodedata.normalize("NFC", f"{name}.").split())
    path = tmp_path_factory.getbasetemp() / "named.geojson"
    written = Annotation(shapely.Point(1.5, 2), name, colour=(1, 2, 3), plane={"z": 2})
    path.write_text(collection_text([written]))
    assert read_annotations(path) == [written]


def test_what_qupath_cannot_import_is_never_written(convert):
    """It fails on a class without a colour or with a line break, and on a collection."""
    point, line = shapely.Point(1, 2), shapely.LineString([(0, 0), (3, 4)])
    given = {
        "type": "Feature",
        "geometry": shapely.GeometryCollection([point, line]).__geo_interface__,
        "properties": {
            "classification": " growth\nplate",
            "metadata": {"a": float("nan"), "b": []},
        },
    }
    features = convert(("a.json", json.dumps(given)))
    assert [shape(each["geometry"]) for each in features] == [point, line]
    assert classes(features) == ["growth plate"] * 2
    assert len(features[0]["properties"]["classification"]["color"]) == 3
    assert features[0]["properties"]["metadata"] == {"a": "nan"}


def test_a_slide_that_the_table_lacks_is_refused(convert):
    assert "names this slide" in convert(("a.csv", "slide,x,y\na,1,2\n"), "--slide", "b")


def test_two_series_of_one_slide_are_not_mixed(convert):
    table = "Image,x,y\na.czi - Scene #1,1,2\na.czi - Scene #2,1,2\n"
    assert "more than one scene" in convert(("a.csv", table), "--slide", "a.czi")


def test_compressed_geojson_is_read(tmp_path, convert):
    text = collection_text([Annotation(shapely.Point(1, 2), "fat")])
    (tmp_path / "a.geojson.gz").write_bytes(gzip.compress(text.encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.geojson", text)
    for name in ("a.geojson.gz", "a.zip"):
        assert classes(convert(tmp_path / name)) == ["fat"]


@pytest.mark.parametrize("wrap", [lambda nuclei: {"mag": 40, "nuc": nuclei}, lambda nuclei: nuclei])
def test_hovernet_nuclei_can_be_named_and_scaled(convert, wrap):
    nuclei = {
        "1": {"centroid": [3, 1], "contour": [[0, 0], [8, 0], [0, 4]], "type": 2},
        "7": {"centroid": [20, 10], "contour": [[20, 10]], "type": None},
    }
    options = ("--rename", "2", "lymphocyte", "--scale", "0.5")
    features = convert(("a.json", json.dumps(wrap(nuclei))), *options)
    assert classes(features) == ["lymphocyte", None]
    assert [shape(f["geometry"]).bounds for f in features] == [(0, 0, 4, 2), (10, 5, 10, 5)]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x,y,class\n10.5,20,=1+1\n", ()),
        ("My counts\n\nCell type;Y (px);X (px)\n'=1+1;20;10,5\n;;\n", ()),
        ("Class\tCentroid X µm\tCentroid Y µm\n=1+1\t5.25\t10\n", ("--mpp", "0.5")),
        ("image,x,y,label\na.svs,1,1,fat\nB,10.5,20,=1+1\n", ("--slide", "b.svs")),
        ("Image,x,y,Classification\nb.vsi - 20x_01,10.5,20,=1+1\n", ("--slide", "b.vsi")),
    ],
)
def test_tables_of_points_as_people_save_them(convert, text, options):
    features = convert(("a.csv", text), *options)
    assert (classes(features), features[0]["geometry"]["coordinates"]) == (["=1+1"], [10.5, 20])


def test_imagej_counters_and_numbered_names_give_classes(tmp_path, convert):
    names = ("0010-0020", "plasma-1", "counted")
    rois = [ImagejRoi.frompoints([[1, 1], [5, 1], [5, 5]], name=name) for name in names]
    rois[2].roitype, rois[2].version = ROI_TYPE.POINT, 228
    rois[2].counters = np.array([0, 1, 1], np.uint8)
    rois[2].counter_positions = np.zeros(3, np.uint32)
    roiwrite(tmp_path / "a.zip", rois)
    assert classes(convert(tmp_path / "a.zip")) == [None, "plasma", "counter 0", "counter 1"]


HALO = (
    '<Annotation><Regions><Region Type="Polygon"><V X="1" Y="1"/></Region></Regions></Annotation>'
)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", "{}", "not a valid"),
        ("a.json", '{"images": [], "annotations": []}', "not a valid"),
        ("a.json", '[{"points": [[1, 2]]}]', "not a valid"),
        ("a.xml", f"<Annotations>{HALO}</Annotations>", "not from ASAP"),
        ("a.xml", "<Annotations><Shape/></Annotations>", "not from ASAP"),
        ("a.zip", "PK\5\6" + "\0" * 18, "neither"),
        ("a.csv", "subject,age\n1,50\n", "no column named x"),
        ("a.csv", "x,y\n1,2\n3,\n", "Line 3 gives no y"),
        ("a.csv", "X (µm),Y (µm)\n1,2\n", "--mpp"),
        ("a.csv", "x [mm],y [mm]\n1,2\n", "neither pixels"),
        ("a.csv", "slide,x,y\na,1,2\nb,1,2\n", "several slides"),
        ("a.svg", "<annotations/>", "must end in"),
    ],
)
def test_an_unknown_or_unclear_file_is_refused_and_nothing_is_written(
    tmp_path, convert, name, text, cause
):
    assert cause in convert((name, text))
    assert not list(tmp_path.glob("*.geojson"))


def test_an_existing_file_is_never_replaced(tmp_path, convert):
    (tmp_path / "a.csv.out.geojson").write_text("mine")
    assert "File exists" in convert(("a.csv", "x,y\n1,2\n"))
    assert (tmp_path / "a.csv.out.geojson").read_text() == "mine"
