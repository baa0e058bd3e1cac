import json
import math
import zipfile

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi, roiwrite

from pathotyper.annotations import read_annotations, read_region
from pathotyper.errors import InputRejected


def square(left, top, side):
    return [[left, top], [left + side, top], [left + side, top + side], [left, top + side]]


def polygon(*rings):
    return {"type": "Polygon", "coordinates": [[*ring, ring[0]] for ring in rings]}


def feature(geometry, **properties):
    return {"type": "Feature", "geometry": geometry, "properties": properties}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="a.geojson"):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, encoding="utf-8-sig")
        return tmp_path / name

    return save


HOLED = polygon(square(0, 0, 10), square(2, 2, 3))
POINT = {"type": "Point", "coordinates": [50, 50]}


@pytest.mark.parametrize(
    "content",
    [
        HOLED,
        feature(HOLED),
        [feature(HOLED), feature(POINT), feature(None)],
        {"type": "FeatureCollection", "features": [feature(HOLED), feature(HOLED)]},
        {"type": "MultiPolygon", "coordinates": [HOLED["coordinates"]]},
        {"type": "GeometryCollection", "geometries": [HOLED, POINT]},
        [feature(HOLED), feature(polygon(square(20, 20, 5)), objectType="cell")],
        feature(polygon(square(0, 0, 99)), objectType="root", childObjects=[feature(HOLED)]),
        {"root": feature({}, objectType="root", childObjects=[feature(HOLED), feature({})])},
        [feature(HOLED), feature(polygon(square(20, 20, 5)), type="detection")],
        [feature(HOLED), feature(polygon(square(20, 20, 5)), objectType="tmaCore", isMissing=True)],
        [
            feature(polygon(square(0, 0, 10))),
            feature(polygon(square(2, 2, 3)), classification="Ignore*"),
        ],
    ],
)
def test_every_qupath_layout_gives_the_drawn_area(saved, content):
    region = read_region(saved(content))
    assert (region.area, region.bounds) == (91, (0, 0, 10, 10))


def test_class_names_are_kept(saved):
    classes = [{"name": "Lining"}, {"names": ["Plasma", "Sure"]}, "Fat", None]
    shapes = read_annotations(saved([feature(POINT, classification=c) for c in classes]))
    assert [shape.class_name for shape in shapes] == ["Lining", "Plasma: Sure", "Fat", None]


def test_derived_class_of_qupath_0_3_keeps_its_parent(saved):
    positive = {
        "parentClass": {"name": "Tumor", "colorRGB": -1},
        "name": "Positive",
        "colorRGB": -65536,
    }
    (shape,) = read_annotations(saved(feature(POINT, classification=positive)))
    assert (shape.class_name, shape.colour) == ("Tumor: Positive", (255, 0, 0))


def test_figure_of_eight_keeps_both_loops(saved):
    assert read_region(saved(polygon([[0, 0], [10, 10], [10, 0], [0, 10]]))).area == 50


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=12))
def test_any_scribble_gives_a_valid_region_within_its_hull(tmp_path_factory, scribble):
    ring = [(0, 0), (1, 0), (1, 1), *scribble]
    path = tmp_path_factory.getbasetemp() / "scribble.json"
    path.write_text(json.dumps([polygon(ring), polygon(square(0, 0, 1))]))
    region = read_region(path)
    assert region.is_valid
    assert region.geom_type in ("Polygon", "MultiPolygon")
    assert shapely.MultiPoint([*ring, (0, 1)]).convex_hull.buffer(1e-9).covers(region)


def test_asap_follows_the_order_given_and_reads_decimal_commas(saved):
    corners = [(0, "0", "0"), (2, "2,5", "4"), (1, "2,5", "0"), (3, "0", "4")]
    vertices = "".join(f'<Coordinate Order="{i}" X="{x}" Y="{y}"/>' for i, x, y in corners)
    shapes = "".join(
        f'<Annotation Type="{kind}" PartOfGroup="{group}"><Coordinates>{vertices}</Coordinates>'
        "</Annotation>"
        for kind, group in [("Polygon", "lining"), ("PointSet", "None")]
    )
    xml = f"<ASAP_Annotations><Annotations>{shapes}</Annotations></ASAP_Annotations>"
    found = read_annotations(saved(xml, "a.XML"))
    assert [(s.class_name, s.geometry.area) for s in found] == [("lining", 10), (None, 0)]


