"""Objects that change in the store, though not in size."""

import pytest

from pathotyper.server.biopsies.restoring import Mismatch, find_mismatch, prune
from tests.support.calls import problem


def zero_part(store, key):
    content = store.read(key)
    start, length = len(content) // 3, min(4096, len(content) // 3)
    with store.writer(key) as stream:
        stream.write(content[:start] + bytes(length) + content[start + length :])


@pytest.mark.parametrize("records", ["sqlite"], indirect=True)
def test_reconcile_names_each_damaged_object_and_prunes_none(desk):
    records, store = desk.records, desk.records.store
    assert find_mismatch(records) == Mismatch([], [], [])
    ends = ("slides/0", "cells.parquet", "Types-0-0-0", "model.onnx")
    keys = [next(key for key in sorted(store.keys()) if key.endswith(end)) for end in ends]
    for key in keys:
        zero_part(store, key)
    mismatch = find_mismatch(records)
    assert mismatch == Mismatch([], [], [*keys[:3], keys[3].removesuffix("/model.onnx")])
    prune(records, mismatch)
    assert desk.report()["version"] == 1


@pytest.mark.parametrize("records", ["sqlite"], indirect=True)
def test_no_number_is_decided_from_damaged_cells(desk):
    store = desk.records.store
    zero_part(store, next(key for key in sorted(store.keys()) if key.endswith("Types-0-0-0")))
    desk.decide(desk.a, 1, {2: "excluded"})
    assert "no longer matches its hash" in desk.work().error


def test_damaged_file_is_not_served(biopsy, embedded):
    store = embedded.records.store.within(f"biopsies/{biopsy.id}")
    zero_part(store, next(key for key in sorted(store.keys()) if key.endswith("cells.parquet")))
    response = biopsy.user.call("GET", f"{biopsy.path}/cells.parquet")
    assert "cells.parquet no longer matches its hash" in problem(response, 500)
