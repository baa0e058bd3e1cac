"""A bundle, in words."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from pathotyper.errors import BundleRejected
from pathotyper.models.bundles.folder import MANIFEST_FILE, open_bundle
from pathotyper.models.bundles.manifest import (
    CellsManifest,
    Manifest,
    RefinerManifest,
    TissueManifest,
)
from pathotyper.models.bundles.selection import STARTERS


def role_of(name: str, manifest: Manifest) -> str:
    """Return what an analysis does with one of a model's classes."""
    if isinstance(manifest, RefinerManifest):
        return f"part of {manifest.splits}"
    if not isinstance(manifest, TissueManifest):
        return ""
    if name == manifest.background:
        return "background: not measured"
    if name in manifest.excluded:
        return "artefact: measured as lost, and no cells are counted"
    return "tissue, with the insides of its cells filled" if name in manifest.hollow else "tissue"


def describe(manifest: Manifest, more: Mapping[str, str] = {}) -> list[str]:
    """Describe a bundle in lines for a terminal: each topic, with its facts beside it."""
    roles = {name: role_of(name, manifest) for name in manifest.classes}
    topics = {
        "Name": [f"{manifest.name}, version {manifest.version}"],
        "Kind": [manifest.kind],
        "Reads": [" at ".join(filter(None, (manifest.stain, f"{manifest.mpp:g} µm/px")))],
        "Classes": [f"{name} ({role})" if role else name for name, role in roles.items()],
        "Needs": _needs(manifest),
        "Learnt from": [f"{c.name}: {c.source} ({c.licence})" for c in manifest.training_data],
        "Licence": [manifest.licence],
        "Validation": [f"{name} {score:g}" for name, score in manifest.validation.items()],
        **{topic: [fact] for topic, fact in more.items()},
    }
    return [
        f"{'' if number else topic:<13}{fact}"
        for topic, facts in topics.items()
        for number, fact in enumerate(facts)
    ]


def list_bundles(folders: Iterable[Path]) -> Iterator[tuple[str, str, str, str, str]]:
    """Yield each bundle's place, kind, pixel size, hash and classes, or what is wrong with it."""
    places = {path: f"{path.name} (starter)" for path in _holders(STARTERS, "*/")}
    for folder in folders:
        places |= {path: str(path) for depth in range(3) for path in _holders(folder, "*/" * depth)}
    for path, place in places.items():
        try:
            bundle = open_bundle(path)
        except BundleRejected as error:
            yield place, "damaged", "", "", str(error)
        else:
            own = bundle.manifest
            yield place, own.kind, f"{own.mpp:g}", bundle.sha256[:12], ", ".join(own.classes)


def _holders(folder: Path, pattern: str) -> list[Path]:
    manifests = sorted(folder.glob(pattern + MANIFEST_FILE))
    return [path.parent for path in manifests if any(path.parent.glob("model.*"))]


def _needs(manifest: Manifest) -> list[str]:
    if isinstance(manifest, RefinerManifest):
        return [f"a tissue model with the class {manifest.splits}"]
    if isinstance(manifest, CellsManifest):
        files = {"model.onnx": manifest.nuclei_sha256, "cell.onnx": manifest.cell_network_sha256}
        hashes = (f"{name} hashes to {sha256[:12]}" for name, sha256 in files.items() if sha256)
        return [f"the nucleus model whose {' and '.join(hashes)}"]
    return []
