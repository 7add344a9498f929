"""Planning and reading splits."""

import json
import statistics
import subprocess
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

from bench import tables
from bench.harness import ROOT, Bench, Result, measure
from bench.scalar import build
from bench.scan import stock_scan, timed


def seconds(result: Result) -> float:
    return float(result.report["call_seconds"])


def indexed(bench: Bench, table: Path) -> Path:
    copy = bench.copy(table, "indexed")
    measure(build("btree")(copy))
    return copy


def point_filter(bench: Bench) -> None:
    table = tables.keys(bench, tables.random_ints)
    condition = f"key = {lance.dataset(table).take([12345])['key'][0]}"
    plan = bench.compare(indexed(bench, table), {"plan, indexed": timed("plan", condition)})["plan, indexed"]
    scans = bench.compare(
        table, {"scan, lancebeam": timed("read", condition), "scan, pylance": stock_scan(condition)}
    )
    for name, scan in scans.items():
        bench.note(
            f"planning takes {1000 * seconds(plan):.1f} ms: {seconds(plan) / seconds(scan):.3f} of the {name}"
        )


def many_fragments(bench: Bench) -> None:
    times = []
    for fragments in (bench.rows(1000), bench.rows(10_000)):
        table = tables.keys(bench, tables.random_ints, fragments * 2000, fragments)
        [result] = bench.compare(table, {f"{fragments:,} fragments": timed("plan", "key > 0")}).values()
        times.append(seconds(result))
    bench.note(f"ten times the fragments take {times[1] / times[0]:.1f} times as long to plan")


def skewed(bench: Bench) -> None:
    def make(path: Path) -> None:
        tables.write(path, tables.random_ints, bench.rows(10_000_000), 1)
        tables.write(path, tables.random_ints, bench.rows(2_000_000), 500, mode="append")

    table = bench.cached("skewed.lance", make)
    command = [
        str(ROOT / "bin" / "plansplits"),
        f"--dataset={table}",
        f"--max_size_bytes={bench.rows(8 << 20)}",
    ]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    for name, sizes in {
        "splits": [json.loads(line)["bytes"] for line in lines],
        "one task per fragment": [file.stat().st_size for file in (table / "data").iterdir()],
    }.items():
        bench.note(
            f"{name:<24}{len(sizes):4} tasks, the largest {max(sizes) / statistics.mean(sizes):.2f}x the mean"
        )


def one_percent(bench: Bench) -> None:
    def make(path: Path) -> None:
        rng, rows = np.random.default_rng(0), bench.rows(tables.ROWS) // tables.FRAGMENTS
        for _ in range(tables.FRAGMENTS):
            columns = {
                "key": rng.integers(0, 100_000, rows),
                "value": rng.random(rows),
                "id": tables.uuids(rng, rows),
            }
            lance.write_dataset(pa.table(columns), path, mode="append" if path.exists() else "create")

    table, condition = bench.cached("three-columns.lance", make), "key < 1000"
    for name, each in {"no index": table, "BTREE": indexed(bench, table)}.items():
        bench.compare(
            each, {f"lancebeam, {name}": timed("read", condition), f"pylance, {name}": stock_scan(condition)}
        )


def run(bench: Bench) -> None:
    for title, case in [
        ("Planning a point filter on 20M rows", point_filter),
        ("Planning 1,000 and 10,000 fragments", many_fragments),
        ("Splits of one huge fragment and 500 small ones", skewed),
        ("Planning and reading 1% of 20M rows", one_percent),
    ]:
        if bench.case(title):
            case(bench)
