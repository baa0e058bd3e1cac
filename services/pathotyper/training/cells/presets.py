"""Ready-made lists of cell types."""

import tomllib
from pathlib import Path


def type_presets() -> dict[str, list[str]]:
    """Return each ready-made list of cell types, by its name.

    >>> type_presets()["human"][-2:]
    ['lymphocyte', 'plasma']
    """
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
