"""Filters whose rows are not a plain range of an index's keys, and filters on blobs."""

import lance
import numpy as np
import pyarrow as pa
import pytest
from splitting import plan, read

NAN = "CAST('NaN' AS double)"
PAYLOAD = np.uint64(0x7FFC << 48).view(np.float64)
FLOATS = [-PAYLOAD, -np.nan, -np.inf, -200.0, -0.0, 0.0, 0.1, 200.0, np.inf, np.nan, PAYLOAD]
CONDITIONS = [
    "> 100",
    "< -100",
    "<= 0",
    "!= 0.1",
    f"= {NAN}",
    f"> {NAN}",
    f"< {NAN}",
    "NOT BETWEEN -1 AND 1e4",
]


def ids(plansplits, path, condition):
    splits = plan(plansplits, path, filter=condition, columns="id")
    return read(plansplits, splits)["id"].to_pylist() if splits else []


@pytest.mark.parametrize("builder", ["ours", "stock"])
@pytest.mark.parametrize("kind", ["btree", "bitmap", "zonemap"])
def test_indexes_find_nans_of_either_sign(tmp_path, plansplits, buildindex, kind, builder):
    # Each value has a fragment to itself, and then one with an ordinary number.
    values = np.array([[x, x] for x in FLOATS] + [[x, 1.0] for x in FLOATS]).ravel()
    columns = {name: values.astype(name) for name in ["float16", "float32", "float64"]}
    dataset = lance.write_dataset(
        pa.table({"id": range(len(values)), **columns}), tmp_path, max_rows_per_file=2
    )
    for name in columns:
        if builder == "ours":
            buildindex(dataset=tmp_path, column=name, type=kind)
        else:
            dataset.create_scalar_index(name, kind.upper())
    dataset = lance.dataset(tmp_path)
    for name in columns:
        if builder == "ours" or kind != "zonemap":
            assert plansplits.json(dataset=tmp_path, explain=True, filter=f"{name} > 100")["indexes"], name
        for condition in (f"{name} {text}" for text in CONDITIONS):
            scanned = dataset.to_table(columns=["id"], filter=condition, use_scalar_index=False)[
                "id"
            ].to_pylist()
            assert ids(plansplits, tmp_path, condition) == scanned, condition
            indexed = dataset.to_table(columns=["id"], filter=condition)["id"].to_pylist()
            assert sorted(indexed) == scanned, f"stock Lance's indexed query: {condition}"


@pytest.mark.parametrize("version", ["2.0", "2.1", "2.2", "second generation"])
def test_a_blob_is_only_tested_for_null(tmp_path, plansplits, version):
    blobs = [b"a", None, b"", b"b"]
    field = pa.field("c", pa.large_binary(), metadata={"lance-encoding:blob": "true"})
    if version == "second generation":
        version, field, blobs = "2.2", lance.blob_field("c"), lance.blob_array(blobs)
    rows = pa.table({"id": range(4), "c": blobs}, pa.schema([("id", pa.int64()), field]))
    dataset = lance.write_dataset(rows, tmp_path, data_storage_version=version)
    for condition in ["c = X'61'", "c.size = 1", "c.data IS NULL", "coalesce(c, c) IS NULL", "c IN (NULL)"]:
        assert '"c" is a blob column' in plansplits.fails(dataset=tmp_path, filter=condition, code=2), (
            condition
        )
    for condition in ["c IS NULL", "c IS NOT NULL", "is_valid(c)"]:
        expected = dataset.to_table(columns=["id"], filter=condition)["id"].to_pylist()
        assert ids(plansplits, tmp_path, condition) == expected, condition
