import pytest
from click.testing import CliRunner

from pathotyper.cli import main


@pytest.mark.parametrize("trainer", ["cells", "nuclei", "starter-tissue", "teacher"])
def test_no_starters_trainer_writes_over_a_users_file(tmp_path, trainer):
    if trainer in ("nuclei", "starter-tissue"):
        pytest.importorskip("torch")
    (own := tmp_path / "manifest.json").write_text("ours")
    out = own if trainer == "teacher" else tmp_path
    done = CliRunner().invoke(main, ["train", trainer, "--data", str(tmp_path), "--out", str(out)])
    assert "is left as it is" in done.stderr
