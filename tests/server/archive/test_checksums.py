import hashlib
import subprocess
import unicodedata

import pytest
from click.testing import CliRunner

from pathotyper.cli import main
from pathotyper.errors import InputRejected
from pathotyper.server.archive.checksums import ArchiveWriter, verify_archive

FILES = {"summary.csv": b"biopsy\n1\n", "subjects/Zoë 1/week 0/report.json": b"{}", "empty": b""}


def archive_in(folder, files=FILES):
    writer = ArchiveWriter(folder)
    for name, content in files.items():
        writer.add(name, [content[:1], content[1:]])
    return writer.finish()


def is_intact(folder):
    try:
        return not verify_archive(folder).faults
    except InputRejected:
        return False


def verify(*arguments):
    return CliRunner().invoke(main, ["studies", "verify", *map(str, arguments)])


def test_sha256sum_reads_the_list_and_the_hash_is_the_lists(tmp_path):
    anchor = archive_in(tmp_path)
    subprocess.run(["sha256sum", "--check", "--strict", "SHA256SUMS"], cwd=tmp_path, check=True)
    assert anchor == hashlib.sha256((tmp_path / "SHA256SUMS").read_bytes()).hexdigest()
    done = verify(tmp_path, "--anchor", anchor.upper())
    assert done.output == f"The archive is intact. Files: 3. Hash: {anchor}\n"


def test_a_change_to_any_byte_of_any_file_is_found(tmp_path):
    archive_in(tmp_path)
    for path in filter(lambda path: path.is_file(), list(tmp_path.rglob("*"))):
        whole = path.read_bytes()
        for place in range(len(whole)):
            for bit in (1, 32):  # The second changes a letter's case.
                path.write_bytes(whole[:place] + bytes([whole[place] ^ bit]) + whole[place + 1 :])
                assert not is_intact(tmp_path), (path, place)
            path.write_bytes(whole[:place])
            assert not is_intact(tmp_path), (path, place)
        path.write_bytes(whole)
    assert is_intact(tmp_path)


def test_every_fault_is_named(tmp_path):
    archive_in(tmp_path)
    (tmp_path / "summary.csv").write_bytes(b"biopsy\n2\n")
    (tmp_path / "empty").rename(tmp_path / "subjects/more")
    done = verify(tmp_path)
    assert done.exit_code == 1
    assert done.stdout == "changed\tsummary.csv\nmissing\tempty\nunlisted\tsubjects/more\n"


def test_only_the_anchor_shows_a_list_that_was_written_anew(tmp_path):
    anchor = archive_in(tmp_path / "real")
    archive_in(tmp_path / "forged", FILES | {"summary.csv": b"biopsy\n2\n"})
    assert verify(tmp_path / "forged").exit_code == 0
    assert "not the anchor" in verify(tmp_path / "forged", "--anchor", anchor).stderr


def test_copy_that_was_looked_at_on_a_mac_is_intact(tmp_path):
    archive_in(tmp_path)
    (tmp_path / "subjects/.DS_Store").write_bytes(b"icons")
    subject = tmp_path / "subjects/Zoë 1"
    subject.rename(unicodedata.normalize("NFD", str(subject)))
    assert is_intact(tmp_path)


def test_export_that_was_cut_short_is_no_archive(tmp_path):
    ArchiveWriter(tmp_path).add("summary.csv", [b"biopsy\n"])
    with pytest.raises(InputRejected, match="did not finish"):
        verify_archive(tmp_path)
