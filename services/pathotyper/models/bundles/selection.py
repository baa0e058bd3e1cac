"""Choosing the bundles of one analysis."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pathotyper.errors import BundleRejected
from pathotyper.models.bundles.folder import MANIFEST_FILE, Bundle, open_bundle
from pathotyper.models.bundles.manifest import (
    CellsManifest,
    NucleiManifest,
    RefinerManifest,
    TissueManifest,
)

STARTERS = Path(__file__).parents[1] / "starters"
REQUIRED, OPTIONAL = "required", "optional"
"""In a recipe, in place of a starter's name."""


@dataclass(frozen=True)
class Models:
    """At most one bundle of each kind."""

    by_kind: Mapping[str, Bundle[Any]]

    @property
    def tissue(self) -> Bundle[TissueManifest]:
        """Return the tissue bundle.

        With a refiner, its manifest lists the classes that the two give together.
        """
        first, refiner = self.by_kind["tissue"], self.by_kind.get("refiner")
        if refiner is None:
            return first
        return replace(first, manifest=first.manifest.refined_by(refiner.manifest))

    @property
    def nuclei(self) -> Bundle[NucleiManifest]:
        return self.by_kind["nuclei"]

    @property
    def cells(self) -> Bundle[CellsManifest]:
        return self.by_kind["cells"]


def select_models(
    wanted: Mapping[str, str], chosen: Iterable[Path] = (), training: Mapping[str, str] = {}
) -> Models:
    """Return the `chosen` bundles, and the starters for the other kinds.

    `wanted` and `training` are a recipe's `models` and `training`.
    """
    if "tissue" in wanted:
        wanted = {**wanted, "refiner": OPTIONAL}
    given: dict[str, Bundle[Any]] = {}
    for bundle in map(open_bundle, chosen):
        kind = bundle.manifest.kind
        if kind not in wanted:
            raise BundleRejected(f"This assay uses no {kind} model. Leave that bundle out.")
        if given.setdefault(kind, bundle).sha256 != bundle.sha256:
            raise BundleRejected(f"Two {kind} bundles were given. Pass only one.")
    for kind, name in wanted.items():
        if kind not in given and name == REQUIRED:
            remedy = training.get(kind, f"Make one with `pathotyper train {kind}`.")
            raise BundleRejected(f"This assay needs a {kind} bundle, given with --model. {remedy}")
        if kind not in given and name != OPTIONAL:
            given[kind] = _starter(kind, name)
    models = Models({kind: given[kind] for kind in wanted if kind in given})
    if "refiner" in given:
        if "tissue" not in given:
            raise BundleRejected("A refiner needs the tissue model that it was trained for.")
        check_refiner(given["refiner"].manifest, given["tissue"].manifest)
    if "cells" in given and not models.cells.manifest.can_read(models.nuclei.manifest):
        raise BundleRejected(
            "The cell classifier was trained on another nucleus model. Pass that model too, "
            "or make a classifier for this one with `pathotyper train cells`."
        )
    return models


def is_starter(bundle: Bundle[Any]) -> bool:
    return bundle.sha256 in starter_hashes()


def starter_hashes() -> set[str]:
    manifests = STARTERS.glob(f"*/{MANIFEST_FILE}")
    return {hashlib.sha256(path.read_bytes()).hexdigest() for path in manifests}


def _starter(kind: str, name: str) -> Bundle[Any]:
    shipped = name in (folder.name for folder in STARTERS.iterdir())
    if shipped and (bundle := open_bundle(STARTERS / name)).manifest.kind == kind:
        return bundle
    raise BundleRejected(
        f"There is no starter {kind} model {name!r}. For a bundle of your own, write "
        f'"{REQUIRED}" in the recipe and pass it with --model.'
    )


def check_refiner(refiner: RefinerManifest, first: TissueManifest) -> None:
    if refiner.splits not in set(first.classes) - {first.background}:
        raise BundleRejected(
            f"The refiner splits the class {refiner.splits!r}, which the tissue model does not "
            "measure. Pass the tissue model that it was trained for too."
        )
    if repeated := (set(first.classes) - {refiner.splits}).intersection(refiner.classes):
        raise BundleRejected(f"The refiner and the tissue model both have {min(repeated)!r}.")
