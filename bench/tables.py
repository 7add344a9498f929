"""The tables that several suites use, written by pylance with its default settings."""

from collections.abc import Callable, Iterator
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

from bench.harness import Bench

ROWS = 20_000_000
FRAGMENTS = 20

# Makes a column of the given length.
Column = Callable[[np.random.Generator, int], pa.Array]


def random_ints(rng: np.random.Generator, rows: int) -> pa.Array:
    return pa.array(rng.integers(-(2**63), 2**63, rows, dtype=np.int64))


def uuids(rng: np.random.Generator, rows: int) -> pa.Array:
    """Version 4 UUIDs as text."""
    text = np.frombuffer(bytearray(rng.bytes(18 * rows).hex(), "ascii"), np.uint8).reshape(rows, 36)
    text[:, [8, 13, 18, 23]] = ord("-")
    text[:, 14] = ord("4")
    text[:, 19] = rng.choice(np.frombuffer(b"89ab", np.uint8), rows)
    offsets = pa.py_buffer(np.arange(rows + 1, dtype=np.int32) * 36)
    return pa.StringArray.from_buffers(rows, offsets, pa.py_buffer(text))


def categories(rng: np.random.Generator, rows: int) -> pa.Array:
    return pa.array([f"category-{i:03}" for i in range(100)]).take(rng.integers(0, 100, rows))


def small_ints(rng: np.random.Generator, rows: int) -> pa.Array:
    return pa.array(rng.integers(0, 100, rows, dtype=np.int64))


def write(path: Path, column: Column, rows: int, fragments: int, mode: str = "create", seed: int = 0) -> None:
    """Writes a table with one column, `key`."""
    rng, each = np.random.default_rng(seed), rows // fragments

    def batches() -> Iterator[pa.RecordBatch]:
        for start in range(0, rows, 1_000_000):
            yield pa.record_batch({"key": column(rng, min(1_000_000, rows - start))})

    schema = pa.schema({"key": column(rng, 1).type})
    lance.write_dataset(batches(), path, schema=schema, max_rows_per_file=each, mode=mode)


def keys(bench: Bench, column: Column, rows: int = ROWS, fragments: int = FRAGMENTS) -> Path:
    name = f"{column.__name__}-{rows}-{fragments}.lance"
    return bench.cached(name, lambda path: write(path, column, bench.rows(rows), fragments))
