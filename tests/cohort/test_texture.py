"""The tutorial in docs/marrow.md, on a drawn array, and the clustering beneath it."""

import contextlib
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from pathotyper.cli import main
from pathotyper.cohort.texture.clusters import k_means, leiden_clusters, trajectory
from tests.support.cohort_runs import refusal, saved
from tests.support.manual import commands
from tests.support.marrow import draw_array, write_embedding_bundle

FATTY = ("A1", "A3", "B2", "B4", "C1")
NAMES = [f"{row}{column}" for row in "ABC" for column in range(1, 5) if row + str(column) < "C3"]


_, ANALYZE, TABLE, TEXTURE, PREDICT = commands("marrow.md")


def follow(folder, *words):
    with contextlib.chdir(folder):
        done = CliRunner().invoke(main, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("array")
    (folder / "scans").mkdir()
    cores = {("ABC".index(n[0]), int(n[1]) - 1): 176 * (n in FATTY) for n in NAMES}
    draw_array(folder / "scans/Doe.png", cores)
    write_embedding_bundle(folder / "texture")
    assert "10 cores" in follow(folder, *ANALYZE, "--mpp", "0.5", "--workers", "1")
    mutated = [name in FATTY for name in NAMES]
    saved(folder, "plan.csv", Core=NAMES, patient=[f"P{i}" for i in range(10)], TET2=mutated)
    return folder


def test_each_core_is_a_row_with_its_own_patient(folder):
    follow(folder, *TABLE)
    table = pd.read_csv(folder / "cohort/cohort.csv")
    assert table.core.tolist() == NAMES
    assert table.subject.tolist() == [f"P{i}" for i in range(10)]
    assert (table.fat_percent > 12).tolist() == table.TET2.tolist()
    assert table.tissue_area_mm2.to_numpy() == pytest.approx(np.pi * 0.22**2, rel=0.12)


def test_tiles_are_clustered_and_predict_their_cores_kind(folder):
    out = folder / "cohort"
    follow(folder, *TEXTURE, "--k", "2")
    samples = pd.read_csv(out / "texture-samples.csv")
    assert samples.filter(regex="^leiden_").sum(axis=1).to_numpy() == pytest.approx(100, abs=0.1)
    assert adjusted_rand_score(samples.TET2, samples.texture_group) == 1

    follow(folder, *PREDICT)
    found = json.loads((out / "predict.json").read_bytes())
    assert (found["samples"], found["subjects"], found["auroc"]) == (10, 10, 1)
    assert {row["measure"]: row["spearman"] for row in found["tile_makeup"]}["fat_percent"] > 0.7
    pages = (out / "texture.html").read_text() + (out / "predict.html").read_text()
    assert "Heat maps" in pages
    assert "Doe." not in pages
    assert "Doe<" not in pages


def test_without_embeddings_the_command_that_makes_them_is_named(folder, tmp_path):
    shutil.copytree(folder / "results", tmp_path / "results")
    summary = tmp_path / "results/summary.csv"
    pd.read_csv(summary).assign(tiles=None).to_csv(summary, index=False)
    assert "pathotyper models embedding" in refusal(f"cohort texture {summary.parent}", tmp_path)


def test_clusters_part_three_blobs_and_the_trajectory_runs_through_the_middle_one():
    points, blobs = make_blobs(300, centers=[(0, 0), (12, 3), (24, 0)], random_state=0)
    assert adjusted_rand_score(blobs, k_means(points, None)) == 1
    assert pd.Series(blobs).groupby(leiden_clusters(points, 1)).nunique().max() == 1
    path = trajectory(points, blobs, root=2)
    assert sorted(path.edges.tolist()) == [[1, 0], [2, 1]]
    assert pd.Series(path.pseudotime).groupby(blobs).mean().tolist() == pytest.approx(
        [1, 0.5, 0], abs=0.05
    )
