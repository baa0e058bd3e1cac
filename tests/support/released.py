"""The first release, taken from the repository's history, and deployments that start on it."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.deployments import Cluster, EmbeddedServer

COMMIT = "5ad0acb"
ROOT = Path(__file__).parents[2]
_LINES = Path(__file__).with_name("released_analyses.jsonl").read_text("utf-8").splitlines()
RELEASED = {case["name"]: case for case in map(json.loads, _LINES)}
"""Pins and analyses as it stored them, with the keys that it worked out for each."""


def install_release():
    """Return the folder that holds its package. It is kept, and so are its compiled kernels."""
    (cache := ROOT / ".pytest_cache/releases").mkdir(parents=True, exist_ok=True)
    target = cache / COMMIT
    if not target.exists():
        archive = subprocess.run(
            ["git", "archive", COMMIT, "services/pathotyper"], cwd=ROOT, capture_output=True
        )
        assert archive.returncode == 0, f"The tests need a full clone. {archive.stderr.decode()}"
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            subprocess.run(["tar", "-x", "-C", scratch], input=archive.stdout, check=True)
            # The installed command starts in a module that the release does not have.
            Path(scratch, "services/pathotyper/__main__.py").write_text("from .cli import main")
            if not target.exists():  # another process may have been quicker
                shutil.move(Path(scratch, "services"), target)
    return target


def released_environment():
    """Return the variables under which the `pathotyper` command is the first release's."""
    return {"PYTHONPATH": str(install_release())}


class Upgradable:
    """A deployment that runs the first release until `upgrade`."""

    def __init__(self, *arguments, **settings):
        super().__init__(*arguments, **settings)
        self.environment |= released_environment()

    def new_key(self, role="admin", study="trial", **holder):
        options = [f"--{name}={value}" for name, value in holder.items()]
        return self.run("keys", "create", "--study", study, "--role", role, *options).strip()

    def upgrade(self):
        for process in self.processes.values():
            process.terminate()
        for name in list(self.processes):
            self.stop(name)
        del self.environment["PYTHONPATH"]
        self._prepare()
        self.start(*self.commands)


class UpgradableServer(Upgradable, EmbeddedServer):
    pass


class UpgradableCluster(Upgradable, Cluster):
    pass
