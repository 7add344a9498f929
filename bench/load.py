"""Loading TPC-H's lineitem table from Parquet, beside pylance's write_dataset and lance-ray's write_lance."""

import subprocess
import sys
from pathlib import Path

import lance
import pyarrow as pa

from bench.cluster_peer import lance_ray
from bench.harness import Bench, Contender, ours, pylance, warm

# Without this copy lance-ray panics, since Ray does not align decimals.
ALIGN = (
    "map_batches(lambda t: t.from_batches([b.copy_to(__import__('pyarrow').default_cpu_memory_manager()) "
    "for b in t.to_batches()]), batch_format='pyarrow', batch_size=None)"
)


def generate(folder: Path, scale: float) -> None:
    flags = [f"--scale-factor={scale}", "--tables=lineitem", f"--output-dir={folder}"]
    subprocess.run(
        [Path(sys.executable).with_name("tpchgen-cli"), "parquet", *flags], check=True, capture_output=True
    )


def lineitem(bench: Bench) -> Path:
    return bench.cached("lineitem", lambda path: generate(path, bench.rows(3340) / 1000))


def run(bench: Bench) -> None:
    if not bench.case("Loading TPC-H lineitem, 20M rows of Parquet"):
        return
    source = lineitem(bench)
    warm(source)
    # The harness hands out copies of a table, so each contender creates its own inside one.
    table = bench.cached("one-row.lance", lambda path: lance.write_dataset(pa.table({"id": [0]}), path))
    files, new = repr(str(source)), "sys.argv[1] + '/new'"
    contenders: dict[str, Contender] = {
        "lancebeam": lambda copy: ours("lancebeam", "load", "--input", source)(copy / "new"),
        "pylance": pylance(
            f"lance.write_dataset(pyarrow.dataset.dataset({files}), {new})", "import pyarrow.dataset"
        ),
        "lance-ray": lance_ray(f"write_lance(ray.data.read_parquet({files}).{ALIGN}, {new})"),
    }
    results = bench.compare(table, contenders)
    counts = {name: lance.dataset(result.table / "new").count_rows() for name, result in results.items()}
    if len(set(counts.values())) > 1:
        raise RuntimeError(f"the contenders wrote different numbers of rows: {counts}")
