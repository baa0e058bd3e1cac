import pytest

from pathotyper.analysis import Settings
from pathotyper.analysis.evidence import Evidence
from pathotyper.errors import BundleRejected
from pathotyper.models.assays import load_assay
from pathotyper.readouts.pathotype.advice import advise
from pathotyper.readouts.pathotype.criteria import AggregateItem
from pathotyper.readouts.pathotype.verdict import decide
from tests.support.evidence import cells_manifest, slide_evidence

BLANK = slide_evidence(0, 0, 0, stain="none", tissue_mm2=0.0, piece_grades=())


RADIAL_COUNTS = {1: 7, 2: 15, 3: 25}


def verdict(*slides, manifest=None, radial_counts=RADIAL_COUNTS, **settings):
    """Each graded piece gets one aggregate."""
    place = {"scene": 0, "x": 0, "y": 0, "radius_um": 50, "cell_count": 100}
    items = [
        AggregateItem(slide=i, fragment=number, grade=g, radial_count=radial_counts[g], **place)
        for i, slide in enumerate(slides)
        for number, g in enumerate(slide.piece_grades, 1)
        if g
    ]
    items.sort(key=lambda item: -item.radial_count)
    assay, manifest = load_assay("synovium"), manifest or cells_manifest()
    return decide(Evidence(slides), items, assay, manifest, Settings(**settings))


def step(result, criterion="both", confirmed=True):
    return advise(result.plasma, result.rule, criterion, confirmed)


@pytest.mark.parametrize(
    ("plasma", "grades", "mm2", "both", "by_plasma", "by_aggregates"),
    [
        (500, (2,), 3, "lymphoid", "lymphoid", "lymphoid"),
        (0, (0,), 3, "diffuse", "diffuse", "diffuse"),
        (0, (0,), 9, "pauci_immune", "diffuse", "pauci_immune"),
        (500, (1, 0), 3, "indeterminate", "lymphoid", "diffuse"),
        (500, (0,), 9, "indeterminate", "lymphoid", "pauci_immune"),
        (0, (1, 1), 3, "indeterminate", "diffuse", "lymphoid"),
        # Counting error alone takes these two shares across the threshold.
        (90, (0,), 3, "diffuse", "lymphoid", "diffuse"),
        (90, (0,), 9, "pauci_immune", "lymphoid", "pauci_immune"),
        (75, (3,), 9, "lymphoid", "diffuse", "lymphoid"),
    ],
)
def test_each_criterion_gives_its_pathotype(plasma, grades, mm2, both, by_plasma, by_aggregates):
    slide = slide_evidence(plasma, piece_grades=grades, tissue_mm2=mm2)
    for criterion, call in ("both", both), ("plasma", by_plasma), ("aggregates", by_aggregates):
        result = verdict(slide, criterion=criterion)
        assert result.pathotype == call
        assert result.reasons[0].startswith(f"{call.replace('_', '-').capitalize()}, because ")
        assert ("not decisive" in (result.doubt or "")) == (plasma in (75, 90))
        assert result.plasma.decisive or "agree" not in " ".join([*result.reasons, result.doubt])


def test_reason_names_the_fragment_that_decides():
    slide = slide_evidence(500, piece_grades=(0, 1, 2, 3))
    assert verdict(slide).reasons[0] == "Lymphoid, because fragment 4 has a grade 3 aggregate."
    assert "fragment 4 of slide 2 has" in verdict(slide_evidence(500), slide).reasons[0]


def test_clear_result_has_no_doubt_and_only_needs_signing():
    result = verdict(slide_evidence(500, piece_grades=(3,)))
    assert result.doubt is None
    assert step(result) == "Have a pathologist read the report, and then sign the result."
    assert "confirm that each fragment is synovium" in step(result, confirmed=False)


@pytest.mark.parametrize(
    ("slide", "doubt", "task"),
    [
        (slide_evidence(500, tissue_mm2=3), "contradicts", "sign the pathotype"),
        (slide_evidence(90, tissue_mm2=3), "not decisive", "make a guided count"),
        (slide_evidence(500, piece_grades=(2,)), "radial count of 10", "grade the largest"),
        (slide_evidence(0, 2900, 3000, tissue_mm2=3), "close to the limit", "score the infiltrate"),
        (slide_evidence(0, 0, 9900, tissue_mm2=3), "close to the limit", "score the infiltrate"),
        (slide_evidence(tissue_mm2=2), "under 2.5 mm²", "sign the result"),
    ],
)
def test_each_doubt_is_named_with_the_step_that_settles_it(slide, doubt, task):
    result = verdict(slide, radial_counts={2: 10})
    assert doubt in result.doubt
    assert task in step(result)


def test_share_exactly_at_the_threshold_is_lymphoid_but_not_decisive():
    slide = slide_evidence(plasma=82, lymphocytes=3918)
    percent = verdict(slide).plasma.percent
    assert percent == pytest.approx(0.82, abs=0.01)
    check = verdict(slide, threshold_percent=percent).plasma
    assert (check.call, check.decisive) == ("lymphoid", False)


