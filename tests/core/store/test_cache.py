import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pathotyper.core.store.cache import DiskCache

USE = """
import os, pathlib, sys, time
from pathotyper.core.store.cache import DiskCache

def fill(folder):
    (folder / "half").touch()
    print("filled", flush=True)
    if sys.argv[2] == "die":
        os.kill(os.getpid(), 9)
    time.sleep(0.3)
    (folder / "file").write_text("whole")

with DiskCache(pathlib.Path(sys.argv[1]), 100).fetch("a", fill) as folder:
    print((folder / "file").read_text())
"""


def start(folder, fate):
    command = [sys.executable, "-c", USE, folder, fate]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def hundred_bytes(folder):
    (folder / "file").write_bytes(bytes(100))


def use(cache, name):
    with cache.fetch(name, hundred_bytes) as folder:
        return {path.name: path.stat().st_size for path in folder.iterdir()}


def test_processes_share_one_fill(tmp_path):
    processes = [start(tmp_path, "live") for _ in range(3)]
    words = [word for process in processes for word in process.communicate()[0].split()]
    assert sorted(words) == ["filled", "whole", "whole", "whole"]


def test_killed_fill_is_done_afresh(tmp_path):
    assert start(tmp_path, "die").communicate()[0] == "filled\n"
    assert use(DiskCache(tmp_path, 100), "a") == {"file": 100}


def test_failed_fill_leaves_no_data(tmp_path):
    def fill(folder):
        hundred_bytes(folder)
        raise KeyError

    with pytest.raises(KeyError), DiskCache(tmp_path, 100).fetch("a", fill):
        pass
    assert not list(tmp_path.rglob("file"))


def test_longest_unused_goes_first(tmp_path):
    cache = DiskCache(tmp_path, 250)
    for age, name in enumerate("ab"):
        use(cache, name)
        os.utime(tmp_path / name, (age, age))
    use(cache, "a")
    use(cache, "c")
    assert cache.names() == {"a", "c"}


def test_entry_in_use_stays_even_over_the_limit(tmp_path):
    cache = DiskCache(tmp_path, 50)
    with cache.fetch("a", hundred_bytes) as folder:
        use(cache, "b")
        assert not cache.evict("a")
        assert (folder / "file").exists()
    assert all(cache.evict(name) for name in ("a", "b", "absent"))
    assert list(tmp_path.iterdir()) == []


def test_users_always_see_whole_entries_while_others_evict(tmp_path):
    cache = DiskCache(tmp_path, 150)

    def churn(name):
        cache.evict(name)
        return use(cache, name)

    with ThreadPoolExecutor(6) as pool:
        seen = list(pool.map(churn, random.Random(0).choices("abc", k=400)))
    assert seen == [{"file": 100}] * 400


def test_files_are_on_the_disk_before_their_entry_looks_whole(tmp_path, monkeypatch):
    synced = {}

    def note(descriptor):
        synced[os.fstat(descriptor).st_ino] = (tmp_path / "a/content").exists()

    monkeypatch.setattr(os, "fsync", note)
    with DiskCache(tmp_path, 100).fetch("a", lambda new: (new / "file").write_text("x")) as folder:
        assert synced == {path.stat().st_ino: False for path in (folder, folder / "file")}
