import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from pathotyper.cli import main
from pathotyper.server.settings import ServiceSettings


@pytest.fixture
def run(tmp_path):
    return lambda words: CliRunner().invoke(main, [*words.split(), "--data", tmp_path / "data"])


def test_operator_makes_a_key_pins_its_study_and_finds_both_in_the_trail(run):
    key = run("keys create --study trial --role reviewer --user ada").output
    assert re.fullmatch(r"pt_\w+\n", key)
    assert run("studies show").output == "trial\n"
    pin = "studies pin trial --threshold 1.5 --infiltrate-cutoff 800 --reason Amendment"
    assert run(pin).exit_code == 0
    settings = json.loads(run("studies show trial").output)["pin"]["settings"]
    assert (settings["threshold_percent"], settings["infiltrate_cutoff_per_mm2"]) == (1.5, 800)
    assert run("studies secret trial").output.startswith("whsec_")
    key_id, *holder = run("keys list").output.splitlines()[1].split("\t")
    assert holder[:4] == ["trial", "reviewer", "ada", "-"]
    assert run(f"keys revoke {key_id}").exit_code == 0
    entries = [json.loads(line) for line in run("audit show").output.splitlines()]
    actions = ["study.created", "key.created", "study.pinned", "key.revoked"]
    assert [entry["action"] for entry in entries] == actions
    assert entries[-1]["sha256"] in run("audit verify").output
    assert run("audit verify --anchor 1234").exit_code == 1


def test_mistyped_folder_does_not_pass_for_an_intact_trail(run, tmp_path):
    assert "holds no records" in run("audit verify").stderr
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("variables", "remedy"),
    [
        ({}, "Set PATHOTYPER_DATABASE_URL"),
        ({"PATHOTYPER_WINDOW": "0"}, "PATHOTYPER_WINDOW: "),
        ({"PATHOTYPER_DATABASE_URL": "postgresql://me:hunter2@127.0.0.1/x"}, "set both"),
    ],
)
def test_worker_names_the_setting_at_fault(variables, remedy):
    refused = CliRunner(env=variables).invoke(main, ["worker", "nuclei"])
    assert (refused.exit_code, refused.stderr.count("\n")) == (1, 1)
    assert remedy in refused.stderr
    assert "hunter2" not in refused.stderr


def test_every_setting_is_documented():
    pages = "".join(page.read_text() for page in (Path(__file__).parents[3] / "docs").glob("*.md"))
    assert [name for name in ServiceSettings.model_fields if f"{name.upper()}`" not in pages] == []
