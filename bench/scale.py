"""Ten times the size, beside the usual size."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import lance
import pyarrow as pa

from bench import embeddings, tables
from bench.harness import Bench, Contender, Result
from bench.scalar import build, floor

GIB = 1 << 30
# The table, the sorted runs and the index all exist at once.
UUID_ROW_BYTES = 100
IVF_PQ = build("ivf_pq", "--num_partitions", 256, "--num_sub_vectors", 16, column="v")


def write_vectors(path: Path, rows: int) -> None:
    step = 100_000
    parts = (embeddings.synthetic(min(step, rows - at), 128, seed=at) for at in range(0, rows, step))
    batches = (pa.record_batch({"v": pa.FixedSizeListArray.from_arrays(part.ravel(), 128)}) for part in parts)
    lance.write_dataset(batches, path, schema=pa.schema({"v": pa.list_(pa.float32(), 128)}))


def timed(bench: Bench, name: str, needs: int, write: Callable[[Path], None], contender: Contender) -> float:
    """Makes a table, indexes it, and removes it."""
    bench.data.mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(bench.data).free
    if bench.rows(needs) > free:
        raise RuntimeError(f"{name} needs {needs / GIB:.0f} GiB of disk, and {free / GIB:.0f} are free")
    table = bench.cached(f"scale-{''.join(filter(str.isalnum, name))}.lance", write)
    try:
        (result,) = bench.compare(table, {name: contender}).values()
        shutil.rmtree(result.table)
    finally:
        shutil.rmtree(table)
    return result.seconds


def keys(bench: Bench, column: tables.Column, rows: int, fragments: int, kind: str = "btree") -> float:
    bytes_per_row = UUID_ROW_BYTES if column is tables.uuids else 36
    name = f"{rows // 1_000_000}M in {fragments:,}"
    return timed(
        bench,
        f"{name} {column.__name__}",
        rows * bytes_per_row,
        lambda path: tables.write(path, column, bench.rows(rows), fragments),
        build(kind),
    )


def vector_table(bench: Bench, rows: int) -> Path:
    return bench.cached(f"vectors-{rows}.lance", lambda path: write_vectors(path, bench.rows(rows)))


def kept(bench: Bench, name: str, table: Path, contender: Contender) -> Result:
    """Indexes a table that another suite uses too."""
    (result,) = bench.compare(table, {name: contender}).values()
    shutil.rmtree(result.table)
    return result


def ints(bench: Bench, millions: int) -> float:
    table = tables.keys(bench, tables.random_ints, millions * 1_000_000, millions)
    result = kept(bench, f"{millions}M", table, build("btree"))
    floor(bench, table, result.added_bytes)
    return result.seconds


def vectors(bench: Bench, millions: int) -> float:
    return kept(bench, f"{millions}M x 128", vector_table(bench, millions * 1_000_000), IVF_PQ).seconds


def growth(bench: Bench, small: float, large: float) -> None:
    bench.note(f"time grew {large / small:.1f}x")


def run(bench: Bench) -> None:
    if bench.case("Scale: BTREE, 200M int64"):
        growth(bench, ints(bench, 20), ints(bench, 200))
    if bench.case("Scale: BTREE, 10,000 fragments"):
        growth(
            bench,
            keys(bench, tables.random_ints, 2_000_000, 1000),
            keys(bench, tables.random_ints, 20_000_000, 10_000),
        )
    if bench.case("Scale: ZONEMAP, 100,000 fragments"):
        growth(
            bench,
            keys(bench, tables.random_ints, 2_000_000, bench.rows(10_000), "zonemap"),
            keys(bench, tables.random_ints, 20_000_000, bench.rows(100_000), "zonemap"),
        )
    if bench.case("Scale: IVF_PQ, 10M vectors"):
        growth(bench, vectors(bench, 1), vectors(bench, 10))
    if bench.case("Scale: BTREE, 200M UUID strings, once"):
        keys(replace(bench, runs=1), tables.uuids, 200_000_000, 200)
