"""What every store does alike."""

import hashlib
import io
import pickle
import random
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pathotyper.core.store import FolderStore
from pathotyper.core.store.seeking import SeekingReader
from pathotyper.errors import ObjectMissing

MIB = 2**20


@pytest.fixture(scope="module", params=["folder", "durable folder", "s3", "minio"])
def whole(request, tmp_path_factory):
    if request.param in ("s3", "minio"):
        return request.getfixturevalue(request.param).fresh_store()
    return FolderStore(tmp_path_factory.mktemp("store"), durable=request.param != "folder")


@pytest.fixture
def store(whole, tmp_path):
    yield whole.within(tmp_path.name)
    whole.delete_all()


def put(store, key, data):
    with store.writer(key) as stream:
        stream.write(data)


@pytest.mark.parametrize("size", [0, 1, 8 * MIB, 8 * MIB + 1, 16 * MIB])
def test_object_comes_back_as_written(store, size):
    data = random.Random(size).randbytes(size)
    put(store, "a/b c+é.bin", data)
    assert store.read("a/b c+é.bin") == data
    assert store.size("a/b c+é.bin") == size
    assert store.keys() == {"a/b c+é.bin"}


@pytest.mark.parametrize("data", [b"0123456789", b""])
def test_reader_gives_the_slice_that_python_would(store, data):
    put(store, "digits", data)
    for start in (0, 3, 9, 10, 15):
        for length in (None, 0, 1, 4, 50):
            with store.reader("digits", start, length) as stream:
                assert stream.read(2) + stream.read() == data[start:][:length]


def test_reader_left_half_read_does_not_spoil_the_next(store):
    put(store, "long", bytes(MIB))
    put(store, "short", b"short")
    with store.reader("long") as stream:
        stream.read(10)
    assert store.read("short") == b"short"


def test_large_object_streams_both_ways_in_bounded_memory(store):
    piece, written = random.Random(0).randbytes(MIB), hashlib.sha256()
    tracemalloc.start()
    try:
        with store.writer("large") as stream:
            for index in range(130):
                stream.write(piece[index:])
                written.update(piece[index:])
        with store.reader("large") as stream:
            read = hashlib.file_digest(stream, "sha256")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert read.digest() == written.digest()
    assert peak < 19 * MIB


@pytest.mark.parametrize("size", [10, 20 * MIB])
def test_writers_own_error_passes_through_and_keeps_the_old_object(store, size):
    put(store, "key", b"old")

    def interrupted():
        with store.writer("key") as stream:
            stream.write(bytes(size))
            assert store.read("key") == b"old"
            raise ConnectionResetError

    with pytest.raises(ConnectionResetError):
        interrupted()
    assert store.keys() == {"key"}
    assert store.read("key") == b"old"


def test_parquet_can_be_written_to_the_stream(store):
    table = pa.table({"n": [1, 2, 3]})
    with store.writer("t.parquet") as stream:
        pq.write_table(table, stream)
    assert pq.read_table(pa.BufferReader(store.read("t.parquet"))) == table


@pytest.mark.parametrize("key", ["absent", "folder/absent", "folder/file/below"])
def test_missing_object_is_told_from_a_failing_store(store, key):
    put(store, "folder/file", b"x")
    for call in (store.read, store.size, lambda key: store.reader(key).__enter__()):
        with pytest.raises(ObjectMissing):
            call(key)


def test_deleting_twice_is_harmless(store):
    put(store, "key", b"x")
    store.delete("key")
    store.delete("key")
    assert store.keys() == set()


def test_prefix_holds_its_own_objects_and_not_a_longer_names(store):
    for key in ("1/a", "1/b/c", "12/a"):
        put(store, key, key.encode())
    one = pickle.loads(pickle.dumps(store.within("1")))
    assert one.keys() == {"a", "b/c"}
    assert one.within("b").read("c") == b"1/b/c"
    one.delete_all()
    one.delete_all()
    assert store.keys() == {"12/a"}


@pytest.mark.parametrize("key", ["", "..", "a/../../b", "/a", "a//b"])
def test_key_cannot_reach_beyond_the_store(store, key):
    for call in (store.within, store.read, store.delete):
        with pytest.raises(ValueError, match="plain names"):
            call(key)


def test_check_passes_and_stores_nothing(store):
    store.check()
    assert store.keys() == set()


def test_one_column_of_a_parquet_file_is_read_by_seeking(store):
    with store.writer("table") as stream:
        pq.write_table(
            pa.table({"a": range(50_000), "b": range(50_000, 0, -1)}), file := io.BytesIO()
        )
        stream.write(file.getvalue())
    read = pq.ParquetFile(pa.PythonFile(SeekingReader(store, "table"), "r")).read(["b"])
    assert read["b"].to_pylist() == list(range(50_000, 0, -1))
