"""Seeded tables with random columns and histories, and what must survive their upkeep."""

import datetime
import decimal
import json
import random

import lance
import numpy as np
import pyarrow as pa
from judge import assert_agrees

PACKED = {"lance-encoding:packed": "true"}
BLOB = {"lance-encoding:blob": "true"}


def maybe(rng, value):
    return None if rng.random() < 0.15 else value


def word(rng):
    return "".join(rng.choices("abcdé ", k=rng.randrange(12)))


def column(name, kind, make, since="0.1", metadata=None, nullable=True):
    return pa.field(name, kind, nullable, metadata), make, since


POINT = pa.struct([("x", pa.int32()), ("y", pa.float64())])
COLUMNS = [
    column("text", pa.string(), lambda r: maybe(r, word(r) + ".")),
    column("large", pa.large_binary(), lambda r: r.randbytes(1 + r.randrange(300))),
    column("flag", pa.bool_(), lambda r: maybe(r, r.random() < 0.5), "2.0"),
    column("money", pa.decimal128(9, 2), lambda r: maybe(r, decimal.Decimal(r.randrange(9999)) / 100), "2.0"),
    column("day", pa.date32(), lambda r: datetime.date(2020, 1, 1 + r.randrange(28))),
    column("none", pa.null(), lambda r: None, "2.0"),
    column("list", pa.list_(pa.int16()), lambda r: maybe(r, [maybe(r, 3)] * r.randrange(4)), "2.0"),
    column("words", pa.large_list(pa.string()), lambda r: [word(r) for _ in range(r.randrange(3))], "2.0"),
    column("point", POINT, lambda r: {"x": r.randrange(9), "y": r.random()}),
    column(
        "path", pa.list_(POINT), lambda r: maybe(r, [{"x": 1, "y": maybe(r, 2.0)}] * r.randrange(3)), "2.1"
    ),
    column("colour", pa.dictionary(pa.int16(), pa.string()), lambda r: maybe(r, r.choice("rgb")), "2.0"),
    column("doc", pa.json_(), lambda r: maybe(r, json.dumps({"a": r.randrange(9)})), "2.0"),
    column("map", pa.map_(pa.string(), pa.int32()), lambda r: maybe(r, [("k", r.randrange(9))]), "2.2"),
    column(
        "zstd", pa.string(), lambda r: maybe(r, word(r) * 9), "2.0", {"lance-encoding:compression": "zstd"}
    ),
    column("lz4", pa.int64(), lambda r: r.randrange(1 << 40), "2.1", {"lance-encoding:compression": "lz4"}),
    column("packed", POINT, lambda r: {"x": r.randrange(9), "y": r.random()}, "2.0", PACKED),
    column("blob", pa.large_binary(), lambda r: maybe(r, r.randbytes(r.randrange(3) * 50)), "2.0", BLOB),
]
KINDS = {
    "key": ["btree", "bitmap", "zonemap"],
    "v": ["ivf_flat", "ivf_sq", "ivf_pq", "ivf_rq", "ivf_hnsw_flat"],
}


