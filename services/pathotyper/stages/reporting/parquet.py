"""`cells.parquet` and `features.parquet`, written a block at a time.

Columns are made from buffers because `pyarrow.array` imports pandas, which takes longer than the
whole report of a small image.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from pathotyper.analysis.cells import Context
from pathotyper.core.arrays import Bools, Floats, Ints
from pathotyper.stages.reporting.blocks import NO_FRAGMENT, BlockCells

Column: TypeAlias = "pa.Array[Any]"

_ROW_GROUP_BYTES = 32 << 20
_REPETITIVE: Any = ["slide", "scene", "cell_type", "tissue", "fragment"]

ID_SCHEMA = pa.schema({"cell_id": pa.int64()})


class TableWriter:
    """Gathers batches into large row groups. A table with no batch gets `empty_schema`."""

    def __init__(self, stream: BinaryIO, empty_schema: pa.Schema) -> None:
        self._stream = stream
        self._schema = empty_schema
        self._writer: pq.ParquetWriter | None = None
        self._batches: list[pa.RecordBatch] = []
        self._bytes = 0

    def add(self, batch: pa.RecordBatch) -> None:
        self._schema = batch.schema
        self._batches.append(batch)
        self._bytes += batch.nbytes
        if self._bytes >= _ROW_GROUP_BYTES:
            self._flush()

    def close(self) -> None:
        self._flush().close()

    def _flush(self) -> pq.ParquetWriter:
        self._writer = self._writer or pq.ParquetWriter(
            self._stream,
            self._schema,
            compression="snappy",
            use_dictionary=_REPETITIVE,
            write_page_checksum=True,
        )
        if self._batches:
            self._writer.write_table(pa.Table.from_batches(self._batches))
        self._batches, self._bytes = [], 0
        return self._writer


def cell_schema(cell_types: Sequence[str], measures: Iterable[str]) -> pa.Schema:
    columns: dict[str, pa.DataType] = {
        "cell_id": pa.int64(),
        "slide": pa.int32(),
        "scene": pa.int32(),
        "x": pa.float64(),
        "y": pa.float64(),
        "outline": pa.binary(),
        "area_um2": pa.float32(),
        "cell_type": pa.string(),
        **{f"probability_{name}": pa.float32() for name in cell_types},
        "tissue": pa.string(),
        "fragment": pa.int32(),
        **{name: pa.float32() for name in measures},
    }
    return pa.schema(columns)


def cell_batch(
    cells: BlockCells,
    cell_types: Sequence[str],
    tissues: Sequence[str],
    measures: Mapping[str, Floats],
) -> pa.RecordBatch:
    """Return a block's rows of `cells.parquet`.

    `measures` are the read-outs' columns, which are null where they are not finite.
    """
    count = len(cells.ids)
    columns = [
        _numbers(cells.ids, np.int64),
        _numbers(np.full(count, cells.slide), np.int32),
        _numbers(np.full(count, cells.block.scene), np.int32),
        *(_numbers(axis, np.float64) for axis in cells.centres_px.T),
        _strings(cells.rings.wkb(), pa.binary()),
        _numbers(cells.measures.column("area_um2"), np.float32),
        _names(cell_types, cells.types.called),
        *(_numbers(column, np.float32) for column in cells.types.probabilities.T),
        _names(tissues, cells.nuclei.tissue),
        _numbers(cells.fragments, np.int32, present=cells.fragments != NO_FRAGMENT),
        *(_numbers(values, np.float32, np.isfinite(values)) for values in measures.values()),
    ]
    return pa.RecordBatch.from_arrays(columns, schema=cell_schema(cell_types, measures))


def feature_batch(cells: BlockCells, context: Context) -> pa.RecordBatch:
    activations = cells.nuclei.activations
    names = [*ID_SCHEMA.names, *cells.measures.names, *context.names]
    names += [f"activation_{index}" for index in range(activations.shape[1])]
    values = np.hstack([cells.measures.values, context.values, activations])
    columns = [_numbers(cells.ids, np.int64), *(_numbers(v, np.float32) for v in values.T)]
    return pa.RecordBatch.from_arrays(columns, names=names)


def _numbers(values: NDArray[Any], dtype: type[np.generic], present: Bools | None = None) -> Column:
    validity = None if present is None else np.packbits(present, bitorder="little").data
    data = np.ascontiguousarray(values, dtype).data
    return _column(pa.from_numpy_dtype(np.dtype(dtype)), len(values), validity, data)


def _names(names: Sequence[str], indices: Ints) -> Column:
    encoded = np.array([name.encode() for name in names], dtype=object)
    return _strings(encoded[indices].tolist(), pa.string())


def _strings(values: list[bytes], kind: pa.DataType) -> Column:
    offsets = np.cumsum([0, *map(len, values)], dtype=np.int32)
    return _column(kind, len(values), None, offsets.data, b"".join(values))


def _column(kind: pa.DataType, length: int, *parts: bytes | memoryview | None) -> Column:
    buffers: list[Any] = [None if part is None else pa.py_buffer(part) for part in parts]
    return pa.Array.from_buffers(kind, length, buffers)
