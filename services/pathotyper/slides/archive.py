"""A slide of several files, sent as one zip."""

import shutil
import zipfile
import zlib
from pathlib import Path

from pathotyper.errors import SlideRejected
from pathotyper.slides.files import main_file

_MAX_FILES = 10_000
_MAX_BYTES = 100 * 2**30


def unpack_slide(archive: Path, folder: Path) -> Path:
    """Unpack a zip of one slide into an empty folder, and return the path to open."""
    try:
        with zipfile.ZipFile(archive) as packed:
            members = packed.infolist()
            room = min(_MAX_BYTES, shutil.disk_usage(folder).free)
            if len(members) > _MAX_FILES or sum(member.file_size for member in members) > room:
                raise SlideRejected(
                    f"The zip holds more than {_MAX_FILES:,} files or {room / 2**30:.0f} GiB."
                )
            # This keeps members inside the folder, makes no links, and stops at the stated sizes.
            packed.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise SlideRejected("The zip is damaged or has a password. Pack it again.") from None
    return main_file(folder)
