import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from tests.support.calls import problem
from tests.support.classroom import ODD_TYPES, Model, places, row_at


def test_click_beside_the_centre_labels_that_nucleus_once(study, model):
    cell = study.cells.iloc[[40]]
    model.label(cell.assign(x=cell.x + 2.5), "small")
    model.label(cell.assign(y=cell.y - 2.5), "LARGE")
    (label,) = model.labels()
    assert row_at(study.cells, label).name == 40
    assert [given["type"] for given in label["history"]] == ["small", "large"]


def test_one_bad_label_refuses_the_whole_request(study, model):
    good = {"biopsy": study.biopsies[0], "x": study.cells.x[0], "y": study.cells.y[0]}
    for bad, status, words in [
        ({"x": 5000, "y": 5000}, 422, "No nucleus"),
        ({"x": study.cells.x[1], "y": study.cells.y[1], "type": "huge"}, 422, "no type 'huge'"),
        ({"x": study.cells.x[1], "y": study.cells.y[1], "type": 2}, 422, "no type 2"),
        ({"slide": 3}, 404, "no such slide"),
        ({}, 422, "twice"),
    ]:
        labels = [good | {"type": "small"}, good | {"type": "small"} | bad]
        assert words in problem(model.call("POST", "/labels", json={"labels": labels}), status)
    assert model.labels() == []


def test_disagreement_shows_until_a_review_and_undo_takes_back_only_ones_own(study, model):
    theirs = model.seen_by(study.admin.colleague("reviewer", user="Reviewer B"))
    cell = study.cells.iloc[[0]]

    def standing():
        return [(label["type"], label["disputed"]) for label in model.labels()]

    first = model.label(cell, "small")
    theirs.label(cell, "large")
    assert standing() == [("large", True)]
    assert model.get()["disputed"] == len(model.labels("only=disputed")) == 1
    model.label(cell, None, "review")
    assert standing() == [(None, False)]
    problem(theirs.call("POST", "/undo", json={"act": first["id"]}), 409)
    model.post("/undo")
    assert standing() == [("large", True)]
    model.post("/undo")
    assert standing() == [("large", False)]
    problem(model.call("POST", "/undo"), 409)
    theirs.post("/undo")
    assert standing() == []


def test_people_who_label_at_once_get_different_cells_and_lose_none(study, seeded):
    people = [seeded.seen_by(study.admin.colleague("reviewer")) for _ in range(4)]

    def work(own):
        batch = own.post("/batches")["cells"]
        own.label(batch, "small", "uncertain")
        return places(batch)

    seeded.finished()
    with ThreadPoolExecutor(4) as pool:
        given = set().union(*pool.map(work, people))
    assert len(given) == 64
    assert given <= places(seeded.labels("type=small"))
    assert seeded.finished()["revision"] == seeded.get()["revision"] == 5


def test_labels_follow_a_renamed_type_and_keep_theirs_from_going(study, model):
    model.label(study.cells.iloc[[0]], "large")
    change = {"rename_types": {"large": "big"}, "remove_types": ["small"], "add_types": ["tiny"]}
    types = model.call("PATCH", json=change).json()["types"]
    assert [(each["name"], each["labels"]) for each in types] == [("big", 1), ("tiny", 0)]
    assert "Move them" in problem(model.call("PATCH", json={"remove_types": ["big"]}), 409)
    assert "same name" in problem(model.call("PATCH", json={"add_types": ["BIG"]}), 422)


