from tests.support.calls import User, problem
from tests.support.samples import drawn_slide


def test_blocks_that_were_forgotten_are_given_by_a_correction(embedded, tmp_path):
    user = User(embedded)
    path = user.reported(*(drawn_slide(tmp_path / "a.tif", n, 400).read_bytes() for n in (1, 2)))
    levels = user.get(f"{path}/report")
    assert "unlike_levels" in [finding["code"] for finding in levels["quality"]["findings"]]

    def correct(block):
        return user.call("PATCH", path, json={"block": block, "reason": "Two blocks"})

    assert "no block" in problem(correct(["A", " "]), 422)
    assert "once for each" in problem(correct(["A", "B", "C"]), 422)
    for _ in range(2):
        assert correct(["A", "B"]).status == 200
        assert user.ended(path)["latest_version"] == 2
    blocks = user.get(f"{path}/report")
    areas_mm2 = [slide["tissue_area_mm2"] for slide in levels["provenance"]["slides"]]
    assert abs(blocks["tissue_area_mm2"] - sum(areas_mm2)) < 1e-5
    assert [each["quality"]["distinct_fragments"] for each in (levels, blocks)] == [1, 2]
    assert blocks["provenance"]["cells_sha256"] == levels["provenance"]["cells_sha256"]
    assert [slide["block"] for slide in user.get(f"{path}/slides")["items"]] == ["A", "B"]
    (entry,) = (e for e in user.get(f"{path}/audit")["items"] if e["action"] == "biopsy.corrected")
    assert entry["details"]["block"] == {"from": [None, None], "to": ["A", "B"]}
