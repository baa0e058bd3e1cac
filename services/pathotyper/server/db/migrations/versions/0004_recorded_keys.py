"""Each analysis records its steps' versions, and the keys of what it stored.

Until now a key was worked out at each read, from the `repr()` of Python objects. This file spells
out those texts, so it must never follow a change to the classes.
"""

import base64
import hashlib
import json
import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_ANALYSES = sa.table("analyses", sa.column("id"), sa.column("pin"), sa.column("frozen"))
_READS = {
    "survey": (),
    "cut": ("survey",),
    "label": ("cut",),
    "merge": ("label",),
    "embed": ("cut",),
    "detect": ("cut", "label"),
    "measure": ("cut", "detect"),
    "context": ("measure",),
    "gate": ("measure",),
    "type": ("context", "gate"),
    "report": ("merge", "type"),
}
_NUCLEAR_NAMES = (r"dapi|hoechst|draq|syto|to-?pro", r"nucle[aiu]|dna|histone|\bh3\b|405")


def upgrade() -> None:
    connection = op.get_bind()
    # One at a time: an analysis with reviewed outlines can take megabytes.
    for analysis_id in connection.scalars(sa.select(_ANALYSES.c.id)).all():
        this = _ANALYSES.c.id == analysis_id
        row = connection.execute(sa.select(_ANALYSES).where(this)).one()
        analysis, versions = json.loads(row.frozen), json.loads(row.pin)["step_versions"]
        keys = [_keys(analysis, slide, versions) for slide in range(len(analysis["slides"]))]
        frozen = json.dumps({"format": 2, **analysis, "step_versions": versions, "keys": keys})
        connection.execute(sa.update(_ANALYSES).where(this).values(frozen=frozen))


class _Call:
    """This prints as a record of that name did."""

    def __init__(self, name: str, **fields: object) -> None:
        self._text = f"{name}({', '.join(f'{key}={value!r}' for key, value in fields.items())})"

    def __repr__(self) -> str:
        return self._text


def _keys(analysis: dict[str, Any], number: int, versions: dict[str, int]) -> dict[str, str]:
    given, parameters = analysis["slides"][number], _parameters(analysis)
    region = None if given["region_wkb"] is None else base64.urlsafe_b64decode(given["region_wkb"])
    slide = _Call("SlideInput", sha256=given["sha256"], mpp=given["mpp"], region_wkb=region)
    hashes: dict[str, str] = {}
    for step, reads in _READS.items():
        inputs = [hashes[read] for read in reads] or (number, slide)
        identity = (step, versions.get(step), parameters.get(step), inputs)
        hashes[step] = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
    return {step: f"{step}-{digest}" for step, digest in hashes.items()}


def _parameters(analysis: dict[str, Any]) -> dict[str, object]:
    assay, settings, bundles = analysis["assay"], analysis["settings"], analysis["bundle_hashes"]
    panel, resolution = settings.get("panel"), assay["resolution"]
    sides = {side: settings[side] for side in ("block_px", "halo_px")}
    return {
        "survey": (
            _Call("Grid", mpp=resolution["working_mpp"], **sides),
            _Call("Resolution", **resolution),
            assay["stain"],
            tuple(assay["accepts"]),
            [panel["channels"], _markers(panel)] if panel else [],
        ),
        "label": (
            bundles.get("tissue"),
            bundles.get("refiner"),
            settings["vote"],
            assay["marrow_rules"],
            assay["gates"]["min_focus"],
        ),
        "embed": (bundles.get("embedding"), settings["device"]),
        "detect": (bundles.get("nuclei"), settings["device"], assay["min_nucleus_um2"]),
        "measure": [tuple(panel["in_nucleus"])] if panel else [],
        "context": settings["all_features"] or bundles.get("cells"),
        "gate": panel and _gating(panel, analysis["biopsy"]["batch"]),
        "type": bundles.get("cells"),
    }


def _markers(panel: dict[str, Any]) -> tuple[str, ...]:
    named = (
        marker
        for pattern in _NUCLEAR_NAMES
        for marker, channel in panel["channels"].items()
        if re.search(pattern, f"{marker} {channel}", re.IGNORECASE)
    )
    nuclear = panel["nuclear"] or next(named, next(iter(panel["channels"])))
    return tuple(dict.fromkeys([nuclear, *panel["channels"]]))


def _gating(panel: dict[str, Any], batch: str | None) -> object:
    batches = {name.strip().casefold(): gates for name, gates in panel["batches"].items()}
    own = batches.get((batch or "").strip().casefold(), {})
    gates = {marker: (level, "panel") for marker, level in panel["gates"].items()}
    gates |= {marker: (level, "batch") for marker, level in own.items()}
    return gates, {name: tuple(rule) for name, rule in panel["types"].items()}