@pytest.mark.parametrize("suffix", [".geojson", ".csv"])
def test_exported_labels_import_as_they_were_and_odd_names_stay_text(study, suffix):
    types = [*ODD_TYPES, "CD68*", "None", "Region", "a: b", "ignore"]
    first, second = (Model.new(study.admin, own) for own in (types, ["a", "b"]))
    scene = f"biopsy={study.biopsies[0]}"
    given = iter([None, *types] * 2)
    first.label(study.cells.iloc[:16], lambda cell: next(given))
    exported = first.call("GET", f"/labels{suffix}" + f"?{scene}" * (suffix != ".csv")).data
    imported = second.call("POST", f"/imports?{scene}&suffix={suffix}", body=exported).json()
    assert (imported["cells"], imported["missed"], imported["added_types"]) == (16, 0, types)
    before, after = ({(c["x"], c["y"]): c["type"] for c in m.labels()} for m in (first, second))
    assert before == after
    elsewhere = f"/imports?biopsy={study.biopsies[1]}&suffix={suffix}"
    assert "another slide" in problem(second.call("POST", elsewhere, body=exported), 422)

    table = csv.DictReader(io.StringIO(first.call("GET", "/labels.csv").data.decode("utf-8-sig")))
    assert {row["type"] for row in table} > {ODD_TYPES[0], "'=1+1"}
    assert second.post("/undo")["cells"] == 16
    assert "another name" in problem(first.call("PATCH", json={"add_types": ["Ignore*"]}), 422)


def test_cell_that_a_file_relabels_is_random_no_more_and_is_drawn_again(study, model):
    batch = model.batch("random", 30)
    model.label(batch, "small", "random")
    own = [cell for cell in batch if cell["biopsy"] == study.biopsies[0]]
    table = pd.DataFrame(own).assign(type=["large", *["small"] * (len(own) - 1)])
    route = f"/imports?biopsy={study.biopsies[0]}&suffix=.csv"

    def send(query=""):
        return model.call("POST", route + query, body=table[["x", "y", "type"]].to_csv())

    assert "would change the label of 1." in problem(send(), 409)
    assert "Nothing was imported" in problem(send("&random_labels=keep"), 422)
    assert send("&random_labels=replace").json()["cells"] == len(own)
    model.label(own[:1], "small", "review")
    assert places(model.labels("only=drawn")) == places(batch) - places(own)
    # This key still holds them, so they come after the cells that nobody holds.
    assert places(cell for _ in range(3) for cell in model.batch("random", 96)) >= places(own)
    model.post("/undo")
    model.post("/undo")
    assert places(model.labels("only=drawn")) == places(batch)


def test_table_of_points_imports_and_one_for_another_slide_is_refused(study, model):
    own = study.cells[study.cells.biopsy == study.biopsies[0]].iloc[:20]
    route = f"/imports?biopsy={study.biopsies[0]}&suffix=.csv"

    def send(table):
        return model.call("POST", route, body=table[["x", "y"]].assign(type="Small").to_csv())

    assert "this slide" in problem(send(own.assign(x=own.x + 4000)), 422)
    assert "this slide" in problem(send(study.cells[study.cells.biopsy == study.biopsies[1]]), 422)
    problem(model.call("POST", route.replace("csv", "json"), body=json.dumps({"a": 1})), 422)
    assert send(own).json()["cells"] == len(model.labels("type=small")) == 20


def test_exported_table_of_several_biopsies_labels_no_slide_with_anothers_points(study, seeded):
    table = seeded.call("GET", "/labels.csv").data
    route = f"/imports?biopsy={study.biopsies[0]}&suffix=.csv"
    assert "more than one biopsy" in problem(seeded.call("POST", route, body=table), 422)


def test_types_of_the_pathotype_are_known_by_their_everyday_names(study):
    model = Model.new(study.admin, ["Lymphocytes", "Plasma cell", "Lining cells"])
    model.label(study.cells.iloc[[0]], "Plasma cell")
    state = model.get()
    assert [each["name"] for each in state["types"]] == ["lymphocyte", "plasma", "Lining cells"]
    assert state["needs_for_pathotype"] == ["lymphocyte"]
    assert state["needs"]["random_cells"] == 200


def test_undo_brings_back_no_removed_type(study, model):
    for name in ("small", "large"):
        model.label(study.cells.iloc[[0]], name)
    assert model.call("PATCH", json={"remove_types": ["small"], "add_types": ["a"]}).status == 200
    assert "removed" in problem(model.call("POST", "/undo", json={}), 409)
    assert [label["type"] for label in model.labels()] == ["large"]
