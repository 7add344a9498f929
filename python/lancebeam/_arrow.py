"""Hands Arrow data to the binary, which reads files so that it can do so in parallel and more than once."""

import contextlib
import itertools
import os
import tempfile
from collections.abc import Iterator
from typing import Any, Protocol

from ._flags import Path, location

# A batch must fit a thread's share of the memory budget, and a file is one thread's task.
BATCH_ROWS = 16_384
BATCH_BYTES = 2 << 20
FILE_BYTES = 32 << 20


class ArrowStream(Protocol):
    """A pyarrow table, batch or reader, a pandas or Polars frame, a DuckDB relation, and the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Data = Path | ArrowStream


@contextlib.contextmanager
def as_files(data: Data) -> Iterator[str]:
    """Yields a value for --input."""
    if isinstance(data, str | os.PathLike):
        yield location(data)
        return
    if not hasattr(type(data), "__arrow_c_stream__"):
        raise TypeError(
            "data_obj is a path, a URI, or Arrow data such as a pyarrow table or a data frame, "
            f"and this is a {type(data).__name__}"
        )
    import pyarrow as pa

    with tempfile.TemporaryDirectory(prefix="lancebeam-") as folder:
        with pa.RecordBatchReader.from_stream(data) as reader:
            _write(reader, folder)
        yield folder


def _write(reader: Any, folder: str) -> None:
    """Writes IPC streams. Unlike in an IPC file, a dictionary may change from batch to batch in those."""
    import pyarrow as pa

    schema = pa.schema(map(_without_views, reader.schema), reader.schema.metadata)
    batches = _small_batches(reader, schema)
    batch = next(batches, None)
    for number in itertools.count():
        with pa.OSFile(f"{folder}/{number:08}.arrows", "wb") as file, pa.ipc.new_stream(file, schema) as out:
            limit = 0
            while batch is not None and file.tell() <= limit:
                out.write_batch(batch)
                # Each file repeats the dictionaries with its first batch, and those may be large.
                limit = limit or max(FILE_BYTES, 4 * file.tell())
                batch = next(batches, None)
        if batch is None:
            return


def _small_batches(reader: Any, schema: Any) -> Iterator[Any]:
    for batch in reader:
        # First by rows, since a cast copies its input, and older pyarrow cannot measure views.
        for part in _slices(batch, BATCH_ROWS):
            plain = part if part.schema == schema else part.cast(schema)
            yield from _slices(plain, max(len(plain) * BATCH_BYTES // max(plain.nbytes, 1), 1))


def _slices(batch: Any, rows: int) -> Iterator[Any]:
    return (batch.slice(start, rows) for start in range(0, len(batch), rows))


def _without_views(field: Any) -> Any:
    """Polars keeps text as views, and a slice of those is written with the text of all rows."""
    import pyarrow as pa

    kind = field.type
    if pa.types.is_string_view(kind):
        kind = pa.string()
    elif pa.types.is_binary_view(kind):
        kind = pa.binary()
    elif pa.types.is_struct(kind):
        kind = pa.struct(map(_without_views, kind))
    elif pa.types.is_large_list(kind):
        kind = pa.large_list(_without_views(kind.value_field))
    elif pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        kind = pa.list_(_without_views(kind.value_field), getattr(kind, "list_size", -1))
    return field.with_type(kind)
