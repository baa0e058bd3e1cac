"""Viewers that count from somewhere other than the scan's corner, or name classes otherwise."""

import json
import shutil

import pytest
import tifffile

from pathotyper.annotations import read_annotations, read_region
from pathotyper.errors import InputRejected
from pathotyper.slides import slide_placement
from tests.support.slide_files import PINK, flat, write_mrxs


def write_asap(path, boxes, parents=()):
    shapes = ""
    for group, (left, top, right, bottom) in boxes.items():
        corners = enumerate([(left, top), (right, top), (right, bottom), (left, bottom)])
        vertices = "".join(f'<Coordinate Order="{n}" X="{x}" Y="{y}"/>' for n, (x, y) in corners)
        shapes += f'<Annotation Type="Polygon" PartOfGroup="{group}">'
        shapes += f"<Coordinates>{vertices}</Coordinates></Annotation>"
    groups = "".join(f'<Group Name="{name}" PartOfGroup="{parent}"/>' for name, parent in parents)
    body = f"<Annotations>{shapes}</Annotations><AnnotationGroups>{groups}</AnnotationGroups>"
    path.write_text(f"<ASAP_Annotations>{body}</ASAP_Annotations>")
    return path


@pytest.mark.parametrize("zipped", [False, True])
def test_asap_region_on_mrxs_counts_from_the_glass_and_loses_its_exclusion(tmp_path, zipped):
    (folder := tmp_path / "slide").mkdir()
    slide = write_mrxs(folder / "a.mrxs", {(1, 2): flat(PINK, 64, 64)})
    slide = shutil.make_archive(folder, "zip", folder) if zipped else slide
    boxes = {"Tissue": (74, 138, 114, 158), "Exclusion": (104, 0, 200, 200)}
    region = read_region(write_asap(tmp_path / "a.xml", boxes), lambda: slide_placement(slide))
    assert region.bounds == (10, 10, 40, 30)


def test_asap_region_on_a_versa_scan_counts_from_the_glass(data, tmp_path):
    path = write_asap(tmp_path / "a.xml", {"Tissue": (2010, 3020, 2100, 3200)})
    # Its header puts the scan 1 mm across and 1.5 mm down, in pixels of 0.5 µm.
    region = read_region(path, lambda: slide_placement(data / "awkward/versa.scn"))
    assert region.bounds == (10, 20, 100, 200)


def test_asap_groups_within_exclusion_are_left_out_too(tmp_path):
    boxes = {"Lining": (0, 0, 90, 10), "Folds": (0, 0, 20, 10), "Torn": (70, 0, 200, 10)}
    parents = {"Torn": "Folds", "Folds": "Exclusion", "Exclusion": "Torn", "Lining": "Tissue"}
    path = write_asap(tmp_path / "a.xml", boxes, parents.items())
    assert read_region(path).bounds == (20, 0, 70, 10)


def test_ndpa_is_placed_by_the_slides_own_offset(data, tmp_path):
    (slide,) = (data / "slides").rglob("*.ndpi")
    with tifffile.TiffFile(slide) as tiff:
        x, y = (tiff.pages.first.tags[code].value for code in (65422, 65423))
    corners = "".join(
        f"<point><x>{x + dx}</x><y>{y + dy}</y></point>"
        for dx, dy in [(0, 0), (22_820, 0), (22_820, 45_640)]
    )
    drawn = {
        "lining": f"<closed>1</closed><pointlist>{corners}</pointlist>",
        "vessel": f"<x>{x}</x><y>{y}</y><radius>2282</radius>",
        "": f"<x>{x}</x><y>{y}</y>",
    }
    states = "".join(
        f"<ndpviewstate><title>{title}</title><coordformat>nanometers</coordformat>"
        f'<x>1</x><y>2</y><annotation color="#ff0000">{shape}</annotation></ndpviewstate>'
        for title, shape in drawn.items()
    )
    (path := tmp_path / "a.ndpi.ndpa").write_text(f"<annotations>{states}</annotations>")
    shapes = read_annotations(path, placement=lambda: slide_placement(slide))
    # The scan is 3968 by 4864 pixels of 228.2 nm.
    assert {shape.class_name: shape.geometry.bounds for shape in shapes} == {
        "lining": pytest.approx((1984, 2432, 2084, 2632), abs=0.3),
        "vessel": pytest.approx((1974, 2422, 1994, 2442), abs=0.3),
        None: pytest.approx((1984, 2432, 1984, 2432), abs=0.3),
    }
    with pytest.raises(InputRejected, match="only on the NDPI slide"):
        read_annotations(path)


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ({"label": "plasma"}, "plasma"),
        ({"label": {"value": "plasma"}, "group": "default"}, "plasma"),
        ({"label": {"value": "cell 7"}, "group": "plasma"}, "plasma"),
        ({"label": 0}, "0"),
        ({"classification": {"name": "plasma"}, "group": "batch 2"}, "plasma"),
        ({"name": "cell 7", "label": ""}, None),
    ],
)
def test_geojson_of_other_programs_keeps_its_class(tmp_path, properties, expected):
    point = {"type": "Point", "coordinates": [1, 2, 0]}
    feature = {"type": "Feature", "geometry": point, "properties": properties}
    (tmp_path / "a.geojson").write_text(json.dumps(feature))
    assert read_annotations(tmp_path / "a.geojson")[0].class_name == expected
