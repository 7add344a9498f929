"""A LanceDB table with six indexes, and the changes that it gets each day. The tests use it too."""

from pathlib import Path
from typing import Any

import lancedb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from lancedb.index import FTS, Bitmap, BTree, IvfPq, LabelList

NAME = "items"
DIMENSIONS = 32
WORDS = pa.array([f"w{i}x" for i in range(20_000)])
WORDS_A_ROW = 8
LABELS = pa.array([f"label-{i}" for i in range(200)])
KINDS = pa.array([f"kind-{i}" for i in range(50)])
CENTRES = np.random.default_rng(0).standard_normal((100, DIMENSIONS), np.float32)


def lists(values: pa.Array, length: int) -> pa.Array:
    return pa.ListArray.from_arrays(np.arange(0, len(values) + 1, length, dtype=np.int32), values)


def rows_of(rng: np.random.Generator, ids: Any, day: int) -> pa.Table:
    n = len(ids)
    # A word's frequency falls with its rank, as in prose.
    words = WORDS.take((len(WORDS) ** rng.random(n * WORDS_A_ROW)).astype(np.int32) - 1)
    vectors = CENTRES[rng.integers(0, len(CENTRES), n)] + rng.standard_normal((n, DIMENSIONS), np.float32) / 2
    columns = {
        "id": pa.array(ids, pa.int64()),
        "kind": KINDS.take(rng.integers(0, len(KINDS), n)),
        "changed": pa.array(day * 10**9 + np.arange(n)),
        "text": pc.binary_join(lists(words, WORDS_A_ROW), " "),
        "labels": lists(LABELS.take(rng.integers(0, len(LABELS), 2 * n)), 2),
        "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), DIMENSIONS),
    }
    return pa.table(columns)


def open_table(database: Path) -> Any:
    return lancedb.connect(database).open_table(NAME)


def create(database: Path, rows: int, stable_row_ids: bool) -> None:
    options = {"new_table_enable_stable_row_ids": str(stable_row_ids).lower()}
    data = rows_of(np.random.default_rng(0), np.arange(rows), 0)
    table = lancedb.connect(database, storage_options=options).create_table(NAME, data)
    table.create_index("id", config=BTree())
    table.create_index("kind", config=Bitmap())
    table.create_index("text", config=FTS())
    table.create_index("labels", config=LabelList())
    table.create_index("vector", config=IvfPq(num_sub_vectors=DIMENSIONS // 8))
    table.to_lance().create_scalar_index("changed", "ZONEMAP")  # which LanceDB has no call for


def change(database: Path, rows: int, day: int, share: float = 0.01) -> None:
    """Changes a share of `rows`: half of it in four appends, 30% in two upserts, and the rest in a delete."""
    table, rng, tenth = open_table(database), np.random.default_rng(day), round(rows * share / 10)
    first = rows + (day - 1) * 5 * tenth
    for ids in np.array_split(np.arange(first, first + 5 * tenth), 4):
        table.add(rows_of(rng, ids, day))
    chosen = rng.choice(first, 5 * tenth, replace=False)
    for ids in np.array_split(chosen[: 3 * tenth], 2):
        upsert = table.merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
        upsert.execute(rows_of(rng, ids, day))
    table.delete(f"id IN ({', '.join(map(str, chosen[3 * tenth :]))})")
