"""Slides of one block are levels, and different blocks are different tissue."""

import numpy as np
import pytest
import shapely

from pathotyper.analysis.evidence import Evidence
from pathotyper.stages.reporting.sections import any_recurs, list_sections
from tests.stages.reporting.test_sections import lobed, section, uneven
from tests.stages.reporting.test_stage import piece_with_aggregate
from tests.support.evidence import slide_evidence
from tests.support.synthetic import Scene, run_report

PENTAGON = piece_with_aggregate([(50, 50), (650, 90), (500, 450), (250, 600), (90, 400)], 0)
WEDGE = piece_with_aggregate([(50, 50), (900, 50), (850, 330)], 1)


def slide_of(piece, shift_um=0):
    outline, centres, called = piece
    moved = shapely.transform(outline, lambda xy: xy + shift_um)
    return [Scene([moved], centres + shift_um, called, size=(1000, 700))]


def outline_of(report):
    codes = [finding["code"] for finding in report["quality"]["findings"]]
    return report["aggregates"]["call"], report["quality"]["distinct_fragments"], codes


def test_pieces_in_two_blocks_add_up_as_on_one_slide(tmp_path):
    report, folder = run_report(tmp_path, [slide_of(PENTAGON), slide_of(WEDGE)], blocks="AB")
    assert outline_of(report) == ("lymphoid", 2, [])
    assert report["tissue_area_mm2"] == pytest.approx((PENTAGON[0].area + WEDGE[0].area) / 1e6)
    assert [slide["block"] for slide in report["provenance"]["slides"]] == ["A", "B"]
    assert "2 distinct fragments have grade 1 aggregates" in " ".join(report["reasons"])
    assert "Tissue, all blocks" in (folder / "report.html").read_text()


def test_unlike_slides_without_a_block_are_levels_with_a_finding(tmp_path):
    report, _ = run_report(tmp_path, [slide_of(PENTAGON), slide_of(WEDGE)])
    assert outline_of(report) == ("diffuse", 1, ["unlike_levels"])
    assert report["tissue_area_mm2"] == pytest.approx((PENTAGON[0].area + WEDGE[0].area) / 2e6)
    assert report["evaluable"]
    assert "its block" in report["next_step"]


def test_levels_of_one_block_show_one_piece_and_get_no_finding(tmp_path):
    report, _ = run_report(tmp_path, [slide_of(PENTAGON), slide_of(PENTAGON, 40)], blocks="aA")
    assert outline_of(report) == ("diffuse", 1, [])
    assert report["tissue_area_mm2"] == pytest.approx(PENTAGON[0].area / 1e6)


def test_each_block_counts_once_however_many_levels_it_has():
    def level(block, mm2, grades, **more):
        return slide_evidence(block=block, tissue_mm2=mm2, piece_grades=grades, **more)

    evidence = Evidence(
        (
            level("A", 2, (1, 0), artefact_mm2=0.2),
            level("B", 5, (0,), artefact_mm2=0.5),
            level("A", 4, (0, 1, 0)),
            level("A", 0, ()),
            level("C", 0, (), unreadable_mm2=7),
        )
    )
    assert (evidence.tissue_mm2, evidence.searched_mm2) == (3 + 5, 11)
    assert (evidence.artefact_mm2, evidence.unreadable_mm2) == pytest.approx((0.1 + 0.5, 7))
    assert (evidence.count_pieces(), evidence.count_pieces(grade=1)) == (3 + 1, 1)


@pytest.mark.parametrize(("second", "alike"), [((1, 2, 3), True), ((4, 5, 6), False)])
def test_a_deformed_level_with_other_cells_is_recognised(second, alike):
    def cut(pieces, first_seed):
        found = [section(lobed(p), uneven(p), s) for s, p in enumerate(pieces, first_seed)]
        return list_sections(*zip(*found, strict=True), np.zeros(len(found), int))

    assert any_recurs(cut((1, 2, 3), 0), cut(second, 10)) == alike
