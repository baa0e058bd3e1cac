import pytest

from pathotyper.analysis.cells import Measures
from pathotyper.analysis.steps import CONTRACTS
from pathotyper.geometry import Block
from pathotyper.models.assays import Step
from pathotyper.server.biopsies.analyses import last_basis, version_basis
from pathotyper.server.biopsies.changes import reanalyse_biopsy
from pathotyper.server.biopsies.restoring import restart_work
from pathotyper.server.studies.studies import repin_study
from tests.support.records import finish, submit


def measures_key(records, biopsy_id, find_basis, *which):
    with records.database.reading() as connection:
        objects = find_basis(connection, biopsy_id, *which).objects(records, biopsy_id)
    return objects.key(Measures, 0, Block(0, 0, 0))


@pytest.mark.parametrize("begun_before_the_dump", [False, True])
def test_restore_keeps_the_cells_of_reports_and_no_part_of_later_work(
    records, admin, slide, begun_before_the_dump
):
    biopsy = submit(records, admin, slide)
    finish(records)
    reported, later = measures_key(records, biopsy.id, version_basis, 1), "measure/0/Measures-0-0-0"
    if begun_before_the_dump:
        repin_study(records, "trial", "Other blocks", block_px=256)
        reanalyse_biopsy(records, admin, biopsy.id)
        later = measures_key(records, biopsy.id, last_basis)
    store = records.store.within(f"biopsies/{biopsy.id}")
    for key in (reported, later):
        with store.writer(key):
            pass
    assert len(store.keys()) == 3
    assert restart_work(records) == begun_before_the_dump
    assert store.keys() == {"slides/0", reported}


def test_release_with_another_step_finds_a_reports_cells(records, admin, slide, monkeypatch):
    biopsy = submit(records, admin, slide)
    finish(records)
    before = measures_key(records, biopsy.id, version_basis, 1)
    monkeypatch.setitem(CONTRACTS, Step.DETECT, CONTRACTS[Step.DETECT]._replace(version=999))
    assert measures_key(records, biopsy.id, version_basis, 1) == before
