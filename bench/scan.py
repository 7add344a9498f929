"""Full scans through lanceio beside pylance's."""

import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from bench import tables
from bench.harness import ROOT, Bench, Contender, pylance


@cache
def timer() -> Path:
    program = ROOT / "bin" / "timed"
    subprocess.run(["go", "build", "-o", program, "./bench/timed"], cwd=ROOT, check=True)
    return program


def timed(call: str, condition: str = "") -> Contender:
    """One of our library calls: scan, plan or read."""
    return lambda table: [timer(), call, table, condition]


def stock_scan(condition: str | None = None) -> Contender:
    """Streams the batches, at the size of ours, which is faster than pylance's default."""
    return pylance(f"for _ in ds.to_batches(filter={condition!r}, batch_size=65536): pass")


def floats(rng: np.random.Generator, rows: int) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(rng.random(rows * 128, dtype=np.float32), 128)


def run(bench: Bench) -> None:
    for title, column, rows in [
        ("Scan of 20M int64", tables.random_ints, tables.ROWS),
        ("Scan of 20M UUID strings", tables.uuids, tables.ROWS),
        ("Scan of 2M vectors of 128 floats", floats, 2_000_000),
    ]:
        if bench.case(title):
            contenders = {
                "lancebeam": timed("scan"),
                "pylance": pylance("for _ in ds.to_batches(): pass"),
                "pylance, large batches": stock_scan(),
            }
            bench.compare(tables.keys(bench, column, rows), contenders)
