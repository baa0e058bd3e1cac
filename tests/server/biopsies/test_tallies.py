import statistics
from datetime import timedelta

import pytest
from prometheus_client import CollectorRegistry

from pathotyper.server.biopsies.tallies import TalliedValue, readings, tally
from pathotyper.server.db.columns import now
from pathotyper.server.monitoring.science import ScienceCollector
from tests.support.records import new_caller


def test_means_and_spreads_are_kept_apart_by_study_scanner_and_period(records):
    days = {0: [0.5, 0.7], 13: [0.9], 14: [0.2], 400: [0.1, 0.6, 0.3]}
    new_caller(records), new_caller(records, study="other")
    with records.database.writing() as connection:
        for ago, values in days.items():
            found = [TalliedValue("focus", "SVS", value) for value in values]
            tally(connection, "trial", now().date() - timedelta(days=ago), found)
        tally(connection, "trial", now().date(), [TalliedValue("focus", "NDPI", 5)])
        tally(connection, "other", now().date(), [TalliedValue("focus", "SVS", 5)])
    registry = CollectorRegistry()
    registry.register(ScienceCollector(records))
    for period, values in (("recent", days[0] + days[13]), ("earlier", days[14] + days[400])):
        labels = {"study": "trial", "scanner": "SVS", "measure": "focus", "period": period}
        names = "slides_measured", "slide_mean", "slide_sd"
        served = [registry.get_sample_value(f"pathotyper_{name}", labels) for name in names]
        expected = len(values), statistics.mean(values), statistics.stdev(values)
        assert served == pytest.approx(expected)


def test_a_cause_counts_once_for_a_biopsy_and_a_blank_slide_not_at_all():
    findings = [("too_coarse", True), ("too_coarse", True), ("artefact", False)]
    slides = [
        {"format": "SVS", "cells": 900, "tissue_area_mm2": 0.5, "appearance": {"focus": 0.4}},
        {"format": "SVS", "cells": 0, "tissue_area_mm2": 0, "appearance": None},
    ]
    report = {
        "pathotype": "not_evaluable",
        "quality": {"findings": [{"code": c, "blocking": b} for c, b in findings]},
        "provenance": {"slides": slides},
    }
    assert list(readings(report)) == [
        ("pathotype", "not_evaluable", 0),
        ("obstacle", "too_coarse", 0),
        ("focus", "SVS", 0.4),
        ("cells_per_mm2", "SVS", 1800),
    ]
