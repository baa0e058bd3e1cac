"""A user's zip whose contents are read into memory."""

import zipfile

from pathotyper.errors import InputRejected

_ENCRYPTED = 1


def check_zip(archive: zipfile.ZipFile, what: str, max_mib: int) -> None:
    """Refuse a zip that is too large, has a password or is compressed in an unusual way.

    `what` is what a message calls the file.
    """
    members = archive.infolist()
    if sum(member.file_size for member in members) > max_mib * 2**20:
        raise InputRejected(f"The {what} is larger than {max_mib} MiB when unpacked.")
    if any(member.flag_bits & _ENCRYPTED for member in members):
        raise InputRejected(f"The {what} has a password. Save it without one.")
    # Python bounds the memory of no other method.
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise InputRejected(f"The {what} is compressed, but not with Deflate. Save it again.")
