"""Loading TPC-H's lineitem table from Parquet, beside pylance's write_dataset and lance-ray's write_lance."""

import subprocess
import sys
from pathlib import Path

import lance
import pyarrow as pa

from bench.cluster_peer import lance_ray
from bench.harness import Bench, ours, pylance, warm


def generate(folder: Path, scale: float) -> None:
    flags = [f"--scale-factor={scale}", "--tables=lineitem", f"--output-dir={folder}"]
    subprocess.run(
        [Path(sys.executable).with_name("tpchgen-cli"), "parquet", *flags], check=True, capture_output=True
    )


def run(bench: Bench) -> None:
    if not bench.case("Loading TPC-H lineitem, 20M rows of Parquet"):
        return
    source = bench.cached("lineitem", lambda path: generate(path, bench.rows(3340) / 1000))
    warm(source)
    # Each contender overwrites a table of one row, since the harness hands out copies of a table.
    table = bench.cached("one-row.lance", lambda path: lance.write_dataset(pa.table({"id": [0]}), path))
    contenders = {
        "lancebeam": ours("lancebeam", "load", "--input", source, "--mode", "overwrite"),
        "pylance": pylance(
            f"lance.write_dataset(pyarrow.dataset.dataset({str(source)!r}), sys.argv[1], mode='overwrite')",
            "import pyarrow.dataset",
        ),
        "lance-ray": lance_ray(
            f"write_lance(ray.data.read_parquet({str(source)!r}), sys.argv[1], mode='overwrite')"
        ),
    }
    results = bench.compare(table, contenders)
    counts = {name: lance.dataset(result.table).count_rows() for name, result in results.items()}
    if len(set(counts.values())) > 1:
        raise RuntimeError(f"the contenders wrote different numbers of rows: {counts}")