def aperio(*layers):
    def region(vertices, kind=0, negative=0):
        listed = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in vertices)
        return (
            f'<Region Type="{kind}" NegativeROA="{negative}"><Vertices>{listed}</Vertices></Region>'
        )

    bodies = ("".join(region(*shape) for shape in layer) for layer in layers)
    joined = "".join(f"<Annotation><Regions>{body}</Regions></Annotation>" for body in bodies)
    return f"<Annotations>{joined}</Annotations>"


def test_aperio_negative_region_cuts_its_own_layer_but_not_an_island(saved):
    first = [(square(10, 10, 20), 0, 1), (square(0, 0, 50),), (square(12, 12, 3),)]
    second = [(square(20, 20, 5),)]
    assert read_region(saved(aperio(first, second), "a.xml")).area == 2500 - 400 + 9 + 25


def test_aperio_ellipse_is_given_by_two_corners(saved):
    xml = aperio([([(0, 0), (40, 20)], 2), ([(0, 0), (90, 90)], 4)])
    assert read_region(saved(xml, "a.xml")).area == pytest.approx(math.pi * 20 * 10, rel=1e-3)


def test_imagej_set_unites_its_areas(tmp_path):
    path = [0, 0, 0, 1, 9, 0, 1, 9, 9, 1, 0, 9, 4, 0, 1, 1, 1, 3, 1, 1, 3, 3, 1, 1, 3, 4]
    ring = ImagejRoi(roitype=ROI_TYPE.RECT, name="ring", shape_roi_size=len(path))
    ring.multi_coordinates = np.array(path, np.float32)
    oval = ImagejRoi(roitype=ROI_TYPE.OVAL, name="oval", left=20, top=0, right=40, bottom=10)
    stroke = ImagejRoi.frompoints(square(50, 50, 9), name="stroke")
    stroke.roitype = ROI_TYPE.POLYLINE
    roiwrite(tmp_path / "a.zip", [ring, oval, stroke])
    assert read_region(tmp_path / "a.zip").area == pytest.approx(81 - 4 + math.pi * 50, rel=1e-3)


@pytest.mark.parametrize(
    ("kind", "arc", "area"),
    [
        (ROI_TYPE.RECT, 0, 4000),
        (ROI_TYPE.OVAL, 0, 1000 * math.pi),
        (ROI_TYPE.RECT, 20, 3600 + 100 * math.pi),
    ],
)
def test_imagej_box_keeps_its_place_beyond_16_bits(tmp_path, kind, arc, area):
    roi = ImagejRoi(roitype=kind, left=70_000 - 2**16, top=10, right=70_100 - 2**16, bottom=50)
    roi.version, roi.options = 228, ROI_OPTIONS.SUB_PIXEL_RESOLUTION
    roi.xd, roi.yd, roi.widthd, roi.heightd, roi.rounded_rect_arc_size = 70_000, 10, 100, 40, arc
    roi.tofile(tmp_path / "a.roi")
    region = read_region(tmp_path / "a.roi")
    assert (*region.bounds, region.area) == pytest.approx((70_000, 10, 70_100, 50, area), rel=1e-3)


def test_imagej_composite_alternates_between_holes_and_islands(tmp_path):
    rings = [[(1, x, y) for x, y in square(i, i, 10 - 2 * i)] for i in (3, 0, 4, 1, 2)]
    path = np.concatenate([[0, *np.ravel(ring)[1:], 4] for ring in rings], dtype=np.float32)
    roi = ImagejRoi(roitype=ROI_TYPE.RECT, shape_roi_size=len(path), multi_coordinates=path)
    roi.tofile(tmp_path / "a.roi")
    assert read_region(tmp_path / "a.roi").area == 100 - 64 + 36 - 16 + 4


