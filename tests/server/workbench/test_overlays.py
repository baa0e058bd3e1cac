import io
import json

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.stats import entropy

from pathotyper.analysis import stored_outlines
from pathotyper.core.store import FolderStore
from pathotyper.geometry import Extent, PixelSize
from pathotyper.server.labelling.heat import HeatGrid
from tests.support.calls import problem


@pytest.fixture(scope="module")
def served(analysed):
    """The bytes of a route of the scene, and the table of cells that it should agree with."""
    user, biopsy = analysed
    path = f"/v1/biopsies/{biopsy}"
    table = pd.read_parquet(io.BytesIO(user.call("GET", f"{path}/cells.parquet").data))
    return lambda route: user.call("GET", f"{path}/versions/1/slides/0/scenes/0{route}"), table


def test_dots_are_the_cells_of_the_report(served):
    get, table = served
    names = [kind["name"] for kind in get("").json()["cell_types"]]
    packed, count = get("/dots").data, len(table)
    xy = np.frombuffer(packed, "<u2", 2 * count).reshape(2, count).T / 65535 * 640
    distances, rows = KDTree(table[["x", "y"]]).query(xy)
    assert distances.max() < 0.01
    assert sorted(rows) == list(range(count))
    assert [names[index] for index in packed[4 * count :]] == list(table.cell_type[rows])


@pytest.mark.parametrize(("axis", "sides"), [("x", ("right", "left")), ("y", ("bottom", "top"))])
def test_boxes_that_meet_at_a_cell_give_it_once(served, axis, sides):
    get, table = served
    edge, ids = table[axis][5], []
    for side in sides:
        packed = get(f"/outlines?{side}={edge}").data
        ids += np.frombuffer(packed, "<u4", int.from_bytes(packed[:4], "little"), 4).tolist()
    assert sorted(ids) == list(table.cell_id)


def test_outlines_are_those_of_the_report_to_a_tenth_of_a_pixel(served):
    get, table = served
    packed = get("/outlines?left=100&top=200").data
    count = int.from_bytes(packed[:4], "little")
    ids, corners = (np.frombuffer(packed, "<u4", count, 4 + at * count) for at in (0, 12))
    centres = np.frombuffer(packed, "<f4", 2 * count, 4 + 4 * count).reshape(-1, 2)
    steps = np.frombuffer(packed[4 + 16 * count : -count], "<i2").reshape(-1, 2)
    expected = shapely.get_coordinates(shapely.from_wkb(table.set_index("cell_id").outline[ids]))
    assert 0 < count < len(table)
    assert abs(centres.repeat(corners, axis=0) + steps / 10 - expected).max() < 0.051


def test_cell_has_its_own_probabilities(served):
    get, table = served
    row, cell = table.iloc[-1], get(f"/cells/{table.cell_id.iloc[-1]}").json()
    assert cell["probabilities"]["plasma"] == row.probability_plasma
    assert (cell["x"], cell["cell_type"]) == (row.x, row.cell_type)
    problem(get(f"/cells/{len(table)}"), 404)


def test_density_of_a_type_adds_up_to_its_cells(served):
    get, table = served
    name, count = next(iter(table.cell_type.value_counts().items()))
    assert np.mean(get(f"/density?type={name}").json()["values"]) * 0.32**2 == pytest.approx(
        count, abs=0.1
    )
    problem(get("/density?type=unicorn"), 404)


@given(st.integers(16, 90_000), st.integers(16, 90_000), st.floats(0, 1), st.floats(0, 1))
def test_heat_peaks_where_the_cells_are(width, height, across, down):
    x, y = np.full(5000, across * width), np.full(5000, down * height)
    heat = HeatGrid(Extent(width, height, PixelSize(0.25, 0.4)), x, y).density()
    assert np.multiply(heat.bin_px, (heat.columns, heat.rows)) == pytest.approx((width, height))
    row, column = divmod(int(np.argmax(heat.values)), heat.columns)
    away_um = abs(np.multiply(heat.bin_px, (column + 0.5, row + 0.5)) - (x[0], y[0])) * (0.25, 0.4)
    # The edge of a scene mirrors the smoothing, and so draws a peak towards itself.
    assert (away_um <= np.multiply(heat.bin_px, (0.25, 0.4)) + 60).all()


def test_uncertainty_is_the_entropy_of_the_cells_nearby_and_nothing_elsewhere():
    probabilities = np.array([[0.7, 0.2, 0.1], [1 / 3, 1 / 3, 1 / 3]])
    grid = HeatGrid(Extent(2000, 10, PixelSize(1, 1)), np.array([105.0, 1905.0]), np.full(2, 5.0))
    values = grid.uncertainty(probabilities.T).values
    assert [values[10], values[190]] == list(np.rint(100 * entropy(probabilities, base=3, axis=1)))
    assert not any(values[13:188])


@pytest.mark.parametrize("first_read_bytes", [3, 1000, 2**30])
def test_annotations_from_the_tail_are_those_of_the_whole_file(
    analysed, tmp_path, monkeypatch, first_read_bytes
):
    user, biopsy = analysed
    text = user.call("GET", f"/v1/biopsies/{biopsy}/cells.geojson").data
    (tmp_path / "cells").write_bytes(text)
    features = json.loads(text)["features"]
    expected = [each for each in features if each["properties"]["objectType"] == "annotation"]
    monkeypatch.setattr(stored_outlines, "_FIRST_READ_BYTES", first_read_bytes)
    assert stored_outlines.read_annotations(FolderStore(tmp_path), "cells") == expected != []
