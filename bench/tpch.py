"""BTREE on TPC-H's lineitem table, at a scale that gives about 20M rows."""

import subprocess
import sys
import tempfile
from pathlib import Path

import lance
import pyarrow.dataset

from bench.harness import Bench
from bench.scalar import against_stock, floor

COLUMNS = ["l_orderkey", "l_shipdate", "l_comment"]


def write(path: Path, scale: float) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        generator = Path(sys.executable).with_name("tpchgen-cli")
        flags = [f"--scale-factor={scale}", "--tables=lineitem", f"--output-dir={folder}"]
        subprocess.run([generator, "parquet", *flags], check=True, capture_output=True)
        lance.write_dataset(pyarrow.dataset.dataset(folder).scanner(columns=COLUMNS).to_reader(), path)


def run(bench: Bench) -> None:
    for column in COLUMNS:
        if bench.case(f"BTREE, TPC-H lineitem, {column}"):
            table = bench.cached("lineitem.lance", lambda path: write(path, bench.rows(3340) / 1000))
            floor(bench, table, against_stock(bench, table, "btree", column)["lancebeam"].added_bytes)
