"""Computes a column in a pool of worker processes, and merges it into the table.

    python examples/worker_pool.py db/readings.lance

Each worker is sent a split, reads it by itself, and returns the new values with their rows' addresses.
With Ray, Dask or a PyTorch DataLoader, hand out the splits in the same way.
"""

import multiprocessing
import sys

import lancebeam
import pyarrow as pa
import pyarrow.compute as pc

SCHEMA = pa.schema({"_rowaddr": pa.uint64(), "fahrenheit": pa.float64()})


def compute(split: lancebeam.Split) -> list[pa.RecordBatch]:
    # The pool fills the cores, so each reader takes one.
    with lancebeam.read_split(split, threads=1) as batches:
        return [
            pa.record_batch(
                [batch["_rowaddr"], pc.add(pc.multiply(batch["celsius"], 1.8), 32)], schema=SCHEMA
            )
            for batch in batches
        ]


def main(uri: str) -> None:
    splits = lancebeam.plan_splits(uri, ["_rowaddr", "celsius"], "celsius IS NOT NULL", max_row_count=100_000)
    if not splits:
        sys.exit("no row has a temperature")
    # Arrow runs threads, and a process with threads is not safe to fork.
    with multiprocessing.get_context("spawn").Pool() as pool:
        batches = (batch for computed in pool.imap_unordered(compute, splits) for batch in computed)
        values = pa.RecordBatchReader.from_batches(SCHEMA, batches)
        # An address means something only at the version that it was read from.
        merged = lancebeam.merge_columns(uri, values, "_rowaddr", version=splits[0].version)
    print(f"{len(splits)} splits gave {merged.rows_matched} rows a value, in version {merged.version}")


if __name__ == "__main__":
    main(sys.argv[1])
