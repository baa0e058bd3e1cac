"""With PATHOTYPER_TEST_NO_SKIPS set, as it is in CI, a test that would be skipped fails."""

import os

import pytest


def _failed_if_skipped(report):
    forbidden = os.environ.get("PATHOTYPER_TEST_NO_SKIPS")
    if forbidden and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped here. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _failed_if_skipped((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _failed_if_skipped((yield))
