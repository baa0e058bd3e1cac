"""A method cannot change unseen."""

import pytest

from pathotyper.analysis.steps import CONTRACTS
from tests.support.released import install_release
from tests.support.step_outputs import RENEW, observe, read_record, unseen_changes


@pytest.fixture(scope="module")
def seen(data, tmp_path_factory):
    return observe(data, install_release(), tmp_path_factory.mktemp("steps"))


def test_no_step_or_starter_has_changed_under_the_same_version(seen):
    remedy = f"Raise its version, in analysis/steps.py or in its manifest, and run `{RENEW}`."
    assert unseen_changes(seen, read_record()) == [], remedy


def test_record_is_of_the_present_versions_of_every_step(seen):
    assert {name.split()[0] for name in seen} == {"starter", *CONTRACTS}, "Add a case for it."
    recorded = {name: entry["method"] for name, entry in read_record().items()}
    assert {name: entry["method"] for name, entry in seen.items()} == recorded, f"Run `{RENEW}`."


def test_change_of_one_percent_needs_a_new_version_and_a_processors_noise_does_not():
    def entry(version, area):
        return {"measure": {"method": {"measure": version}, "output": {"area": area}}}

    assert unseen_changes(entry(1, 101.0), entry(1, 100.0)) == [
        "measure: area was 100.0 and is 101.0"
    ]
    assert unseen_changes(entry(2, 101.0), entry(1, 100.0)) == []
    assert unseen_changes(entry(1, 100.001), entry(1, 100.0)) == []