class History:
    """A table of id, key, v and a few more columns, which stock Lance and buildindex change at random."""

    def __init__(self, path, seed, buildindex):
        self.path, self.rng, self.buildindex, self.next_id = path, random.Random(seed), buildindex, 0
        self.version = ["2.0", "2.1", "2.2"][seed % 3]
        self.stable = seed // 3 % 2 == 1
        self.columns = self.rng.sample([c for c in COLUMNS if c[2] <= self.version], 4)
        options = {"data_storage_version": self.version, "enable_stable_row_ids": self.stable}
        lance.write_dataset(self.rows(600), path, max_rows_per_file=self.rng.choice([50, 170]), **options)

    def rows(self, count):
        rng, ids = self.rng, range(self.next_id, self.next_id + count)
        self.next_id += count
        points = np.random.default_rng(ids[0]).standard_normal(count * 8).astype("f4")
        keys = pa.array([maybe(rng, rng.randrange(40)) for _ in ids], pa.int64())
        data = pa.table({"id": ids, "key": keys, "v": pa.FixedSizeListArray.from_arrays(points, 8)})
        for field, make, _ in self.columns:
            data = data.append_column(field, pa.array([make(rng) for _ in ids], field.type))
        return data

    @property
    def dataset(self):
        return lance.dataset(self.path)

    def some(self):
        step = self.rng.choice([3, 11, 40])
        start = self.rng.randrange(self.next_id)
        return self.rng.choice([f"id % {step} = {start % step}", f"id BETWEEN {start} AND {start + 70}"])

    def append(self):
        lance.write_dataset(self.rows(self.rng.choice([1, 30, 200])), self.path, mode="append")

    def delete(self):
        self.dataset.delete(self.some())

    def update(self):
        if not any(field.name == "blob" for field, _, _ in self.columns):
            self.dataset.update({"key": str(self.rng.randrange(40))}, where=self.some())

    def add_column(self):
        self.dataset.add_columns({"extra": "id * 2"})
        if self.rng.random() < 0.5:
            self.dataset.drop_columns(["extra"])
        else:
            self.dataset.alter_columns({"path": "extra", "name": f"extra{self.dataset.version}"})

    def index(self):
        column = self.rng.choice(list(KINDS))
        kind = self.rng.choice(KINDS[column])
        vector = {"num_partitions": 2} | ({"num_sub_vectors": 2, "num_bits": 4} if kind == "ivf_pq" else {})
        settings = vector if column == "v" else {}
        if self.rng.random() < 0.5:
            self.buildindex(dataset=self.path, column=column, type=kind, num_segments=3, **settings)
        elif column == "v":
            self.dataset.create_index(column, kind.upper(), replace=True, **settings)
        else:
            self.dataset.create_scalar_index(column, kind.upper(), name="key_idx", replace=True)

    def refresh(self):
        for name in coverage(self.dataset):
            self.buildindex(dataset=self.path, name=name, incremental=True)

    def compact_later(self):
        """Leaves a fragment-reuse index."""
        if not self.stable:
            self.dataset.optimize.compact_files(target_rows_per_fragment=120, defer_index_remap=True)

    def change(self, steps):
        common = [self.append, self.delete, self.update, self.index, self.refresh]
        for step in self.rng.choices([*common, *common, self.add_column, self.compact_later], k=steps):
            step()


def contents(dataset):
    """Every row by id, with its blobs, and with its stable id and versions if it has them."""
    lineage = ["_rowid", "_row_created_at_version", "_row_last_updated_at_version"]
    columns = dataset.schema.names + (lineage if dataset.has_stable_row_ids else [])
    return {row["id"]: row for row in dataset.to_table(columns, blob_handling="all_binary").to_pylist()}


def coverage(dataset):
    """The ids of the rows that each index covers."""
    ids = {f.fragment_id: f.to_table(columns=["id"])["id"].to_pylist() for f in dataset.get_fragments()}
    return {
        index.name: {i for s in index.segments for f in s.fragment_ids for i in ids.get(f, [])}
        for index in dataset.describe_indices()
        if not index.name.startswith("__")
    }


def assert_indexes_agree(dataset):
    covered = coverage(dataset)
    if "key_idx" in covered:
        assert_agrees(dataset, "key", must_use=bool(covered["key_idx"]))
    if "v_idx" in covered:
        search = {"column": "v", "q": np.ones(8, "f4"), "k": 20}
        thorough = search | {"nprobes": 99, "refine_factor": dataset.count_rows()}
        found, exact = (
            dataset.to_table(["id"], nearest=n) for n in [thorough, search | {"use_index": False}]
        )
        assert found["id"].equals(exact["id"])
        everything = dataset.to_table(["id"], nearest=search | {"k": dataset.count_rows(), "nprobes": 99})
        assert sorted(everything["id"].to_pylist()) == sorted(dataset.to_table(["id"])["id"].to_pylist())
