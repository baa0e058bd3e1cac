"""A slide of several files, sent as one zip."""

import contextlib
import errno
import shutil
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from pathotyper.errors import SlideRejected, StoreUnavailable
from pathotyper.slides.files import main_file

_MAX_FILES = 10_000
_MAX_DEPTH = 32
_MAX_BYTES = 100 * 2**30
_MAX_EXPANSION = 100
"""A scanner's files are compressed already, and raw pixels shrink a few times at most."""
_HARMLESS_BYTES = 2**26
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, IndexError, RuntimeError, ValueError)
_BAD_MEMBER = {errno.EEXIST, errno.EINVAL, errno.EISDIR, errno.ENAMETOOLONG, errno.ENOTDIR}
"""What the system says of names that clash or are too long, and of a place before the start."""


def is_zip(file: Path) -> bool:
    """Return whether a file starts as a zip does. One that cannot be read does not."""
    with contextlib.suppress(OSError), file.open("rb") as stream:
        return stream.read(4) == b"PK\3\4"
    return False


def unpack_slide(archive: Path, folder: Path) -> Path:
    """Unpack a zip of one slide into an empty folder, and return the path to open."""
    try:
        with zipfile.ZipFile(archive) as packed:
            members = packed.infolist()
            for member in members:
                # Some of Windows' own tools write its slashes.
                member.filename = member.filename.replace("\\", "/")
            _vet(members, Path(archive).stat().st_size, shutil.disk_usage(folder).free)
            # This makes no links, and stops at the stated sizes.
            packed.extractall(folder, members)
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno not in _BAD_MEMBER:
            raise StoreUnavailable(f"The zip cannot be unpacked: {error.strerror}.") from None
        raise SlideRejected("The zip is damaged or has a password. Pack it again.") from None
    return main_file(folder)


def _vet(members: list[zipfile.ZipInfo], packed_bytes: int, free_bytes: int) -> None:
    unpacked_bytes = sum(member.file_size for member in members)
    if unpacked_bytes > max(_HARMLESS_BYTES, _MAX_EXPANSION * packed_bytes):
        raise SlideRejected(
            f"The zip expands more than {_MAX_EXPANSION} times. Pack it without compression."
        )
    if len(members) > _MAX_FILES or unpacked_bytes > _MAX_BYTES:
        raise SlideRejected(
            f"The zip holds more than {_MAX_FILES:,} files or {_MAX_BYTES // 2**30} GiB."
        )
    if unpacked_bytes > free_bytes:
        raise StoreUnavailable("The zip cannot be unpacked: No space left on device.")
    if len({member.filename for member in members}) < len(members):
        raise SlideRejected("The zip holds two files of one name. Pack it again.")
    for member in members:
        path = PureWindowsPath(member.filename)
        if len(path.parts) > _MAX_DEPTH:
            raise SlideRejected(f"The zip's folders are over {_MAX_DEPTH} deep. Pack it again.")
        if path.anchor or ".." in path.parts:
            raise SlideRejected("The zip names a file outside its own folder. Pack it again.")
        # Python bounds the memory of no other method.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise SlideRejected("The zip's compression is not Deflate. Pack it without any.")