def test_share_far_from_the_threshold_is_decisive_on_either_side():
    assert verdict(slide_evidence(plasma=500)).plasma.decisive
    assert verdict(slide_evidence(plasma=5)).plasma.decisive


def test_given_threshold_replaces_the_bundles():
    check = verdict(slide_evidence(plasma=500), threshold_percent=10).plasma
    assert (check.threshold_percent, check.call) == (10, "diffuse")
    assert not check.threshold_provisional


def test_grade_one_on_two_levels_is_not_two_fragments():
    level = slide_evidence(piece_grades=(1, 0))
    assert verdict(level, level).rule.call == "diffuse"
    assert verdict(level, slide_evidence(piece_grades=(1, 1))).rule.call == "lymphoid"


def test_cutoff_is_provisional_until_it_is_calibrated_or_given():
    scant = slide_evidence(lymphocytes=200, stromal=4000)
    default = verdict(scant)
    assert (default.pathotype, default.rule.infiltrate_cutoff_provisional) == ("pauci_immune", True)
    manifest = cells_manifest(infiltrate_cutoff_per_mm2=120, detection_recall=0.8)
    calibrated = verdict(scant, manifest=manifest)
    assert (calibrated.pathotype, calibrated.rule.infiltrate_per_mm2) == ("diffuse", 125)
    given = verdict(scant, manifest=manifest, infiltrate_cutoff_per_mm2=130)
    assert (given.pathotype, given.rule.infiltrate_cutoff_provisional) == ("pauci_immune", False)


def test_cellular_biopsy_with_few_lymphocytes_is_diffuse_even_beside_fat():
    for areas in {"tissue_mm2": 2}, {"tissue_mm2": 5, "fat_mm2": 3}:
        result = verdict(slide_evidence(0, 100, 9900, **areas))
        assert (result.pathotype, result.rule.low_infiltrate) == ("diffuse", True)
        assert "the tissue is cellular" in result.reasons[0]


def test_fat_with_its_own_few_cells_is_pauci_immune():
    fat = slide_evidence(0, 50, 3000, tissue_mm2=10, fat_mm2=9.8)
    assert verdict(fat).pathotype == "pauci_immune"


@pytest.mark.parametrize(
    ("slide", "cause"),
    [
        (BLANK, "No tissue"),
        (slide_evidence(0, 0, 0, tissue_mm2=1e-4, piece_grades=()), "No tissue"),
        (slide_evidence(0, 0, 999), "Too few cells: 999"),
        (slide_evidence(piece_grades=()), "Too few fragments"),
        (slide_evidence(artefact_mm2=3.0), "Artefact covers 60%"),
        (slide_evidence(unreadable_mm2=0.5), "unreadable over 20%"),
        (slide_evidence(mpp=1.0), "too coarse"),
        (slide_evidence(stain="DAB"), "DAB"),
        (slide_evidence(0, 0, 0, stain="fluorescence", tissue_mm2=0.0), "fluorescence"),
    ],
)
def test_failed_gate_gives_its_reason_and_no_figures(slide, cause):
    result = verdict(slide, criterion="plasma")
    (reason,) = result.reasons
    assert result.pathotype == "not_evaluable"
    assert cause in reason
    given = result.plasma.model_dump(exclude_none=True)
    assert given == {"threshold_percent": 0.82, "threshold_provisional": True}
    assert result.rule.call is result.rule.low_infiltrate is None


def test_biopsy_exactly_at_every_limit_is_evaluable():
    areas = {"tissue_mm2": 4.0, "artefact_mm2": 5.0, "unreadable_mm2": 1.0}
    result = verdict(slide_evidence(0, 0, 1000, mpp=0.60000002, **areas))
    assert result.pathotype == "pauci_immune"
    assert [finding.code for finding in result.quality.findings] == ["artefact", "unreadable"]


def test_blank_slide_with_dust_and_ink_neither_spoils_nor_dilutes():
    good = slide_evidence(plasma=500, piece_grades=(2,))
    dirty = slide_evidence(0, 0, 0, stain="other", tissue_mm2=1e-5, artefact_mm2=9.0)
    alone, together = verdict(good), verdict(BLANK, good, dirty)
    assert (together.pathotype, together.plasma) == ("lymphoid", alone.plasma)
    assert together.rule.infiltrate_per_mm2 == pytest.approx(4500 / 2, rel=1e-4)
    assert Evidence((BLANK, good, dirty)).tissue_mm2 == pytest.approx(2, rel=1e-4)
    assert [finding.code for finding in together.quality.findings] == ["blank_slide"] * 2


def test_one_immunostained_slide_among_good_ones_is_named():
    result = verdict(slide_evidence(), slide_evidence(stain="DAB"))
    assert result.pathotype == "not_evaluable"
    assert result.reasons[0].startswith("Slide 2 ")


def test_bundle_without_a_plasma_class_is_rejected():
    with pytest.raises(BundleRejected, match="'plasma'"):
        verdict(slide_evidence(), manifest=cells_manifest(classes=("lymphocyte", "b", "c", "d")))
