import os
import subprocess
import sys

import pytest

from pathotyper.core.store import FolderStore
from pathotyper.errors import StoreUnavailable

WRITE_PAST_A_LIMIT = """
import pathlib, resource, sys
from pathotyper.core.store import FolderStore
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
with FolderStore(pathlib.Path(sys.argv[1])).writer("key") as stream:
    stream.write(bytes(int(sys.argv[2])))
"""


@pytest.mark.parametrize("size", [200, 2**20])
def test_refused_write_names_the_cause_and_leaves_nothing(tmp_path, size):
    command = [sys.executable, "-B", "-c", WRITE_PAST_A_LIMIT, tmp_path, str(size)]
    last_line = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    assert last_line.endswith(
        "StoreUnavailable: A working file could not be written: File too large."
    )
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("durable", [False, True])
def test_only_a_durable_store_syncs_and_does_so_before_the_rename(tmp_path, monkeypatch, durable):
    target, synced = tmp_path / "a/key", []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd), target.exists())))
    with FolderStore(tmp_path, durable).within("a").writer("key") as stream:
        stream.write(b"data")
    order = [(tmp_path, False), (target, False), (target.parent, True)] if durable else []
    assert [(stat.st_ino, stat.st_size, renamed) for stat, renamed in synced] == [
        (path.stat().st_ino, path.stat().st_size, renamed) for path, renamed in order
    ]


def test_delete_all_takes_the_folders_and_a_killed_writers_file(tmp_path):
    (tmp_path / "biopsy/cut").mkdir(parents=True)
    (tmp_path / "biopsy/cut/0f.partial").write_bytes(b"pixels")
    FolderStore(tmp_path).within("biopsy").delete_all()
    assert list(tmp_path.iterdir()) == []


def test_check_fails_where_the_folder_cannot_be(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreUnavailable):
        FolderStore(tmp_path / "file/store").check()
