"""Writes the same rows as Parquet in many ways, and once as an Arrow stream."""

import random
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 3000
rng = random.Random(1)


def text():
    return "é" * rng.choice([0, 1, 15, 16, 17, 31, 32, 33, 200]) + "x" * rng.randrange(2)


LEAVES = {
    "i32": (pa.int32(), lambda: rng.randrange(-(2**31), 2**31)),
    "u64": (pa.uint64(), lambda: rng.choice([0, 5, 2**64 - 1])),
    "same": (pa.int64(), lambda: 7),
    "f32": (pa.float32(), rng.random),
    "f64": (pa.float64(), rng.random),
    "day": (pa.date32(), lambda: rng.randrange(-500, 500)),
    "at": (pa.timestamp("us"), lambda: rng.randrange(10**15)),
    "d5": (pa.decimal128(5, 2), lambda: Decimal(rng.randrange(-99999, 99999)).scaleb(-2)),
    "d15": (pa.decimal128(15, 0), lambda: Decimal(rng.randrange(-(10**14), 10**14))),
    "d38": (pa.decimal128(38, 0), lambda: Decimal(rng.randrange(-(10**37), 10**37))),
    "text": (pa.string(), text),
    "large": (pa.large_string(), lambda: str(rng.random())),
    "bytes": (pa.binary(), lambda: rng.randbytes(rng.randrange(70))),
}


def table(nulls):
    def maybe(make):
        return None if rng.random() < nulls else make()

    def lists(make, lengths):
        return [maybe(lambda: [maybe(make) for _ in range(rng.choice(lengths))]) for _ in range(ROWS)]

    columns = {name: pa.array([maybe(make) for _ in range(ROWS)], t) for name, (t, make) in LEAVES.items()}
    columns["tags"] = pa.array(lists(text, [0, 0, 1, 1, 3]), pa.list_(pa.string()))
    columns["long"] = pa.array(lists(rng.random, [0, 1, 40]), pa.large_list(pa.float64()))
    columns["vector"] = pa.array(lists(rng.random, [9]), pa.list_(pa.float32(), 9))
    return pa.table(columns)


def required(rows):
    fields = [field.with_nullable(False) for field in rows.schema]
    fields[-1] = fields[-1].with_type(pa.list_(pa.field("element", pa.float32(), nullable=False), 9))
    return rows.cast(pa.schema(fields))


folder = Path(sys.argv[1])
for nulls in [0, 0.02, 0.5, 1]:
    rows = table(nulls)
    small = {"row_group_size": 1100, "data_page_size": 300, "write_batch_size": 70}
    pq.write_table(rows, folder / f"{nulls}-default.parquet")
    pq.write_table(rows, folder / f"{nulls}-plain.parquet", use_dictionary=False, **small)
    pq.write_table(rows, folder / f"{nulls}-outgrown.parquet", dictionary_pagesize_limit=500, **small)
    pq.write_table(
        rows, folder / f"{nulls}-v2.parquet", data_page_version="2.0", store_decimal_as_integer=True, **small
    )
    pl.from_arrow(rows).write_parquet(folder / f"{nulls}-polars.parquet", data_page_size=2000)
    duckdb.from_arrow(rows).write_parquet(str(folder / f"{nulls}-duckdb.parquet"))
    if nulls == 0:
        pq.write_table(required(rows), folder / "0-required.parquet", **small)
    with pa.ipc.new_stream(folder / f"{nulls}.arrow", rows.schema) as out:
        out.write_table(rows)
