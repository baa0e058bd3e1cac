import pytest

from pathotyper.analysis.evidence import Evidence
from pathotyper.errors import BundleRejected
from pathotyper.models.assays import load_assay
from pathotyper.readouts.pathotype.verdict import decide
from tests.support.evidence import cells_manifest, slide_evidence

BLANK = slide_evidence(0, 0, 0, stain="none", tissue_mm2=0.0, piece_grades=())


def verdict(*slides, manifest=None, **settings):
    assay = load_assay("synovium")
    return decide(Evidence(slides), assay, manifest or cells_manifest(), **settings)


@pytest.mark.parametrize(
    ("plasma", "grades", "both", "by_plasma", "by_aggregates"),
    [
        (500, (2,), "lymphoid", "lymphoid", "lymphoid"),
        (0, (0,), "diffuse", "diffuse", "diffuse"),
        (500, (1, 0), "indeterminate", "lymphoid", "diffuse"),
        (0, (1, 1), "indeterminate", "diffuse", "lymphoid"),
    ],
)
def test_each_criterion_gives_its_pathotype(plasma, grades, both, by_plasma, by_aggregates):
    slide = slide_evidence(plasma, piece_grades=grades)
    assert verdict(slide).pathotype == both
    assert verdict(slide, criterion="plasma").pathotype == by_plasma
    assert verdict(slide, criterion="aggregates").pathotype == by_aggregates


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


def test_scant_infiltrate_is_pauci_immune_only_with_a_calibrated_cutoff():
    scant = slide_evidence(lymphocytes=100)
    flagged = verdict(scant)
    assert (flagged.pathotype, flagged.rule.low_infiltrate) == ("diffuse", True)
    calibrated = cells_manifest(infiltrate_cutoff_per_mm2=80, detection_recall=0.8)
    assert verdict(scant, manifest=calibrated).rule.infiltrate_per_mm2 == 62.5
    assert verdict(scant, manifest=calibrated).pathotype == "pauci_immune"
    assert verdict(scant, manifest=calibrated, criterion="plasma").pathotype == "diffuse"
    assert verdict(slide_evidence(lymphocytes=200), manifest=calibrated).pathotype == "diffuse"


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
    assert result.pathotype == "diffuse"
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
