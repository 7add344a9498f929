"""BLOOMFILTER, and ZONEMAP on columns that have no order."""

import datetime
import json

import lance
import numpy as np
import pyarrow as pa
import pytest
import tables
from commands import files_of
from judge import assert_agrees, coverage_of, literal, segments_of
from lance.file import LanceFileReader
from lance.indices import IndexConfig
from releases import stock

EQUALITY = ["key = 7", "key IN (3, 49, 1000)", "key IS NULL"]
NUMBERS = pa.array([None if i % 7 == 0 else i % 100 for i in range(300)])
TYPES = [
    *(pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()),
    *(pa.float32(), pa.float64(), pa.string(), pa.large_string(), pa.binary(), pa.large_binary()),
    *(
        pa.date32(),
        pa.date64(),
        pa.time32("s"),
        pa.time64("ns"),
        pa.timestamp("ms"),
        pa.timestamp("us", "UTC"),
    ),
]


def numbers_as(kind):
    if kind in (pa.binary(), pa.large_binary()):
        return NUMBERS.cast(pa.string()).cast(kind)
    if kind in (pa.date32(), pa.date64(), pa.time32("s")):
        narrow = NUMBERS.cast(pa.int32())
        return narrow.cast(kind) if pa.types.is_time(kind) else narrow.cast(pa.date32()).cast(kind)
    return NUMBERS.cast(kind)


def file_of(table, name):
    (segment,) = segments_of(table, name)
    (path,) = (table / "_indices" / segment.uuid).iterdir()
    return path


def zones_of(table, name):
    return LanceFileReader(str(file_of(table, name))).read_all().to_table()


def test_every_type_gives_stocks_filters(buildindex, tmp_path):
    data = pa.table({f"c{i}": numbers_as(kind) for i, kind in enumerate(TYPES)})
    dataset = tables.write(tmp_path, data, 2)
    for column in data.column_names:
        dataset.create_scalar_index(column, IndexConfig("bloomfilter", {"number_of_items": 64}), name="stock")
        theirs = zones_of(tmp_path, "stock")
        buildindex(dataset=tmp_path, column=column, type="bloomfilter", number_of_items=64, name="stock")
        assert zones_of(tmp_path, "stock") == theirs, data[column].type
        value = data[column][8]
        if not pa.types.is_time(value.type) and value.type != pa.timestamp("ms"):
            value = value.as_py()
            text = f"timestamp '{value:%F %T.%f}'" if isinstance(value, datetime.datetime) else literal(value)
            assert_agrees(tmp_path, column, [f"{column} = {text}", f"{column} IS NULL"], "stock")
        dataset = lance.dataset(tmp_path)
        dataset.drop_index("stock")


@pytest.mark.parametrize(("items", "probability"), [(1, 0.9), (1000, 0.01), (8192, 0.00057), (50_000, 1e-6)])
def test_settings_give_stocks_file(buildindex, tmp_path, items, probability):
    settings = {"number_of_items": items, "probability": probability}
    dataset = tables.write(tmp_path, pa.table({"key": np.arange(min(20 * items, 100_000))}), 2)
    dataset.create_scalar_index("key", IndexConfig("bloomfilter", settings), name="stock")
    buildindex(dataset=tmp_path, column="key", type="bloomfilter", name="ours", **settings)
    assert zones_of(tmp_path, "ours") == zones_of(tmp_path, "stock")
    ours, theirs = (file_of(tmp_path, name) for name in ("ours", "stock"))
    metadata = [LanceFileReader(str(path)).metadata().schema.metadata for path in (ours, theirs)]
    assert metadata[0] == metadata[1]
    assert ours.stat().st_size <= 1.1 * theirs.stat().st_size + 8192


def test_zeros_and_nulls(buildindex, tmp_path):
    tables.write(tmp_path, pa.table({"key": [4.5, -0.0, None]}), 3)
    buildindex(dataset=tmp_path, column="key", type="bloomfilter")
    assert_agrees(tmp_path, "key", ["key = 0.0", "key = 4.5", "key IS NULL"])
    assert_agrees(tmp_path, "key", ["key IS NOT NULL", "key != 4.5"], must_use=False)


@pytest.mark.parametrize("stable", [False, True])
def test_stocks_segment_is_refreshed_and_compacted(buildindex, compact, tmp_path, stable):
    dataset = tables.write(tmp_path, tables.rows(3000), 30, enable_stable_row_ids=stable)
    dataset.create_scalar_index("key", IndexConfig("bloomfilter", {"number_of_items": 500}))
    tables.append(tmp_path, tables.rows(1000, 3000)).delete("id % 5 = 0")
    assert "500 items" in buildindex.fails(
        dataset=tmp_path, name="key_idx", incremental=True, probability=0.1
    )
    buildindex(dataset=tmp_path, name="key_idx", incremental=True)
    assert_agrees(tmp_path, "key", EQUALITY)

    compact(dataset=tmp_path, target_rows_per_fragment=1500)
    assert coverage_of(tmp_path, "key_idx") == [
        [f.fragment_id for f in lance.dataset(tmp_path).get_fragments()]
    ]
    assert len(zones_of(tmp_path, "key_idx")) <= 10
    buildindex("verify", dataset=tmp_path, name="key_idx")
    assert_agrees(tmp_path, "key", EQUALITY)

    tables.append(tmp_path, tables.rows(100, 4000)).optimize.optimize_indices()
    assert buildindex.json("verify", dataset=tmp_path, name="key_idx")["uncovered_rows"] == 0
    if stable:
        stock("14", tmp_path, f"judge.assert_agrees(path, 'key', {EQUALITY})")


