"""BTREE, ZONEMAP, BITMAP and BLOOMFILTER builds beside pylance's."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import lance
import numpy as np

from bench import tables
from bench.harness import MIB, Bench, Contender, Result, measure, on_one_core, ours, pylance, size_of, warm

# With its default pool pylance spills its sort, so it is also given the budget that we get.
STOCK_SETTINGS = {"LANCE_MEM_POOL_SIZE": str(1 << 30)}
# A query takes milliseconds, so one round's median is off by up to a fifth.
QUERY_ROUNDS = 5
SORT = "import random; keys = [random.random() for _ in range(10**5)]; [sorted(keys)[0] for _ in range(100)]"


# DuckDB gets the keys and addresses from pylance, and 1 GiB as we do.
DUCKDB = """
rows = ds.scanner([{column!r}], with_row_address=True, batch_size=1 << 17).to_reader()
db = duckdb.connect(config={{'memory_limit': '1GiB', 'temp_directory': sys.argv[1] + '/spill'}})
db.sql('SELECT * FROM rows ORDER BY {column}').write_parquet(sys.argv[1] + '/sorted.parquet')
"""


def build(kind: str, *flags: object, column: str = "key") -> Contender:
    return ours("buildindex", "--column", column, "--type", kind, *flags)


def against_stock(bench: Bench, table: Path, kind: str, column: str = "key") -> dict[str, Result]:
    call = f"ds.create_scalar_index({column!r}, {kind.upper()!r})"
    contenders = {"lancebeam": build(kind, column=column), "pylance": pylance(call)}
    if kind == "btree" and column == "key":
        contenders["pylance, 1 GiB pool"] = pylance(call, env=STOCK_SETTINGS)
    if kind == "btree":
        contenders["DuckDB's sort"] = pylance(DUCKDB.format(column=column), "import duckdb")
    results = bench.compare(table, contenders)
    compare_queries(bench, results["lancebeam"].table, results["pylance"].table, kind, column)
    return results


def floor(bench: Bench, table: Path, written: int) -> None:
    """The time to read the table's files, and to write and sync a file of the index's size."""
    start = time.perf_counter()
    warm(table)
    path, block = bench.data / "floor", os.urandom(MIB)
    with path.open("wb", buffering=0) as file:
        for _ in range(written // MIB + 1):
            file.write(block)
        os.fsync(file.fileno())
    bench.note(f"floor: {time.perf_counter() - start:.2f} s to read the input and write and sync the output")
    path.unlink()


def filters(table: Path, kind: str, column: str) -> dict[str, list[str]]:
    dataset = lance.dataset(table)
    rows = np.random.default_rng(0).integers(0, dataset.count_rows(), 2000)
    values = sorted(dataset.take(rows, [column])[column].to_pylist())

    def literal(value: object) -> str:
        if isinstance(value, str):
            return "'" + value.replace("'", "''") + "'"
        return str(value) if isinstance(value, int) else f"date '{value}'"

    picks = range(0, len(values) - 2, {"zonemap": 1000, "bloomfilter": 250}.get(kind, 50))
    points = [f"{column} = {literal(values[i])}" for i in picks]
    ranges = [f"{column} BETWEEN {literal(values[i])} AND {literal(values[i + 2])}" for i in picks]
    return {"point": points} if kind == "bloomfilter" else {"point": points, "range": ranges}


def compare_queries(bench: Bench, our_table: Path, stock_table: Path, kind: str, column: str) -> None:
    """Times pylance's queries on both indexes, with its index cache off, and checks that they agree."""
    datasets = [lance.dataset(table, index_cache_size_bytes=0) for table in (our_table, stock_table)]
    ratios = []
    for name, each in filters(our_table, kind, column).items():
        seconds: list[list[float]] = [[], []]
        for turn, condition in enumerate(each * QUERY_ROUNDS):
            counts = set()
            for side in (turn % 2, 1 - turn % 2):
                start = time.perf_counter()
                counts.add(datasets[side].count_rows(condition))
                seconds[side].append(time.perf_counter() - start)
            if len(counts) != 1:
                raise RuntimeError(f"the two indexes disagree on {condition}")
        ours_ms, stock_ms = (1000 * statistics.median(side) for side in seconds)
        ratios.append(f"{name} {ours_ms:.1f} ms against {stock_ms:.1f} ms ({ours_ms / stock_ms:.2f}x)")
    bench.note("pylance's queries on our index and on its own: " + ", ".join(ratios))


def refresh(bench: Bench) -> None:
    """The old data files are taken away first, so the refresh can read no more than the new ones."""
    table = bench.copy(tables.keys(bench, tables.random_ints), "refresh")
    measure(build("btree")(table))
    old = list((table / "data").iterdir())
    tables.write(table, tables.random_ints, bench.rows(tables.ROWS) // 100, 1, mode="append", seed=1)
    column = size_of(table / "data")
    for path in old:
        path.unlink()
    result = measure(build("btree", "--incremental")(table))
    share = size_of(table / "data") / column
    bench.note(
        f"{result.seconds:.2f} s; read {result.report['rows_read']:,} rows, {share:.1%} of the column's bytes"
    )


def machine_scaling(bench: Bench) -> None:
    """How much more two cores do than one at best: virtual cores may share a physical one."""

    def rate(processes: int) -> float:
        start = time.perf_counter()
        for process in [subprocess.Popen([sys.executable, "-c", SORT]) for _ in range(processes)]:
            process.wait()
        return processes / (time.perf_counter() - start)

    gain = statistics.median(rate(2) / rate(1) for _ in range(bench.runs))
    bench.note(f"ceiling: two separate sorts at once do {gain:.2f}x the work of one")


def run(bench: Bench) -> None:
    for title, kind, column in [
        ("BTREE, 20M random int64", "btree", tables.random_ints),
        ("BTREE, 20M UUID strings", "btree", tables.uuids),
        ("ZONEMAP, 20M random int64", "zonemap", tables.random_ints),
        ("ZONEMAP, 20M UUID strings", "zonemap", tables.uuids),
        ("BITMAP, 20M int64 of 100 values", "bitmap", tables.small_ints),
        ("BITMAP, 20M strings of 100 values", "bitmap", tables.categories),
    ]:
        if bench.case(title):
            table = tables.keys(bench, column)
            floor(bench, table, against_stock(bench, table, kind)["lancebeam"].added_bytes)

    if bench.case("BLOOMFILTER, 10M UUID strings"):
        table = tables.keys(bench, tables.uuids, 10_000_000, 10)
        floor(bench, table, against_stock(bench, table, "bloomfilter")["lancebeam"].added_bytes)

    for title, column in [("int64", tables.random_ints), ("UUID strings", tables.uuids)]:
        if bench.case(f"Settings of a BTREE on 20M {title}"):
            contenders = {
                "one segment": build("btree"),
                "twenty segments": build("btree", "--num_segments", 20),
                "one core": on_one_core(build("btree")),
                "256 MiB budget": build("btree", "--memory", "256MiB"),
            }
            bench.compare(tables.keys(bench, column), contenders)
            machine_scaling(bench)

    if bench.case("Refresh of a BTREE after 1% new rows"):
        refresh(bench)
