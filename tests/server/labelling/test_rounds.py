from collections import Counter

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.stats import chisquare

from pathotyper.geometry import Extent, PixelSize
from pathotyper.server.labelling.draws import next_draws
from pathotyper.server.labelling.feature_cache import SceneCells
from pathotyper.server.labelling.records.jobs import CellLabel
from tests.support.calls import User, problem
from tests.support.classroom import Model, cells_of, places, post_slides, row_at
from tests.support.reviewed import GAP_PX, Reviewed, two_fragments
from tests.support.samples import until


def test_batch_lies_near_the_boundary_that_was_taught_and_on_every_slide(study, seeded):
    batch = seeded.batch()
    assert len(batch) == 16
    assert {cell["biopsy"] for cell in batch} == set(study.biopsies)
    assert not places(batch) & places(seeded.labels())
    apart = (study.cells.area_um2 - study.cells.area_um2.median()).abs()
    assert np.median([apart[row_at(study.cells, c).name] for c in batch]) < apart.median() * 0.75

    scenes = seeded.get("/scenes")["items"]
    assert {s["biopsy"]: s["cells"] for s in scenes} == dict(study.cells.biopsy.value_counts())
    heat = seeded.get(f"/heat?biopsy={scenes[0]['biopsy']}")
    assert heat["columns"] * heat["bin_px"][0] == pytest.approx(512)
    assert 0 < max(heat["values"]) <= 100


def test_only_cells_of_a_random_batch_count_as_random(study):
    model = Model.new(study.admin, ["lymphocyte", "plasma"])
    assert model.batch() == []
    drawn = model.batch("random", 12)
    assert {(cell["guess"], cell["probability"]) for cell in drawn} == {(None, None)}
    assert set(Counter(cell["biopsy"] for cell in drawn).values()) == {4}
    model.label(drawn[:2], "plasma", "random")
    model.label(drawn[2:3], "plasma", "viewer")
    model.label(drawn[:1], "lymphocyte", "review")
    needs = model.get()["needs"]
    assert (needs["random_cells"], needs["random_plasma_cells"]) == (198, 4)
    assert "198 more cells drawn at random" in problem(model.call("POST", "/jobs/publish"), 409)

    rows = {row_at(study.cells, cell).name for cell in drawn}
    picked = study.cells.drop(rows).iloc[0]
    label = {"biopsy": picked.biopsy, "x": picked.x, "y": picked.y, "type": "plasma"}
    problem(model.call("POST", "/labels", json={"source": "random", "labels": [label]}), 422)


def test_every_cell_of_a_biopsy_is_as_likely_to_be_drawn_and_none_can_be_skipped():
    extent = Extent(100, 100, PixelSize(1, 1))
    scenes = [
        SceneCells(("b", slide, 0), extent, np.c_[np.arange(n), np.zeros(n)], np.empty((n, 0)))
        for slide, n in enumerate((5, 15))
    ]
    labels = {scene.key: {} for scene in scenes}
    firsts = Counter(next_draws(str(seed), scenes, labels, 1)[0][1] for seed in range(1000))
    assert len(firsts) == 20
    assert chisquare(list(firsts.values())).pvalue > 0.01

    passed_over, answered, third = (p for _, p in sorted(next_draws("", scenes, labels, 3)))
    labels[answered[:3]][int(answered.x)] = CellLabel(answered, "a", drawn=True)
    labels[third[:3]][int(third.x)] = CellLabel(third, "a", drawn=False)
    assert sorted(next_draws("", scenes, labels, 2)) == [(1, passed_over), (2, third)]


def test_site_key_sees_only_its_own_cells(study, seeded):
    own, other = study.biopsies[2], study.biopsies[0]
    site = seeded.seen_by(study.admin.colleague(site="B"))
    seen = [site.batch(), site.batch("random"), site.labels(), site.get("/scenes")["items"]]
    assert [{cell["biopsy"] for cell in cells} for cells in seen] == [{own}] * 4
    assert site.get()["labels"] == len(seeded.labels(f"biopsy={own}")) < 60
    assert other not in site.call("GET", "/labels.csv").data.decode()
    (theirs, *_) = seeded.labels(f"biopsy={other}")
    label = {name: theirs[name] for name in ("biopsy", "x", "y", "type")}
    problem(site.call("POST", "/labels", json={"labels": [label]}), 404)
    for route in ("/heat", "/labels.geojson", "/labels"):
        problem(site.call("GET", f"{route}?biopsy={other}"), 404)
    problem(site.call("POST", "/jobs/publish"), 403)
    problem(site.call("DELETE"), 403)

    private = Model.new(site.user)
    assert {cell["biopsy"] for cell in private.seen_by(study.admin).batch("random")} == {own}


