import json
import shutil

import numpy as np
import pytest

from pathotyper.analysis.cells import Measures
from pathotyper.errors import BundleRejected
from pathotyper.models.assays import load_assay
from pathotyper.models.bundles import open_bundle, select_models, write_bundle
from pathotyper.models.bundles.selection import STARTERS
from pathotyper.stages.classification.classifier import classify

RECIPE = load_assay("synovium").models


@pytest.fixture
def copy(tmp_path):
    return lambda name: shutil.copytree(STARTERS / name, tmp_path / name)


def test_starters_are_small_credited_and_carded():
    assert sum(path.stat().st_size for path in STARTERS.rglob("*")) < 25e6
    for bundle in select_models(RECIPE).by_kind.values():
        card = (bundle.folder / "README.md").read_text(encoding="utf-8")
        assert bundle.manifest.training_data
        assert all(credit.name in card for credit in bundle.manifest.training_data)


def test_a_changed_model_is_refused(copy):
    folder = copy("tissue")
    with (folder / "model.onnx").open("ab") as stream:
        stream.write(b"\0")
    with pytest.raises(BundleRejected, match="does not match its hash"):
        open_bundle(folder)


def test_a_folder_without_a_manifest_is_refused(tmp_path):
    with pytest.raises(BundleRejected, match=r"not a bundle: manifest\.json"):
        open_bundle(tmp_path)


def test_a_bad_field_is_named(copy):
    manifest = copy("nuclei") / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"format": 2', '"format": 0'))
    with pytest.raises(BundleRejected, match="format"):
        open_bundle(manifest.parent)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("nuclei", {"classes": ["a", "a"]}, "two classes have one name"),
        ("tissue", {"mpp": 1e-6}, "mpp"),
        ("tissue", {"mpp": 40, "windowing": {"context_px": 600}}, "reaches more than"),
        ("tissue", {"walls": ["bone"]}, "'bone' has a role"),
    ],
)
def test_an_impossible_manifest_is_refused(copy, name, change, cause):
    manifest = copy(name) / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | change), "utf-8-sig")
    with pytest.raises(BundleRejected, match=cause):
        open_bundle(manifest.parent)


def test_a_zipped_bundle_is_to_be_unpacked(tmp_path):
    (tmp_path / "cells-1.zip").touch()
    with pytest.raises(BundleRejected, match="Unpack it"):
        open_bundle(tmp_path / "cells-1.zip")


def test_trees_that_do_not_fit_their_manifest_are_refused(tmp_path):
    starter = open_bundle(STARTERS / "cells")
    trees = starter.model_path.read_bytes()
    names = tuple(json.loads(trees)["learner"]["feature_names"])
    features = Measures(names, np.zeros((1, len(names)), np.float32))
    one = {"classes": ("other",), "call_weights": (1.0,), "confusion": ((1,),)}
    unnamed = trees.replace(f'"{names[0]}",'.encode(), b"", 1)
    causes = {trees: "other classes", trees[:999]: "cannot read", unnamed: "name its features"}
    for model, cause in causes.items():
        write_bundle(tmp_path, starter.manifest.model_copy(update=one), model)
        with pytest.raises(BundleRejected, match=cause):
            classify(open_bundle(tmp_path), features)


def test_a_classifier_is_refused_beside_another_nucleus_model(tmp_path):
    write_bundle(tmp_path, open_bundle(STARTERS / "nuclei").manifest, b"another network")
    with pytest.raises(BundleRejected, match="trained on another nucleus model"):
        select_models(RECIPE, [tmp_path])


def test_a_given_bundle_replaces_the_starter_of_its_kind_alone(tmp_path):
    starter = open_bundle(STARTERS / "cells")
    refitted = starter.manifest.model_copy(update={"threshold_percent": 2.0})
    write_bundle(tmp_path, refitted, starter.model_path.read_bytes())
    models = select_models(RECIPE, [tmp_path])
    assert models.cells.manifest.threshold_percent == 2
    assert models.cells.sha256 != starter.sha256
    assert models.tissue.folder == STARTERS / "tissue"
    with pytest.raises(BundleRejected, match="Two cells bundles"):
        select_models(RECIPE, [tmp_path, starter.folder])
