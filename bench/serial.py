"""Each job's serial seconds, from an execution trace, and what they allow on 64 cores.

A job runs with 64 threads and the memory that goes with them, on however many cores there are.
"""

import json
import shutil
import subprocess
from functools import cache
from pathlib import Path

import lance
import pyarrow as pa

from bench import columns, compact, load, passages, scale, tables
from bench.harness import ROOT, Bench, Contender, measure, ours, warm
from bench.scalar import build

MANY = ["--threads", 64, "--memory", "12GiB"]


@cache
def reader() -> Path:
    program = ROOT / "bin" / "timeline"
    subprocess.run(["go", "build", "-o", program, "./bench/timeline"], cwd=ROOT, check=True)
    return program


def traced(bench: Bench, table: Path, contender: Contender) -> None:
    copy, trace = bench.copy(table, "serial"), bench.data / "trace"
    warm(table)
    measure([*contender(copy), "--execution_trace", trace])
    shutil.rmtree(copy)
    found = json.loads(subprocess.run([reader(), trace], check=True, capture_output=True).stdout)
    bench.note(
        f"{found['work']:.1f} s of work, {found['serial']:.2f} s of it serial; "
        f"{found['on_many_cores']:.2f} s on 64 cores, {found['work'] / found['on_many_cores']:.0f}x; "
        f"and {found['disk']:.2f} s waiting for the disk alone"
    )
    costs = ", ".join(f"{cost['function']} {cost['seconds']:.2f} s" for cost in found["largest"][:4])
    bench.note(f"cores are idle in {costs}")


def repeat(source: Path, times: int, folder: Path) -> None:
    folder.mkdir()
    for i, file in enumerate(list(source.iterdir()) * times):
        (folder / f"{i}.parquet").hardlink_to(file)


def run(bench: Bench) -> None:
    if bench.case("Serial: BTREE, 200M int64"):
        traced(bench, tables.keys(bench, tables.random_ints, 200_000_000, 200), build("btree", *MANY))
    if bench.case("Serial: BITMAP, 200M int64 of 100 values"):
        traced(bench, tables.keys(bench, tables.small_ints, 200_000_000, 200), build("bitmap", *MANY))
    if bench.case("Serial: ZONEMAP, 200M int64"):
        traced(bench, tables.keys(bench, tables.random_ints, 200_000_000, 200), build("zonemap", *MANY))
    if bench.case("Serial: INVERTED, 5M passages"):
        traced(bench, passages.gcide(bench, times=10), build("inverted", *MANY, column="text"))
    for kind, millions in [("ivf_pq", 10), ("ivf_hnsw_sq", 2)]:
        if bench.case(f"Serial: {kind.upper()}, {millions}M x 128"):
            traced(bench, scale.vector_table(bench, millions * 1_000_000), build(kind, *MANY, column="v"))
    if bench.case("Serial: compaction of 20M rows with two BTREEs"):
        table = compact.table_of(bench, compact.mixed, 20_000_000, True, "btree")
        traced(bench, table, compact.compact(*MANY))
    if bench.case("Serial: merge of 20M tags on UUID keys"):
        table = tables.keys(bench, tables.uuids)
        rows = columns.input_of(bench, table, "key", tables.categories)
        traced(bench, table, ours("mergecolumns", "--input", rows, "--on", "key", "--right_on", "at", *MANY))
    if bench.case("Serial: load of TPC-H lineitem five times over, 100M rows"):
        table = bench.cached("one-row.lance", lambda path: lance.write_dataset(pa.table({"id": [0]}), path))
        source = bench.cached("lineitem-5", lambda folder: repeat(load.lineitem(bench), 5, folder))
        command = ours("lancebeam", "load", "--input", source, *MANY)
        traced(bench, table, lambda copy: command(copy / "new"))
