"""Awkward shapes of data: each job's peak memory beside its budget, and its CPU time."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench import tables
from bench.harness import MIB, ROOT, Bench, Result, measure, ours, pylance

BUDGET_MIB = 256
MEMORY = ("--memory", f"{BUDGET_MIB}MiB")
LANCEBEAM = ROOT / "bin" / "lancebeam"


def show(bench: Bench, name: str, command: Sequence[str | Path], budgeted: bool = True) -> Result:
    """Runs a command once. A peak needs no median, and CPU time stands up to a busy machine."""
    result = measure(command)
    peak = result.peak_bytes / MIB
    budget = f" of {BUDGET_MIB} ({peak / BUDGET_MIB:.2f}x)" if budgeted else ""
    bench.note(f"{name:<32}cpu {result.cpu_seconds:6.2f} s  peak {peak:5.0f} MiB{budget}")
    return result


def saved(folder: Path, command: Sequence[str | Path]) -> Path:
    """Returns a file that holds a command's output."""
    path = folder / "output.json"
    path.write_bytes(subprocess.run(command, check=True, capture_output=True).stdout)
    return path


def plan(table: Path, where: str) -> list[str | Path]:
    return [LANCEBEAM, "plansplits", "--dataset", table, "--filter", where]


def long_keys(rng: np.random.Generator, rows: int) -> pa.Array:
    return pa.array([rng.bytes(2048).hex() for _ in range(rows)])


def bitmap_of_long_keys(bench: Bench) -> None:
    table = bench.copy(tables.keys(bench, long_keys, 100_000, 4), "bitmap")
    show(bench, "build", ours("buildindex", "--column", "key", "--type", "bitmap", *MEMORY)(table))
    show(bench, "verify", ours("buildindex", "verify", *MEMORY)(table))
    show(bench, "plan a range", plan(table, "key >= '4' AND key < 'c'"))


def wide_table(bench: Bench) -> None:
    rows = bench.rows(5000)

    def write(path: Path, columns: int) -> None:
        rng = np.random.default_rng(0)
        makers = [tables.random_ints, tables.categories]
        values = {f"c{i}": makers[i % 2](rng, rows) for i in range(columns)}
        pq.write_table(pa.table({"id": np.arange(rows), **values}), path)

    ids = bench.cached("ids.lance", lambda path: lance.write_dataset(pa.table({"id": np.arange(rows)}), path))
    for columns in (200, 2000):
        source = bench.cached(f"wide-{columns}.parquet", lambda path: write(path, columns))  # noqa: B023
        table = bench.copy(ids, "wide")
        load = ours("lancebeam", "load", "--input", source, "--mode", "overwrite", *MEMORY)
        show(bench, f"load {columns} columns", load(table))
        splits = saved(table, [LANCEBEAM, "plansplits", "--dataset", table])
        export: list[str | Path] = [
            LANCEBEAM,
            "plansplits",
            "read",
            splits,
            "--format",
            "parquet",
            "--output",
            table / "export",
            *MEMORY,
        ]
        show(bench, f"export {columns} columns", export)
        merge = ours("mergecolumns", "--input", source, "--on", "id", *MEMORY)
        show(bench, f"merge {columns} columns", merge(bench.copy(ids, "wide")))


def many_segments(bench: Bench) -> None:
    def write(path: Path) -> None:
        rng, rows = np.random.default_rng(0), 300 * 400
        vectors = pa.FixedSizeListArray.from_arrays(rng.random(rows * 16, np.float32), 16)
        columns = {"id": tables.random_ints(rng, rows), "text": tables.categories(rng, rows), "v": vectors}
        lance.write_dataset(pa.table(columns), path, max_rows_per_file=400)

    source = bench.cached("segments.lance", write)
    kinds = {"btree": "id", "bitmap": "text", "zonemap": "id", "inverted": "text", "ngram": "text"}
    for kind, column in (kinds | {"ivf_pq": "v"}).items():
        table = bench.copy(source, kind)
        measure(ours("buildindex", "--column", column, "--type", kind, "--num_segments", 300)(table))
        segments = saved(
            table,
            [LANCEBEAM, "buildindex", "list", "--dataset", table, "--name", f"{column}_idx", "--segments"],
        )
        merge = ours("buildindex", "merge", segments, *MEMORY)(table)
        show(bench, kind, ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", *merge])


def long_filter(bench: Bench) -> None:
    rows = bench.rows(1_000_000)

    def write(path: Path) -> None:
        ids = np.random.default_rng(0).permutation(rows)
        table = lance.write_dataset(pa.table({"t": ids % 100, "id": ids}), path, max_rows_per_file=rows // 4)
        table.create_scalar_index("t", "BITMAP")
        table.create_scalar_index("id", "BTREE")

    table = bench.cached("pairs.lance", write)
    where = " OR ".join(f"(t = {i % 100} AND id = {i})" for i in range(0, rows, rows // 1000 + 1))
    show(bench, "plan", plan(table, where))
    show(bench, "pylance's query", pylance(f"ds.to_table(filter={where!r})")(table), budgeted=False)


def constant_vectors(bench: Bench) -> None:
    def write(path: Path, constant: bool) -> None:
        size = bench.rows(100_000) * 128
        values = np.ones(size, np.float32) if constant else np.random.default_rng(0).random(size, np.float32)
        lance.write_dataset(pa.table({"v": pa.FixedSizeListArray.from_arrays(values, 128)}), path)

    sources = {
        "random": bench.cached("random-vectors.lance", lambda path: write(path, False)),
        "constant": bench.cached("constant-vectors.lance", lambda path: write(path, True)),
    }
    for kind in ("ivf_pq", "ivf_sq", "ivf_rq", "ivf_hnsw_sq"):
        for name, source in sources.items():
            build = ours("buildindex", "--column", "v", "--type", kind, *MEMORY)
            show(bench, f"{kind}, {name}", build(bench.copy(source, kind)))


CASES = {
    "BITMAP on 100,000 keys of 4 KB": bitmap_of_long_keys,
    "5,000 wide rows, to and from Parquet": wide_table,
    "Merging 300 segments with 256 open files": many_segments,
    "An OR of 1,000 pairs on 1M indexed rows": long_filter,
    "100,000 constant vectors of 128 floats": constant_vectors,
}


def run(bench: Bench) -> None:
    for title, case in CASES.items():
        if bench.case(title):
            case(bench)
