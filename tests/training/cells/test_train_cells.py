"""`pathotyper train cells` on public fields, whose labels stand in for a site's."""

import csv
import json
import re

import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

from pathotyper.cli import main
from tests.support.analyses import read_result, run
from tests.support.knee import DISC_UM, draw_knee, write_knee_bundle

TYPES = {"lymphocyte": "Lymphocytes", "plasma_cell": "Plasma cell", "tumor": "<script>"}
FORMULA = "=1+1"


def invoke(*arguments):
    return CliRunner().invoke(main, ["train", "cells", *map(str, arguments)])


def feature(kind, coordinates, name):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": {"classification": name}}


def box(row, name):
    left, top, right, bottom = (float(row[side]) for side in ("left", "top", "right", "bottom"))
    ring = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]
    return feature("Polygon", [ring], name)


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    """The folder, the command's result and a field. Half the files hold boxes, and half points."""
    folder, nucls = tmp_path_factory.mktemp("site"), data / "nuclei/nucls"
    cells, fields = pd.read_csv(nucls / "cells.csv"), pd.read_csv(nucls / "fields.csv")
    counts = pd.crosstab(cells.image, cells.cell_type)
    mixed = counts[(counts[list(TYPES)] >= 3).all(axis=1) & (counts.sum(axis=1) >= 50)]
    chosen = fields[fields.image.isin(mixed.index)].drop_duplicates("patient").head(6)
    rows = []
    for number, (_, field) in enumerate(chosen.iterrows()):
        marks = [box(field, "Region*"), feature("Point", [-40, -50], "Plasma cell")]
        for _, cell in cells[cells.image == field.image].iterrows():
            name = TYPES.get(cell.cell_type, FORMULA)
            middle = [(cell.left + cell.right) / 2, (cell.top + cell.bottom) / 2]
            marks.append(box(cell, name) if number % 2 else feature("Point", middle, name))
        (folder / f"{number}.geojson").write_text(json.dumps(marks))
        slide = next((nucls / "images").glob(f"{field.image}.*"))
        rows.append((slide, f"{number}.geojson", f"S{number // 2}"))
    manifest = folder / "slides.csv"
    pd.DataFrame(rows, columns=["Slide", "Annotations", "Subject"]).to_csv(manifest, index=False)
    options = ("--mpp", 0.25, "--grid-points", 1, "--workers", 1, "--out", folder / "ours")
    done = invoke(manifest, *options)
    assert done.exit_code == 0, done.output
    return folder, done, slide


def test_the_model_learns_the_types_with_subjects_held_out(trained):
    assessment = json.loads((trained[0] / "ours/assessment.json").read_bytes())
    scores = {each["name"]: each for each in assessment["types"]}
    assert set(scores) == {"lymphocyte", "plasma", "<script>", FORMULA}
    assert assessment["subjects"] == assessment["folds"] == 3
    assert scores["lymphocyte"]["auroc"] > 0.7
    assert set(assessment["comparison"]["current_f1"]) == {"lymphocyte", "plasma"}


def test_an_annotation_that_misses_is_named(trained):
    assert trained[1].stderr.count("plasma at (-40, -50) has no nucleus") == 6


def test_hostile_type_names_stay_text_in_every_output(trained):
    folder, _, slide = trained
    out = folder / "out"
    options = ("--mpp", 0.25, "--min-cells", 1, "--workers", 1, "--model", folder / "ours")
    done = run("analyze", slide, "--out", out, *options)
    assert done.returncode == 0, done.stderr
    by_type = read_result(out / slide.stem).report["cells"]["by_type"]
    for page in (folder / "ours/assessment.html", out / slide.stem / "report.html"):
        assert "<script" not in page.read_text()
        assert "&lt;script&gt;" in page.read_text()
    assert "<script" not in (folder / "ours/README.md").read_text()
    with (out / "summary.csv").open(encoding="utf-8-sig") as stream:
        summary = [cell for row in csv.reader(stream) for cell in row]
    assert any(FORMULA in cell for cell in summary)
    assert not any(re.match(r"\s*[=+@]", cell) for cell in summary)
    features = json.loads((out / slide.stem / "cells.geojson").read_bytes())["features"]
    classes = [each["properties"]["classification"]["name"] for each in features]
    assert {name: classes.count(name) for name in by_type} == by_type


@pytest.fixture
def site(tmp_path):
    """Blank slides, for the faults that are found before any is analysed."""
    for name in "abc":
        Image.new("RGB", (64, 64), "white").save(tmp_path / f"{name}.png")
        (tmp_path / f"{name}.csv").write_text("x,y,class\n5,5,lining\n")
    return tmp_path


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("c.csv", "x,y,class\n", "3 subjects, and there are 2"),
        ("c.csv", "x,y\n1,oops\n", r"c\.csv: Line 2"),
        ("c.geojson", "[]", "Remove one"),
        ("ours/notes.txt", "", "not empty"),
    ],
)
def test_bad_input_is_refused_in_one_line(site, name, text, cause):
    (site / "ours").mkdir()
    (site / name).write_text(text)
    done = invoke(site, "--mpp", 0.5, "--out", site / "ours")
    assert done.exit_code == 1
    assert re.search(cause, done.stderr.splitlines()[-1])


def test_two_slides_of_one_subject_count_once(site):
    (site / "slides.csv").write_text("slide,subject\na.png,P1\nb.png,p1\nc.png,P2\n")
    done = invoke(site / "slides.csv", "--mpp", 0.5, "--out", site / "ours")
    assert "there are 2" in done.stderr


def test_one_table_teaches_an_untyped_assay_from_several_slides(tmp_path):
    (slides := tmp_path / "slides").mkdir()
    rows = []
    for name, scale in zip("abc", (0.6, 0.62, 0.64), strict=True):
        draw_knee(slides / f"{name}.png", 0.5, scale)
        rows += [
            (name.upper(), DISC_UM[0] + x, DISC_UM[1] + y, "left" if x < 0 else "right")
            for x in (-50, 50)
            for y in (-30, 0, 30)
        ]
    draw_knee(slides / "unlabelled.png", 0.5, 0.6)
    pd.DataFrame(rows, columns=["Image", "X µm", "Y µm", "Class"]).to_csv(
        table := tmp_path / "all.csv"
    )
    knee = write_knee_bundle(tmp_path / "knee")
    options = ("--assay", "mouse-knee", "--model", knee, "--mpp", 0.5, "--grid-points", 1)
    out = tmp_path / "ours"
    done = invoke(
        slides, "--annotations", table, "--random", "--workers", 1, "--out", out, *options
    )
    assert done.exit_code == 0, done.output
    assessment = json.loads((out / "assessment.json").read_bytes())
    counts = [(each["name"], each["labels"], each["random_labels"]) for each in assessment["types"]]
    assert (counts, assessment["subjects"]) == ([("left", 9, 9), ("right", 9, 9)], 3)
