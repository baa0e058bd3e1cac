"""Choosing the bundles of one analysis."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pathotyper.bundles.folder import Bundle, open_bundle
from pathotyper.bundles.manifest import CellsManifest, NucleiManifest, TissueManifest
from pathotyper.errors import BundleRejected

STARTERS = Path(__file__).parent / "starters"


@dataclass(frozen=True)
class Models:
    """At most one bundle of each kind."""

    by_kind: Mapping[str, Bundle[Any]]

    @property
    def tissue(self) -> Bundle[TissueManifest]:
        return self.by_kind["tissue"]

    @property
    def nuclei(self) -> Bundle[NucleiManifest]:
        return self.by_kind["nuclei"]

    @property
    def cells(self) -> Bundle[CellsManifest]:
        return self.by_kind["cells"]


def select_models(starters: Mapping[str, str], chosen: Iterable[Path] = ()) -> Models:
    """The `chosen` bundles, and for each other kind in `starters` the starter of that name."""
    given: dict[str, Bundle[Any]] = {}
    for bundle in map(open_bundle, chosen):
        if given.setdefault(bundle.manifest.kind, bundle).sha256 != bundle.sha256:
            raise BundleRejected(f"Two {bundle.manifest.kind} bundles were given. Pass only one.")
    models = Models(
        {kind: given.get(kind) or open_bundle(STARTERS / name) for kind, name in starters.items()}
    )
    if "cells" in starters and models.cells.manifest.nuclei_sha256 != models.nuclei.manifest.sha256:
        raise BundleRejected(
            "The cell classifier was trained on another nucleus model. Pass that model too, "
            "or make a classifier for this one with `pathotyper train cells`."
        )
    return models
