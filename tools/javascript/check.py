"""Lint and type-check the server's JavaScript, but for the files that are older than this check."""

import subprocess
import sys
from pathlib import Path

_HERE = Path(__file__).resolve().parent
_SERVER = _HERE.parents[1] / "services/pathotyper/server"
_PROGRAMS = _HERE / "node_modules/.bin"
_TSC_OPTIONS = (
    "--allowJs --checkJs --noEmit --strict false --target es2024 --module esnext "
    "--moduleResolution bundler --pretty false"
)
_UNKNOWN_OPTION = "error TS2353"
"""From a signature such as `{ kind = "", key } = {}`, tsc infers no option that lacks a default."""


def check(folder: Path) -> bool:
    """Print the problems of the folder's scripts, and return whether there are none."""
    scripts = {path.relative_to(folder).as_posix() for path in folder.rglob("*.js")}
    exempt = {name for name in scripts if "/vendor/" in name}
    exempt.update((_HERE / "unchecked.txt").read_text(encoding="utf-8").split())
    if not (checked := sorted(scripts - exempt)):
        return True
    lint = subprocess.run([_PROGRAMS / "oxlint", "--deny-warnings", *checked], cwd=folder)
    types = subprocess.run(
        [_PROGRAMS / "tsc", *_TSC_OPTIONS.split(), *checked],
        cwd=folder,
        stdout=subprocess.PIPE,
        text=True,
    )
    # tsc also checks whatever the files import. A problem's further lines are indented.
    found = [line for line in types.stdout.splitlines() if not line.startswith(" ")]
    own = [line for line in found if line.partition("(")[0] not in exempt]
    problems = [line for line in own if _UNKNOWN_OPTION not in line]
    sys.stdout.writelines(f"{line}\n" for line in problems)
    crashed = types.returncode != 0 and not found
    return not (lint.returncode or problems or crashed)


if __name__ == "__main__":
    sys.exit(not check(_SERVER))