def test_it_stands_beside_a_btree_and_narrows_splits(buildindex, plansplits, tmp_path):
    ids = np.random.default_rng(0).permutation(4000)
    tables.write(tmp_path, pa.table({"id": ids}), 2)
    buildindex(dataset=tmp_path, column="id", type="bloomfilter", number_of_items=100)
    for condition, most in [("id = 5", 200), ("id IN (5, 6, 7, 3000)", 500), ("id < 5", 4000)]:
        explained = plansplits.json(dataset=tmp_path, filter=condition, explain=True)
        assert len(explained["indexes"] or []) == (most < 4000)
        splits = plansplits(dataset=tmp_path, filter=condition)
        assert sum(json.loads(line)["rows"] for line in splits.splitlines()) <= most
        rows = plansplits("read", "-", format="csv", stdin=splits).split()[1:]
        assert list(map(int, rows)) == lance.dataset(tmp_path).to_table(filter=condition)["id"].to_pylist()
    assert buildindex.json(dataset=tmp_path, column="id", type="btree")["name"] == "id_idx_2"


def test_verify_finds_a_value_that_a_filter_lacks(buildindex, tmp_path):
    for name, last in [("right", 3), ("wrong", 4)]:
        tables.write(tmp_path / name, pa.table({"key": [1, 2, last]}), 1)
        buildindex(dataset=tmp_path / name, column="key", type="bloomfilter")
    file_of(tmp_path / "right", "key_idx").write_bytes(file_of(tmp_path / "wrong", "key_idx").read_bytes())
    done = buildindex.run("verify", dataset=tmp_path / "right", name="key_idx")
    assert done.returncode == 1
    assert "row 2: the row's value is missing from its zone's filter" in done.stdout + done.stderr


def test_bad_input_changes_nothing(buildindex, tmp_path):
    tables.write(tmp_path, pa.table({"key": [1], "flag": [True], "tags": [[1]], "none": pa.nulls(1)}), 1)
    before = files_of(tmp_path)
    for column, kind in [("flag", "bloomfilter"), ("tags", "bloomfilter"), ("none", "zonemap")]:
        assert "is not supported" in buildindex.fails(dataset=tmp_path, column=column, type=kind)
    for flags, cause in [({"probability": 1}, "between 0 and 1"), ({"number_of_items": 10**9}, "of memory")]:
        flags |= {"dataset": tmp_path, "column": "key", "type": "bloomfilter", "memory": "256MiB"}
        assert cause in buildindex.fails(code=2, **flags)
    assert files_of(tmp_path) == before


def unordered_columns(version):
    def column(value, kind=None):
        return pa.array([None if i % 3 == 1 else value for i in range(60)], kind)

    words = pa.array([None if i % 3 == 1 else "abc"[i // 20] for i in range(60)]).dictionary_encode()
    members = [pa.field("a", pa.int64(), nullable=False), pa.field("w", words.type)]
    mask = None if version == "2.0" else words.is_null()
    return pa.table(
        {
            "id": range(60),
            "word": words,
            "tags": column([{"a": 1}, {"a": None}]),
            "vector": column([1.0, 2.0], pa.list_(pa.float32(), 2)),
            "pair": pa.StructArray.from_arrays([pa.array(range(60)), words], fields=members, mask=mask),
        }
        | ({} if version == "2.0" else {"map": column([("a", 1)], pa.map_(pa.string(), pa.int32()))})
    )


@pytest.mark.parametrize("version", ["2.0", "2.2"])
def test_zonemap_of_dictionaries_and_nested_columns(buildindex, compact, tmp_path, version):
    data = unordered_columns(version)
    columns = data.column_names[1:]
    tables.write(tmp_path, data, 3, data_storage_version=version)
    for column in columns:
        summary = buildindex.json(dataset=tmp_path, column=column, type="zonemap", rows_per_zone=2)
        assert "only tests for null" in summary["warnings"][0]

    def check():
        assert_agrees(tmp_path, "word", ["word = 'b'", "word > 'a'"])
        for column in columns:
            assert_agrees(tmp_path, column, [f"{column} IS NULL", f"{column} IS NOT NULL"])

    check()
    # Stock Lance adds zones, and the compaction cuts some down to a null and others to a value.
    tables.append(tmp_path, data).optimize.optimize_indices()
    lance.dataset(tmp_path).delete("id % 4 = 1")
    compact(dataset=tmp_path)
    check()
    for column in columns:
        assert buildindex.json("verify", dataset=tmp_path, name=f"{column}_idx")["uncovered_rows"] == 0


def test_lance_8_would_lose_rows_through_a_zonemap_without_bounds(buildindex, tmp_path):
    stock("8", tmp_path, "lance.write_dataset(pa.table({'tags': [[1]]}), path)")
    assert "lose rows" in buildindex.fails(dataset=tmp_path, column="tags", type="zonemap")
