"""A staining panel: which channel shows which marker, and which markers make which cell type."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from pathotyper.assays.toml_files import parse_toml, read_text
from pathotyper.schema import Record

OTHER = "other"
"""The type of a cell that fits none of a panel's."""
NUCLEAR_STAIN = re.compile(
    r"dapi|hoechst|draq|syto|to-?pro|nucle[aiu]|dna|histone|\bh3\b|405", re.IGNORECASE
)
"""Found in the name of a channel or marker that shows nuclei."""

Name = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00-\x1f]{1,40}$")]
Level = Annotated[float, Field(strict=True)]


def _terms(rule: object) -> object:
    """
    >>> _terms("CD3+ PD-1−, HLA DR+")
    ['CD3+', 'PD-1-', 'HLA DR+']
    """
    terms = re.split(r"(?<=[+−–-])[\s,]+", rule.strip()) if isinstance(rule, str) else rule
    if not isinstance(terms, list):
        return terms
    return [re.sub(r"\s*[−–]$", "-", term) if isinstance(term, str) else term for term in terms]


def _channel(value: object) -> object:
    if (type(value) is int and value >= 1) or (isinstance(value, str) and value.strip()):
        return value
    raise ValueError("give the channel's name, or its number from 1")


Rule = Annotated[tuple[str, ...], BeforeValidator(_terms), Field(min_length=1)]


class Panel(Record):
    channels: dict[Name, Annotated[int | Name, BeforeValidator(_channel)]] = Field(
        min_length=1, max_length=64
    )
    """For each marker, its channel's name in the file, or its number from 1."""
    nuclear: Name | None = None
    """The marker that shows nuclei, if its name does not say so."""
    in_nucleus: tuple[Name, ...] = ()
    """Markers to measure in the nucleus alone."""
    types: dict[Name, Rule] = Field(default_factory=dict, max_length=32)
    """For each type, its markers with + or -. A cell takes the first that it fits."""
    gates: dict[Name, Level] = Field(default_factory=dict)
    """The mean intensity above which a cell has the marker, in the file's own units."""
    batches: dict[str, dict[Name, Level]] = Field(default_factory=dict)
    """Gates for the biopsies of one staining batch, in place of those."""

    @property
    def markers(self) -> tuple[str, ...]:
        """The nuclear one first."""
        named = self.channels.items()
        likely = (m for m, channel in named if NUCLEAR_STAIN.search(m) or len(named) == 1)
        by_channel = (m for m, channel in named if NUCLEAR_STAIN.search(str(channel)))
        nuclear = self.nuclear or next(likely, None) or next(by_channel, None)
        if nuclear is None:
            raise ValueError('say which marker shows nuclei, as in nuclear = "DAPI"')
        return tuple(dict.fromkeys([nuclear, *self.channels]))

    def rule(self, cell_type: str) -> dict[str, bool]:
        """Whether a cell of this type has each marker that matters."""
        return {term[:-1].strip(): term.endswith("+") for term in self.types[cell_type]}

    def given_gates(self, batch: str | None) -> dict[str, tuple[float, Literal["panel", "batch"]]]:
        """By marker, the gate and where it was set."""
        own = {name.strip().casefold(): gates for name, gates in self.batches.items()}
        found = own.get((batch or "").strip().casefold(), {})
        return {
            **{marker: (level, "panel") for marker, level in self.gates.items()},
            **{marker: (level, "batch") for marker, level in found.items()},
        }

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for name, terms in self.types.items():
            if name.casefold() == OTHER:
                raise ValueError(f"{OTHER!r} is kept for the cells that fit no type")
            if not all(term.endswith(("+", "-")) for term in terms):
                raise ValueError(f'each marker of {name!r} needs + or -, as in "CD3+ CD4-"')
            if len(self.rule(name)) < len(terms):
                raise ValueError(f"{name!r} names a marker twice")
        named = [*self.markers, *self.in_nucleus, *self.gates]
        named += [marker for name in self.types for marker in self.rule(name)]
        named += [marker for gates in self.batches.values() for marker in gates]
        if unknown := [marker for marker in named if marker not in self.channels]:
            raise ValueError(f"{unknown[0]!r} is not among [channels]: {', '.join(self.channels)}")
        for position, name in enumerate(names := list(self.types)):
            for earlier in names[:position]:
                if self.rule(earlier).items() <= self.rule(name).items():
                    raise ValueError(f"no cell could be {name!r}; list it before {earlier!r}")
        return self


def load_panel(path: Path) -> Panel:
    return parse_panel(read_text(path, "panel"))


def parse_panel(text: str) -> Panel:
    return parse_toml(Panel, text, "panel")
