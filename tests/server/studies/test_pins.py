import shutil

import pytest

from pathotyper.analysis import Biopsy, devices
from pathotyper.analysis.steps import CONTRACTS
from pathotyper.models.assays import Step
from pathotyper.models.bundles import selection
from pathotyper.server.biopsies.analyses import last_basis
from pathotyper.server.biopsies.changes import cancel_biopsy, retry_biopsy
from pathotyper.server.biopsies.intake import Submission, submit_biopsy
from pathotyper.server.db import Conflict
from pathotyper.server.studies.studies import get_study, pin_bundle, repin_study
from tests.support.knee import write_knee_bundle
from tests.support.records import new_caller, submit, tuned


def test_naming_the_assay_keeps_what_was_pinned(records, admin):
    repin_study(records, "trial", "Small biopsies", min_cells=5, criterion="plasma")
    for more in ({}, {"starters": True}):
        pin = repin_study(
            records, "trial", "Again", assay="synovium", threshold_percent=1.1, **more
        )
        assert (pin.assay.gates.min_cells, pin.settings.criterion) == (5, "plasma")
        assert pin.settings.threshold_percent == 1.1


def test_read_outs_stay_when_a_release_ships_another_tissue_starter(
    records, admin, tmp_path, monkeypatch
):
    before = get_study(records, "trial").pin
    shipped = shutil.copytree(selection.STARTERS, tmp_path / "starters")
    with (shipped / "tissue/manifest.json").open("a") as manifest:
        manifest.write("\n")
    monkeypatch.setattr(selection, "STARTERS", shipped)
    assert repin_study(records, "trial", "Accepted") == before
    pin_bundle(records, "trial", "synovium", "cells", before.bundle_hashes["cells"], "ada", "Ours")
    assert get_study(records, "trial").pin == before
    own = repin_study(records, "trial", "Ours", models=[write_knee_bundle(tmp_path / "knee")])
    assert own.assay.readouts == (*before.assay.readouts, "compartments")


def test_study_keeps_its_device_wherever_it_is_pinned_or_analysed(records, slide):
    admin = new_caller(tuned(records, device="cuda"))
    assert repin_study(records, "trial", "Amendment", min_cells=5).settings.device == "cuda"
    for assay in ("synovium", "marrow"):
        biopsy = submit_biopsy(records, admin, Submission(Biopsy(), [slide], assay))
        with records.database.reading() as connection:
            assert last_basis(connection, biopsy.id).analysis.settings.device == "cuda"
    assert repin_study(records, "trial", "No GPU now", device="auto").settings.device == "cpu"


@pytest.mark.parametrize(("fault", "device"), [(None, "cuda"), ("It failed.", "cpu")])
def test_gpu_is_pinned_only_if_it_runs_a_network(records, monkeypatch, fault, device):
    monkeypatch.setattr(devices, "distributions", lambda name: [name])
    monkeypatch.setattr(devices, "try_gpus", lambda: {"a GPU": fault})
    monkeypatch.setattr(devices, "working_gpus", devices.working_gpus.__wrapped__)
    new_caller(records)
    assert get_study(records, "trial").pin.settings.device == device


def test_unfinished_work_of_another_release_is_not_taken_up(records, admin, slide, monkeypatch):
    biopsy = submit(records, admin, slide)
    cancel_biopsy(records, admin, biopsy.id)
    monkeypatch.setitem(CONTRACTS, Step.DETECT, CONTRACTS[Step.DETECT]._replace(version=999))
    with pytest.raises(Conflict, match="studies pin"):
        retry_biopsy(records, admin, biopsy.id)
    repin_study(records, "trial", "Accepted")
    with pytest.raises(Conflict, match=r"steps: detect\. Re-analyse"):
        retry_biopsy(records, admin, biopsy.id)


def test_refusal_names_the_assay_that_has_yet_to_accept_a_release(
    records, admin, slide, monkeypatch
):
    repin_study(records, "trial", "Marrow too", assay="marrow", also=True)
    monkeypatch.setitem(CONTRACTS, Step.MERGE, CONTRACTS[Step.MERGE]._replace(version=999))
    repin_study(records, "trial", "Accepted")
    marrow = Submission(Biopsy(), [slide], "marrow")
    with pytest.raises(Conflict, match="--assay marrow --also"):
        submit_biopsy(records, admin, marrow)
    repin_study(records, "trial", "Accepted", assay="marrow", also=True)
    assert submit_biopsy(records, admin, marrow).status == "queued"
