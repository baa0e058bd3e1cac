import pytest

from pathotyper.errors import InputRejected
from pathotyper.server.biopsies.changes import cancel_biopsy, correct_biopsy
from pathotyper.server.db import Forbidden
from pathotyper.server.db.biopsies import stored_slides
from tests.support.calls import User, picture, problem
from tests.support.desk import decisions


def recorded(desk):
    with desk.records.database.reading() as connection:
        return [slide.mpp for slide in stored_slides(connection, desk.id)]


def test_new_pixel_size_keeps_exclusions_on_their_tissue_and_displaces_no_signature(desk):
    desk.decide(desk.a, 1, {1: "confirmed", 2: "excluded"})
    before = desk.latest()
    desk.sign(desk.a, 2)
    desk.work()
    with pytest.raises(Forbidden):
        desk.act(correct_biopsy, desk.submitter, {}, "Misread", mpp=[0.7])
    with pytest.raises(InputRejected, match="as a number"):
        desk.act(correct_biopsy, desk.b, {}, "Misread", mpp=[None])

    desk.act(correct_biopsy, desk.b, {}, "Misread", mpp=[0.4])
    desk.act(cancel_biopsy, desk.b)
    assert recorded(desk) == [0.5]
    desk.act(correct_biopsy, desk.b, {}, "Misread", mpp=[0.7])
    after = desk.latest()
    assert (after["version"], desk.state.version, recorded(desk)) == (4, 3, [0.7])
    assert decisions(after) == {1: "confirmed", 2: "excluded"}
    scale = after["tissue_area_mm2"] / before["tissue_area_mm2"]
    assert scale == pytest.approx((0.7 / 0.5) ** 2, rel=0.1)
    assert '"mpp": {"from": [0.5], "to": [0.7]}' in "".join(e.details for e in desk.trail())
    assert desk.act(correct_biopsy, desk.b, {}, "Again", mpp=[0.7]).status == "succeeded"


def test_pixel_size_is_given_for_all_slides_or_for_each(embedded):
    user = User(embedded)
    path = user.accepted(picture(), picture(), mpp="25")
    assert user.ended(path)["status"] == "failed"

    def correct(mpp, **fields):
        return user.call("PATCH", path, json={"mpp": mpp, "reason": "Misread"} | fields)

    assert "each of the 2 slides" in problem(correct([0.5] * 3), 422)
    for absurd in (0, True, "0.5", []):
        problem(correct(absurd), 422)
    assert correct(None).status == 200
    assert "states no pixel size. Pass the `mpp` field" in user.ended(path)["error"]
    for mpp, sizes in ((0.5, [0.5, 0.5]), ([0.5, 0.25], [0.5, 0.25])):
        assert correct(mpp, subject="S1").status == 200
        assert user.ended(path)["status"] == "succeeded"
        report = user.get(f"{path}/report")
        assert [slide["mpp"] for slide in report["provenance"]["slides"]] == sizes
        assert [slide["mpp"] for slide in user.get(f"{path}/slides")["items"]] == sizes
        assert report["biopsy"]["subject"] == "S1"
