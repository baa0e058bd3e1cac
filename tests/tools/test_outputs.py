import pytest
from click.testing import CliRunner

from tools.starters.__main__ import main


@pytest.mark.parametrize("trainer", ["cells", "nuclei", "fluorescence", "tissue", "teacher"])
def test_no_starters_trainer_writes_over_a_users_file(tmp_path, trainer):
    if trainer != "teacher":
        pytest.importorskip("torch")
    (own := tmp_path / "manifest.json").write_text("ours")
    out = own if trainer == "teacher" else tmp_path
    folders = ["--data", *["--atlas", "--cache"] * (trainer == "cells")]
    given = [word for option in folders for word in (option, str(tmp_path))]
    done = CliRunner().invoke(main, [trainer, *given, "--out", str(out)])
    assert "is left as it is" in done.stderr
