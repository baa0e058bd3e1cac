import shutil

import pytest

from pathotyper.analysis.protocol import choose_protocol
from pathotyper.errors import BundleRejected, InputRejected
from pathotyper.models.assays import load_assay
from pathotyper.models.bundles import open_bundle
from pathotyper.models.bundles.selection import STARTERS


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("nuclei", {"mpp": 0.25}, "0.25 µm/px"),
        ("cells", {"classes": ("lymphocyte", "b", "c", "d")}, "plasma"),
    ],
)
def test_a_bundle_that_does_not_fit_the_assay_is_refused_at_once(tmp_path, name, change, cause):
    starter = open_bundle(STARTERS / name)
    manifest = starter.manifest.model_copy(update=change)
    shutil.copytree(starter.folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "manifest.json").write_text(manifest.model_dump_json(), encoding="utf-8")
    with pytest.raises(BundleRejected, match=cause):
        choose_protocol(models=[tmp_path])


@pytest.mark.parametrize(
    "option",
    [
        {"threshold_percent": float("nan")},
        {"infiltrate_cutoff_per_mm2": 0},
        {"block_px": 1000},
        {"min_cells": 0},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(InputRejected, match=next(iter(option))):
        choose_protocol(**option)


def test_an_option_changes_only_its_own_gate():
    gates, usual = (
        choose_protocol(min_cells=5, min_fragments=None).assay.gates,
        load_assay("synovium").gates,
    )
    assert (gates.min_cells, gates.min_fragments) == (5, usual.min_fragments)


def test_an_unknown_assay_lists_the_known_ones():
    with pytest.raises(InputRejected, match=r"Choose from: .*synovium"):
        choose_protocol("../synovium")