def test_deleting_a_biopsy_removes_its_labels_and_cached_features(deployment, tmp_path):
    user = User(deployment)
    gone, kept = post_slides(user, tmp_path, {}, {}, side_px=128)
    model = Model.new(user)
    model.label(
        cells_of(user, gone, kept).iloc[::3], lambda c: ["small", "large"][c["cell_id"] % 2]
    )
    model.finished()

    def cached(biopsy):
        return list((deployment.folder / "data/cache").glob(f"features-{biopsy}-*"))

    assert cached(gone)
    assert user.call("DELETE", f"/v1/biopsies/{gone}").status == 204
    left = [*model.labels(), *model.batch(), *model.batch("random"), *model.get("/scenes")["items"]]
    assert {cell["biopsy"] for cell in left} == {kept}
    assert model.get()["stale"]
    until(lambda: not cached(gone))
    assert cached(kept)
    model.run("round")
    assert not model.get()["stale"]
    assert model.call("DELETE").status == 204
    assert user.get("/v1/models")["items"] == []


def test_round_that_keeps_failing_says_why_and_can_be_run_again(embedded, tmp_path):
    user = User(embedded)
    (biopsy,) = post_slides(user, tmp_path, {}, side_px=128)
    (stored,) = embedded.folder.glob(f"data/objects/biopsies/{biopsy}/measure-*")
    aside = stored.rename(tmp_path / "aside")
    model = Model.new(user)
    assert "missing" in until(lambda: model.get("/jobs")["jobs"]["round"]["error"], pause=0.2)
    aside.rename(stored)
    assert model.run("round")["error"] is None
    assert len(model.batch("random", 4)) == 4


def test_excluded_fragment_is_neither_handed_out_nor_published(embedded):
    biopsy = Reviewed(embedded)
    user, first = biopsy.user, biopsy.id
    others = [user.reported(two_fragments(glass)).rpartition("/")[2] for glass in (244, 246)]
    cells, model = cells_of(user, first, *others), Model.new(user)
    cells["large"] = cells.area_um2 > cells.area_um2.median()
    labelled = cells.iloc[::8]
    model.label(labelled, lambda cell: "large" if cell["large"] else "small")
    model.finished()

    def is_excluded(cell):
        return cell["biopsy"] == first and cell["y"] > GAP_PX.stop - 50

    assert any(map(is_excluded, model.batch("random", 96)))
    total = biopsy.decide(excluded=[2])["cells"]["total"]
    model.run("round")
    assert {s["biopsy"]: s["cells"] for s in model.get("/scenes")["items"]}[first] == total
    handed_out = [cell for kind in ("random", "uncertain") * 2 for cell in model.batch(kind, 96)]
    assert not any(map(is_excluded, handed_out))

    model.run("publish")
    (published,) = model.get("/versions")["items"]
    kept = len(labelled) - labelled.apply(is_excluded, axis=1).sum()
    learnt = sum(each["labels"] for each in published["assessment"]["types"])
    assert learnt == kept < len(labelled) == len(model.labels())
    assert model.get()["stray"] == len(labelled) - kept

    lacking = Model.new(user)
    lacking.label(labelled[labelled.biopsy != first], "small")
    lacking.label(labelled[labelled.apply(is_excluded, axis=1)], "large")
    lacking.finished()
    assert "1 more type and 1 more subject" in problem(lacking.call("POST", "/jobs/publish"), 409)
    biopsy.decide(confirmed=[2])
    lacking.run("round")
    assert (lacking.get()["stray"], set(lacking.get()["needs"].values())) == (0, {0})


def test_slide_that_the_assay_cannot_read_gives_no_cell_to_learn_from(embedded, data, tmp_path):
    user = User(embedded)
    (fit,) = post_slides(user, tmp_path, {}, side_px=128)
    (coarse,) = post_slides(user, tmp_path, {"mpp": "0.7"}, side_px=160)
    immunostain = tifffile.imread(data / "slides/brightfield/OS-2-ndpi.ome.tif")[:500, -500:]
    Image.fromarray(immunostain).save(file := tmp_path / "dab.png")
    dab = user.reported(file.read_bytes(), mpp="0.227").rpartition("/")[2]
    model, cells = Model.new(user), cells_of(user, coarse, dab)
    assert set(cells.biopsy) == {coarse, dab}
    model.label(cells, "small")
    assert {cell["biopsy"] for cell in model.batch("random")} == {fit}
    assert model.get()["stray"] == len(cells)
