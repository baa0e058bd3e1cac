"""Reading and writing a bundle's folder."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated, Generic, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from pathotyper.bundles.manifest import (
    CellsManifest,
    EmbeddingManifest,
    Manifest,
    NucleiManifest,
    RefinerManifest,
    TissueManifest,
)
from pathotyper.errors import BundleRejected, InputRejected
from pathotyper.schema import first_problem

MANIFEST_FILE = "manifest.json"
CARD_FILE = "README.md"

ManifestT = TypeVar("ManifestT", bound=Manifest, covariant=True)
_AnyManifest = Annotated[
    TissueManifest | RefinerManifest | NucleiManifest | CellsManifest | EmbeddingManifest,
    Field(discriminator="kind"),
]


@dataclass(frozen=True)
class Bundle(Generic[ManifestT]):
    folder: Path
    manifest: ManifestT
    sha256: str
    """Of the manifest, which holds the model's own hash and so identifies both."""

    @property
    def model_path(self) -> Path:
        return self.folder / self.manifest.model_file


def open_bundle(folder: Path) -> Bundle[Manifest]:
    """Read a bundle, and check its model against the manifest's hash."""
    try:
        text = (folder / MANIFEST_FILE).read_bytes()
        manifest: Manifest = TypeAdapter(_AnyManifest).validate_json(text)
        model = (folder / manifest.model_file).read_bytes()
    except OSError as error:
        missing = Path(error.filename).name
        raise BundleRejected(f"{folder} is not a bundle: {missing}: {error.strerror}.") from error
    except ValidationError as error:
        raise BundleRejected(f"{folder} has a bad manifest: {first_problem(error)}.") from error
    if hashlib.sha256(model).hexdigest() != manifest.sha256:
        raise BundleRejected(f"The model in {folder} does not match its hash. Copy it again.")
    return Bundle(folder.resolve(), manifest, hashlib.sha256(text).hexdigest())


def require_unused(folder: Path, *leftovers: str) -> None:
    """Refuse, before any work is done, a folder that holds files other than `leftovers`."""
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        TemporaryFile(dir=nearest).close()
        names = {path.name for path in folder.glob("[!.]*")}
    except OSError as error:
        raise InputRejected(f"{folder} cannot be written: {error.strerror}.") from None
    if names - set(leftovers):
        raise InputRejected(f"{folder} is not empty, and is left as it is. Choose another --out.")


def write_bundle(folder: Path, manifest: Manifest, model: bytes) -> None:
    manifest = manifest.model_copy(update={"sha256": hashlib.sha256(model).hexdigest()})
    folder.mkdir(parents=True, exist_ok=True)
    (folder / manifest.model_file).write_bytes(model)
    (folder / MANIFEST_FILE).write_bytes(manifest.model_dump_json(indent=1).encode() + b"\n")
