"""mergecolumns beside pylance's merge."""

from collections.abc import Callable
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench import tables
from bench.harness import Bench, ours, pylance

DIMENSION = 128


def embeddings(rng: np.random.Generator, rows: int) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(rng.standard_normal(rows * DIMENSION, np.float32), DIMENSION)


def shuffled_input(table: Path, on: str, column: tables.Column) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        rng = np.random.default_rng(1)
        keys = lance.dataset(table).to_table(with_row_address=True)[on].combine_chunks()
        data = pa.table({"at": keys.take(rng.permutation(len(keys))), "value": column(rng, len(keys))})
        pq.write_table(data, path, row_group_size=1 << (17 if column is embeddings else 20))

    return write


def input_of(bench: Bench, table: Path, on: str, column: tables.Column) -> Path:
    return bench.cached(f"{table.stem}-{on}-{column.__name__}.parquet", shuffled_input(table, on, column))


def compare(bench: Bench, table: Path, on: str, column: tables.Column) -> None:
    rows = input_of(bench, table, on, column)
    call = f"ds.merge(pq.read_table({str(rows)!r}), {on!r}, 'at')"
    contenders = {
        "lancebeam": ours("mergecolumns", "--input", rows, "--on", on, "--right_on", "at"),
        "pylance": pylance(call, "import pyarrow.parquet as pq"),
    }
    mine, stock = bench.compare(table, contenders).values()
    if lance.dataset(mine.table).to_table(["value"]) != lance.dataset(stock.table).to_table(["value"]):
        raise RuntimeError("the two merges disagree")
    bench.note(f"the same values, in {mine.added_bytes / stock.added_bytes:.2f}x of pylance's bytes")


def run(bench: Bench) -> None:
    if bench.case("Merge of 20M shuffled (row address, tag) rows"):
        compare(bench, tables.keys(bench, tables.random_ints), "_rowaddr", tables.categories)
    if bench.case("Merge of 20M tags on UUID keys"):
        compare(bench, tables.keys(bench, tables.uuids), "key", tables.categories)
    if bench.case("Merge of 1M x 128 embeddings on int64 keys"):
        compare(bench, tables.keys(bench, tables.random_ints, 1_000_000, 1), "key", embeddings)
