"""Finding a read-out's package: one that ships, or one that another distribution installs."""

import functools
import pkgutil
from importlib import metadata
from typing import Any

from pathotyper.errors import InputRejected

_SHIPPED = "pathotyper.readouts"
"""The package that holds our own, and also the group of others' entry points."""


def known_readouts() -> list[str]:
    return list(_shipped() | _installed())


def load_from_readout(name: str, member: str) -> Any:
    """Import a member of a read-out's package, such as `form:PART`."""
    if (package := _shipped().get(name) or _installed().get(name)) is None:
        raise InputRejected(
            f"There is no read-out {name!r}. Choose from: {', '.join(known_readouts())}; "
            "or install the package that has it."
        )
    return pkgutil.resolve_name(f"{package}.{member}")


@functools.cache
def _shipped() -> dict[str, str]:
    folders = pkgutil.iter_modules(pkgutil.resolve_name(_SHIPPED).__path__)
    return {folder.name: f"{_SHIPPED}.{folder.name}" for folder in folders}


@functools.cache
def _installed() -> dict[str, str]:
    return {entry.name: entry.module for entry in metadata.entry_points(group=_SHIPPED)}
