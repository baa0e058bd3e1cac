"""A staining panel: which channel shows which marker, and which markers make which cell type."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from pathotyper.core.schema import Record
from pathotyper.models.assays.marker_names import as_spelt, nuclear_position, rule_terms
from pathotyper.models.assays.toml_files import parse_toml, read_text

OTHER = "other"
"""The type of a cell that fits none of a panel's."""

Name = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00-\x1f]{1,40}$")]
_MAX_CHANNEL = 10_000
Level = Annotated[float, Field(strict=True)]


def _channel(value: object) -> object:
    if (type(value) is int and 1 <= value <= _MAX_CHANNEL) or (
        isinstance(value, str) and value.strip()
    ):
        return value
    raise ValueError("give the channel's name, or its number from 1")


Rule = Annotated[tuple[str, ...], Field(min_length=1)]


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
        """Return the markers, the nuclear one first."""
        position = nuclear_position([f"{m} {channel}" for m, channel in self.channels.items()])
        nuclear = self.nuclear or (None if position is None else list(self.channels)[position])
        if nuclear is None:
            raise ValueError(
                'say which marker shows nuclei in the first line, as in nuclear = "DAPI"'
            )
        return tuple(dict.fromkeys([nuclear, *self.channels]))

    def rule(self, cell_type: str) -> dict[str, bool]:
        """Return whether a cell of this type has each marker that matters."""
        return {term[:-1].strip(): term.endswith("+") for term in self.types[cell_type]}

    def given_gates(self, batch: str | None) -> dict[str, tuple[float, Literal["panel", "batch"]]]:
        """Return each marker's given gate, and whether the panel or the batch set it."""
        own = {name.strip().casefold(): gates for name, gates in self.batches.items()}
        found = own.get((batch or "").strip().casefold(), {})
        return {
            **{marker: (level, "panel") for marker, level in self.gates.items()},
            **{marker: (level, "batch") for marker, level in found.items()},
        }

    @field_validator("nuclear", "in_nucleus", "types", "gates", "batches", mode="before")
    @classmethod
    def _as_channels_spells(cls, given: Any, info: ValidationInfo) -> Any:
        markers = info.data.get("channels", ())
        if info.field_name in ("types", "batches") and isinstance(given, dict):
            read = rule_terms if info.field_name == "types" else as_spelt
            return {name: read(each, markers) for name, each in given.items()}
        return as_spelt(given, markers)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len({marker.casefold() for marker in self.channels}) < len(self.channels):
            raise ValueError("[channels] names a marker twice")
        if self.channels.get("nuclear") in self.channels.keys() - {"nuclear"}:
            raise ValueError("move nuclear above the first table")
        for name, terms in self.types.items():
            if name.casefold() == OTHER:
                raise ValueError(f"{OTHER!r} is kept for the cells that fit no type")
            if not all(term.endswith(("+", "-")) for term in terms):
                if name in type(self).model_fields:
                    raise ValueError(f"move {name} above the first table")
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