def test_many_or_long_outlines_are_not_taken_for_a_tangle(saved):
    tiles = [polygon(square(x, y, 1)) for x in range(60) for y in range(60)]
    disc = shapely.Point(-200, 0).buffer(100, quad_segs=30_000).__geo_interface__
    assert read_region(saved([*tiles, disc])).area == pytest.approx(3600 + math.pi * 100**2)


SCRIBBLE = polygon(np.random.default_rng(0).uniform(0, 1000, (3000, 2)).tolist())
LATTICE = [
    shapely.box(*b).__geo_interface__
    for i in range(400)
    for b in [(0, i, 400, i + 0.5), (i, 0, i + 0.5, 400)]
]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ([], "a.json", "no drawn area"),
        (feature(POINT), "a.json", "no drawn area"),
        (feature(HOLED, objectType="detection"), "a.json", "no drawn area"),
        ('{\n"type": surname', "a.json", "JSON at line 2"),
        ({"type": "surname"}, "a.json", "not a valid GeoJSON"),
        pytest.param("[" * 100_000, "a.json", "nested too deeply", id="nested"),
        pytest.param("[]" * 8_000_001, "a.json", "more than 8,000,000 lists", id="lists"),
        pytest.param("<" * 3_000_001, "a.xml", "more than 3,000,000 XML tags", id="tags"),
        (SCRIBBLE, "a.json", "cross too often"),
        (LATTICE, "a.json", "cross too often"),
        ([HOLED, HOLED, {"type": "Polygon"}], "a.json", "from shape 3 on"),
        (feature(HOLED, classification="Ignore*"), "a.json", "of the class Ignore"),
        (polygon([[0, 0], [math.nan, 1], [1, 1]]), "a.json", "lies on no slide"),
        (polygon(square(0, 0, 1e300)), "a.json", "lies on no slide"),
        ("<Annotations>\n<surname", "a.xml", "XML at line 2"),
        ("<surname/>", "a.xml", "not from ASAP"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><Annotations>&b;</Annotations>', "a.xml", "XML entities"),
        ("surname", "a.roi", "not a valid ImageJ"),
        ("surname", "a.zip", "not a valid ImageJ"),
        ("surname", "a.txt", "must end in"),
    ],
)
def test_unusable_file_is_refused_with_its_cause(saved, content, name, cause):
    with pytest.raises(InputRejected, match=cause) as refusal:
        read_region(saved(content, name))
    assert "surname" not in str(refusal.value)


def test_missing_or_oversize_file_is_refused(tmp_path):
    with pytest.raises(InputRejected, match="no such file"):
        read_region(tmp_path / "a.json")
    with (tmp_path / "a.json").open("wb") as file:
        file.truncate(101 * 2**20)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(tmp_path / "a.json", "a.roi")
    for name in ("a.json", "a.zip"):
        with pytest.raises(InputRejected, match="larger than 100 MiB"):
            read_region(tmp_path / name)


def test_areas_match_those_that_imagescope_measured(data):
    shapes = read_annotations(data / "annotations/aperio/TCGA-EJ-5518-01Z-00-DX1.xml")
    areas = [shape.geometry.area for shape in shapes[:2]]
    assert areas == pytest.approx([29046449.6, 641099844.1], rel=1e-3)


@pytest.mark.parametrize(
    ("name", "counters", "classes"),
    [
        ("plasma", [0, 1], ["counter 0", "counter 1"]),
        ("0012-0034", [1, 1], ["counter 1"]),
        ("plasma", [1, 1], ["plasma"]),
    ],
)
def test_imagej_counter_has_one_class_on_every_slide(tmp_path, name, counters, classes):
    roi = ImagejRoi.frompoints([[1, 2], [30, 40]], name=name)
    roi.roitype, roi.counters = ROI_TYPE.POINT, np.array(counters, np.uint8)
    roi.counter_positions = np.zeros(2, np.uint32)
    roi.tofile(tmp_path / "points.roi")
    assert [shape.class_name for shape in read_annotations(tmp_path / "points.roi")] == classes
