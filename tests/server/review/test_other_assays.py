"""Signing and correcting under the assays that give no pathotype."""

from tests.support.calls import User
from tests.support.fluorescence import PANEL, draw_glowing
from tests.support.marrow import draw_array


def signed(user, path):
    assert user.call("POST", f"{path}/versions/1/sign").status == 202
    assert user.ended(path)["signed"]
    return user.get(f"{path}/report")


def test_signed_array_keeps_its_numbers_and_the_names_on_its_map(embedded, tmp_path):
    user = User(embedded, user="Reviewer A")
    scan = draw_array(tmp_path / "a.png", {(0, 0): 176, (0, 1): 0})
    path = user.reported(scan.read_bytes(), assay="marrow")
    first = user.get(f"{path}/report")
    assert signed(user, path)["marrow"] == first["marrow"]
    assert b">A2</b>" in user.call("GET", f"{path}/report.html").data


def test_batch_with_its_own_gates_gives_new_numbers_that_nobody_has_signed(embedded, tmp_path):
    user, panel = User(embedded, user="Reviewer A"), PANEL + "[batches.bright]\nCD3 = 5000"
    draw_glowing(tmp_path / "a.tif")
    path = user.reported((tmp_path / "a.tif").read_bytes(), assay="immunofluorescence", panel=panel)
    cells = signed(user, path)["cells"]
    assert user.call("PATCH", path, json={"batch": "bright", "reason": "Typo"}).status == 200
    state = user.ended(path)
    assert (state["version"], state["latest_version"]) == (3, 4)
    current, latest = (user.get(f"{path}/report?version={number}") for number in (3, 4))
    assert (current["cells"], current["biopsy"]["batch"]) == (cells, "bright")
    assert (latest["cells"]["by_type"]["T"], latest["review"]) == (0, None)
    assert cells["by_type"]["T"] > 0
