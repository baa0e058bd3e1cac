"""An archive's list of checksums, in the form that `sha256sum --check` reads."""

import hashlib
import re
import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from pathotyper.errors import InputRejected

LIST_FILE = "SHA256SUMS"
_LINE = re.compile(r"([0-9a-f]{64})  ([^\r\n]+)\n")
_LITTER = re.compile(r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini")
"""What a desktop leaves in a folder that is only looked at."""


class ArchiveWriter:
    """Writes files into a folder, and at the end their list, which marks the folder as whole."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lines: list[str] = []
        self._own = {folder / LIST_FILE}

    def add(self, name: str, pieces: Iterable[bytes]) -> str:
        """Write a file, and return its SHA-256."""
        path, digest = self._folder / name, hashlib.sha256()
        self._own.add(self._folder / name.partition("/")[0])
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            for piece in pieces:
                file.write(piece)
                digest.update(piece)
        self._lines.append(f"{digest.hexdigest()}  {name}\n")
        return digest.hexdigest()

    def finish(self) -> str:
        """Write the list, and return its SHA-256, which stands for the whole archive."""
        sha256 = self.add(f"{LIST_FILE}.part", [line.encode() for line in self._lines])
        (self._folder / f"{LIST_FILE}.part").rename(self._folder / LIST_FILE)
        return sha256

    def discard(self) -> None:
        """Remove what was written."""
        for path in self._own:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)


class Fault(NamedTuple):
    kind: Literal["changed", "missing", "unlisted", "unreadable"]
    name: str


class Verification(NamedTuple):
    sha256: str
    """Of the list."""
    files: int
    faults: list[Fault]


def verify_archive(folder: Path, anchor: str | None = None) -> Verification:
    """Compare a folder with its list of checksums.

    The list cannot show that it was itself written anew. `anchor`, the hash that the export gave,
    shows that.
    """
    try:
        content = (folder / LIST_FILE).read_bytes()
    except OSError as error:
        raise InputRejected(
            f"{folder / LIST_FILE} cannot be read: {error.strerror}. Either the folder is no "
            "archive, or its export or its copy did not finish."
        ) from None
    sha256 = hashlib.sha256(content).hexdigest()
    if anchor is not None and anchor.strip().lower() != sha256:
        raise InputRejected(
            f"The hash of {LIST_FILE} is {sha256}, and not the anchor. Either the list has been "
            "changed, or this is another archive."
        )
    listed = _parse(content)
    return Verification(sha256, len(listed), sorted(_faults(folder, listed)))


def _parse(content: bytes) -> dict[str, str]:
    listed = {}
    for number, line in enumerate(content.splitlines(keepends=True) or [b""], start=1):
        if not (match := _LINE.fullmatch(line.decode(errors="replace"))):
            raise InputRejected(f"Line {number} of {LIST_FILE} is damaged. Copy the file again.")
        listed[_composed(match[2])] = match[1]
    return listed


def _faults(folder: Path, listed: dict[str, str]) -> Iterator[Fault]:
    """It goes by what the folder holds, so no name in the list can lead outside it."""
    unseen = set(listed)
    for path in filter(Path.is_file, folder.rglob("*")):
        name = _composed(path.relative_to(folder).as_posix())
        if name in listed:
            unseen.discard(name)
            try:
                with path.open("rb") as file:
                    if hashlib.file_digest(file, "sha256").hexdigest() != listed[name]:
                        yield Fault("changed", name)
            except OSError:
                yield Fault("unreadable", name)
        elif name != LIST_FILE and not _LITTER.fullmatch(path.name):
            yield Fault("unlisted", name)
    yield from (Fault("missing", name) for name in unseen)


def _composed(name: str) -> str:
    """A copy through macOS may store an accent apart from its letter."""
    return unicodedata.normalize("NFC", name)
