"""Compaction beside pylance and lance-ray."""

from collections.abc import Callable
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

from bench import tables
from bench.cluster_peer import lance_ray
from bench.harness import Bench, Contender, measure, ours, pylance

FRAGMENT_ROWS = 20_000
INDEXED = ["id", "uuid"]
Columns = Callable[[np.random.Generator, int], dict[str, pa.Array]]


def mixed(rng: np.random.Generator, rows: int) -> dict[str, pa.Array]:
    items = pa.array(rng.integers(0, 1000, 3 * rows, np.int32))
    return {
        "id": tables.random_ints(rng, rows),
        "uuid": tables.uuids(rng, rows),
        "score": pa.array(rng.random(rows)),
        "tags": pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32) * 3, items),
    }


def vectors(rng: np.random.Generator, rows: int) -> dict[str, pa.Array]:
    values = pa.FixedSizeListArray.from_arrays(rng.standard_normal(rows * 128, np.float32), 128)
    return {"score": pa.array(rng.random(rows)), "v": values}


def table_of(bench: Bench, columns: Columns, rows: int, deleted: bool, index: str = "") -> Path:
    def write(path: Path) -> None:
        rng, size = np.random.default_rng(0), bench.rows(FRAGMENT_ROWS)
        batches = (pa.record_batch(columns(rng, size)) for _ in range(rows // FRAGMENT_ROWS))
        schema = pa.record_batch(columns(rng, 1)).schema
        dataset = lance.write_dataset(batches, path, schema, max_rows_per_file=size)
        if index == "ivf_pq":
            dataset.create_index("v", "IVF_PQ", num_partitions=64, num_sub_vectors=16)
        for column in INDEXED if index == "btree" else []:
            if rows > 10_000_000:  # which pylance would sort for many minutes
                measure(ours("buildindex", "--column", column, "--type", "btree")(path))
            else:
                dataset.create_scalar_index(column, "BTREE")
        if deleted:
            lance.dataset(path).delete("score < 0.1")

    return bench.cached(f"compact-{columns.__name__}-{rows}-{deleted}-{index}.lance", write)


def compact(*args: object) -> Contender:
    return ours("lancebeam", "compact", *args)


def compare(bench: Bench, table: Path, contenders: dict[str, Contender]) -> None:
    """Also checks that each leaves the rows and the coverage that there were."""
    before = lance.dataset(table)
    for name, result in bench.compare(table, contenders).items():
        after = lance.dataset(result.table)
        covered = [index.num_rows_indexed == after.count_rows() for index in after.describe_indices()]
        if after.count_rows() != before.count_rows() or after.version == before.version or not all(covered):
            raise RuntimeError(f"{name} did not compact the table, or lost rows or coverage")


def run(bench: Bench) -> None:
    everyone = {
        "lancebeam": compact(),
        "pylance": pylance("ds.optimize.compact_files()"),
        "lance-ray": lance_ray("compact_files(sys.argv[1], compaction_options={}, num_workers=2)"),
    }
    if bench.case("Compaction of 10M rows in 500 fragments, with two BTREEs"):
        compare(bench, table_of(bench, mixed, 10_000_000, True, "btree"), everyone)
    if bench.case("Compaction of 10M rows in 500 fragments, with no index"):
        compare(bench, table_of(bench, mixed, 10_000_000, True), everyone)
    if bench.case("Compaction of 1M x 128 vectors in 50 fragments, with IVF_PQ"):
        compare(bench, table_of(bench, vectors, 1_000_000, True, "ivf_pq"), everyone)
    if bench.case("Compaction of 1M x 128 vectors by copying pages"):
        copying = {
            "lancebeam": compact(),
            "lancebeam, re-encoding": compact("--compaction_mode", "reencode"),
            "pylance, binary copy": pylance("ds.optimize.compact_files(compaction_mode='force_binary_copy')"),
            "pylance": everyone["pylance"],
        }
        compare(bench, table_of(bench, vectors, 1_000_000, False), copying)
    if bench.case("Compaction of 20M rows with two BTREEs, in 256 MiB"):
        tight = {"lancebeam": compact("--memory", "256MiB")}
        compare(bench, table_of(bench, mixed, 20_000_000, True, "btree"), tight)
    if bench.case("Compaction of 100M rows in 5,000 fragments, with two BTREEs"):
        compare(bench, table_of(bench, mixed, 100_000_000, True, "btree"), {"lancebeam": compact()})
