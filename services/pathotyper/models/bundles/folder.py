"""Reading and writing a bundle's folder."""

import codecs
import hashlib
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated, Generic, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from pathotyper.core.formats import FORMATS
from pathotyper.core.schema import first_problem
from pathotyper.errors import BundleRejected, InputRejected, NewerFormat
from pathotyper.models.bundles.manifest import (
    CELL_NETWORK_FILE,
    CELL_NETWORK_INT8_FILE,
    INT8_FILE,
    CellsManifest,
    EmbeddingManifest,
    Manifest,
    NucleiManifest,
    RefinerManifest,
    TissueManifest,
)

MANIFEST_FILE = "manifest.json"
CARD_FILE = "README.md"
_MAX_MANIFEST_MIB = 8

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
    if folder.suffix.lower() == ".zip" and folder.is_file():
        raise BundleRejected(f"{folder} is a zip. Unpack it, and give the folder.")
    with _opened(folder, MANIFEST_FILE) as stream:
        text = stream.read(_MAX_MANIFEST_MIB * 2**20 + 1)
    if len(text) > _MAX_MANIFEST_MIB * 2**20:
        raise BundleRejected(f"{folder} has a manifest of more than {_MAX_MANIFEST_MIB} MiB.")
    try:
        manifest: Manifest = TypeAdapter(_AnyManifest).validate_json(
            text.removeprefix(codecs.BOM_UTF8)
        )
    except NewerFormat as error:
        raise BundleRejected(f"{folder}: {error}") from error
    except ValidationError as error:
        raise BundleRejected(f"{folder} has a bad manifest: {first_problem(error)}.") from error
    for name, sha256 in manifest.file_hashes.items():
        with _opened(folder, name) as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != sha256:
                raise BundleRejected(f"{name} in {folder} does not match its hash. Copy it again.")
    return Bundle(folder.resolve(), manifest, _sha256(text))


def _opened(folder: Path, name: str) -> BufferedReader:
    try:
        return (folder / name).open("rb")
    except OSError as error:
        raise BundleRejected(f"{folder} is not a bundle: {name}: {error.strerror}.") from error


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


def write_bundle(
    folder: Path,
    manifest: Manifest,
    model: bytes,
    int8: bytes | None = None,
    cell_network: bytes | None = None,
    cell_network_int8: bytes | None = None,
) -> None:
    """Write the files that are given, and a manifest that vouches for just those."""
    files = {"sha256": (manifest.model_file, model), "int8_sha256": (INT8_FILE, int8)}
    if isinstance(manifest, NucleiManifest):
        files["cell_network_sha256"] = CELL_NETWORK_FILE, cell_network
        files["cell_network_int8_sha256"] = CELL_NETWORK_INT8_FILE, cell_network_int8
    manifest = manifest.model_copy(update={"format": FORMATS["bundle"]})
    folder.mkdir(parents=True, exist_ok=True)
    for field, (name, content) in files.items():
        manifest = manifest.model_copy(
            update={field: None if content is None else _sha256(content)}
        )
        if content is not None:
            (folder / name).write_bytes(content)
    (folder / MANIFEST_FILE).write_bytes(manifest.model_dump_json(indent=1).encode() + b"\n")


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
