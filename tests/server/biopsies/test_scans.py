"""One scan is one specimen, and a study's sites and visits are those that it lists."""

from dataclasses import replace

import pytest
import shapely

from pathotyper.analysis import Biopsy
from pathotyper.errors import InputRejected
from pathotyper.server.biopsies.changes import correct_biopsy
from pathotyper.server.biopsies.intake import Submission, submit_biopsy
from pathotyper.server.biopsies.withdrawing import reinstate_biopsy, withdraw_biopsy
from pathotyper.server.db import Conflict
from pathotyper.server.db.audit import read_trail
from pathotyper.server.studies.expecting import expect_in_study, unlisted
from tests.support.records import new_caller, noise_slide, submit

BASELINE = {"subject": "S1", "visit": "week 0", "site": "leeds", "joint": "knee"}
BASELINE |= {"name": "K1", "accession": "H1", "collected": "2024-03-25"}


def reuse(records, caller, *slides, assay=None, **fields):
    return submit_biopsy(records, caller, Submission(Biopsy(**fields), slides, assay, reuse=True))


def test_scan_is_refused_for_another_specimen_by_post_or_correction(records, admin, slide):
    first = submit(records, admin, slide, **BASELINE)
    bare = submit(records, admin, slide)
    for field in BASELINE:
        with pytest.raises(Conflict, match=first.id):
            submit(records, admin, slide, **BASELINE | {field: "2024-07-15"})
        with pytest.raises(Conflict, match=first.id):
            correct_biopsy(records, admin, bare.id, {field: "2024-07-15"}, "Forgotten")


def test_separate_regions_of_one_subjects_slide_are_separate_tissue(records, admin, slide):
    def part(left_px):
        return replace(slide, region_wkb=shapely.box(left_px, 0, left_px + 16, 32).wkb)

    reuse(records, admin, part(0), subject="m1", joint="left")
    for other, subject in ((part(8), "m1"), (slide, "m1"), (part(16), "m2")):
        with pytest.raises(Conflict):
            submit(records, admin, other, subject=subject, joint="right")
    assert reuse(records, admin, part(16), subject="m1", joint="right").joint == "right"


def test_scan_at_an_unseen_site_is_noted_but_not_revealed(records, slide):
    first = submit(records, new_caller(records, site="leeds"), slide, visit="week 0")
    reuse(records, new_caller(records, site="york"), slide, visit="week 16")
    (flag,) = (e for e in read_trail(records) if e.action == "slide.in_two_biopsies")
    assert first.id in flag.details


def test_reuse_never_makes_a_second_biopsy_of_the_same_tissue(records, admin, slide, tmp_path):
    first = submit(records, admin, slide, subject="S1", visit="week 0")
    assert reuse(records, admin, slide).id == first.id
    assert reuse(records, admin, slide, subject="S1", name="K1").id == first.id
    with pytest.raises(Conflict, match="differs in its accession"):
        reuse(records, admin, slide, accession="H1")
    with pytest.raises(Conflict, match="differs in its block"):
        reuse(records, admin, replace(slide, block="A"))
    with pytest.raises(Conflict, match="differs in its slides"):
        reuse(records, admin, noise_slide(tmp_path, 1), slide)
    assert reuse(records, admin, slide, assay="marrow").id != first.id


def test_withdrawing_frees_a_scan_but_a_repeated_post_does_not_revive_it(records, admin, slide):
    wrong = submit(records, admin, slide, visit="week 16")
    withdraw_biopsy(records, admin, wrong.id, "Wrong file")
    assert reuse(records, admin, slide, visit="week 16").withdrawn_reason == "Wrong file"
    right = reuse(records, admin, slide, visit="week 0")
    assert right.id != wrong.id
    with pytest.raises(Conflict, match=right.id):
        reinstate_biopsy(records, admin, wrong.id, "Second thoughts")


def test_study_with_lists_refuses_others_and_names_the_nearest(records, admin, slide):
    early = submit(records, admin, slide, site="Londn", visit="wk 16")
    new_caller(records, site="Leeds")
    lists = {"sites": ["leeds", "london"], "visits": ["week 0", "week 16"]}
    warnings = unlisted(records, expect_in_study(records, "trial", lists))
    assert [warning.split("'")[1] for warning in warnings] == ["Londn", "wk 16", "Leeds"]
    for field, typed, meant in [
        ("site", "Londn", "london"),
        ("site", "LEEDS", "leeds"),
        ("visit", "Week16", "week 16"),
    ]:
        with pytest.raises(InputRejected, match=f"nearest that it lists is '{meant}'"):
            submit(records, admin, slide, **{field: typed})
    with pytest.raises(InputRejected, match="'leeds'"):
        correct_biopsy(records, admin, early.id, {"site": "Leeds"}, "Typo")
    with pytest.raises(InputRejected, match="'london'"):
        new_caller(records, site="Londn")
    assert correct_biopsy(records, admin, early.id, {"site": "london"}, "Typo").visit == "wk 16"
    expect_in_study(records, "trial", {"visits": []})
    assert correct_biopsy(records, admin, early.id, {"visit": "any"}, "Extra").visit == "any"
