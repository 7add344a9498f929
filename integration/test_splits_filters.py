"""Filters that are more than a range of an index's keys: NaNs, lists, substrings, JSON and row versions."""

import json
import subprocess

import lance
import numpy as np
import pyarrow as pa
import pytest
from lance.indices import IndexConfig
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


def stock_ids(dataset, condition):
    return dataset.to_table(columns=["id"], filter=condition, use_scalar_index=False)["id"].to_pylist()


def events(start, end):
    texts = ["The quick fox", "a lazy DOG", "Crème brûlée", "ſtraße \u212aelvin", "fox", "", None]
    tags = [["a", "b"], ["b", None], [], None, ["c"], ["a", "a"]]
    documents = [
        {"n": 1, "s": "x"},
        {"n": 7, "f": 0.5},
        {"n": None, "f": -0.0, "s": "y"},
        {"f": 2},
        [1],
        None,
    ]
    rows = range(start, end)
    return pa.table(
        {
            "id": rows,
            "text": [texts[i % 7] for i in rows],
            "tags": [tags[i % 6] for i in rows],
            "codes": pa.array([[i % 5, 100] for i in rows], pa.large_list(pa.int8())),
            "doc": pa.array([documents[i % 6] and json.dumps(documents[i % 6]) for i in rows], pa.json_()),
        }
    )


# Each filter has the indexes that it must use.
INDEXED = {
    "array_has(tags, 'a')": ["tags"],
    "array_has_all(tags, ['a', 'b']) OR array_has_any(codes, [3, 1000])": ["codes", "tags"],
    "NOT array_has(tags, 'a')": [],
    "contains(text, 'fox') AND text ILIKE '%QUICK%'": ["text"],
    "text ILIKE 'str%kel%' OR text LIKE '%ûlée' OR regexp_match(text, 'a +lazy')": ["text"],
    "text LIKE 'Crè%'": ["text"],
    "contains(text, 'cat')": ["text"],
    "contains(text, 'ox') AND NOT contains(text, 'quick')": [],
    "json_get_int(doc, 'n') > 1 OR json_get_int(doc, 'n') IS NULL": ["n"],
    "json_get_float(doc, 'f') = 0 OR json_get_string(doc, 's') != 'y'": ["f", "s"],
    "json_get_float(doc, 'n') > 1.5 AND json_get_int(doc, 'f') = 1": [],
}


@pytest.mark.parametrize(("builder", "stable"), [("ours", False), ("stock", False), ("stock", True)])
def test_list_substring_and_json_indexes_are_used(tmp_path, plansplits, buildindex, builder, stable):
    dataset = lance.write_dataset(events(0, 84), tmp_path, max_rows_per_file=42, enable_stable_row_ids=stable)
    for name, kind in {"tags": "label_list", "codes": "label_list", "text": "ngram"}.items():
        if builder == "ours":
            buildindex(dataset=tmp_path, column=name, name=name, type=kind)
        else:
            dataset.create_scalar_index(name, kind.upper(), name=name)
    for key, inner in {"n": "btree", "f": "btree", "s": "bitmap"}.items():
        settings = {"path": key, "target_index_type": inner}
        if builder == "ours":
            buildindex(dataset=tmp_path, column="doc", name=key, type="json", **settings)
        else:
            dataset.create_scalar_index("doc", IndexConfig("json", settings), name=key)
    dataset = lance.dataset(tmp_path)
    dataset.delete("id % 11 = 0")
    dataset.update({"text": "'a cat'", "tags": "['c']"}, "id IN (6, 7)")
    dataset = lance.write_dataset(events(84, 100), tmp_path, mode="append")
    for condition, used in INDEXED.items():
        explained = plansplits.json(dataset=tmp_path, explain=True, filter=condition)
        assert [index["name"] for index in explained["indexes"]] == used, condition
        assert ids(plansplits, tmp_path, condition) == stock_ids(dataset, condition), condition
    condition = "array_has(tags, 'c') AND id < 84"
    planned = plan(plansplits, tmp_path, filter="array_has(tags, 'c')", columns="id")
    assert sum(split["rows"] for split in planned) == len(stock_ids(dataset, condition)) + 16


def test_row_versions_are_read_and_filtered(tmp_path, plansplits):
    names = ["id", "_row_created_at_version", "_row_last_updated_at_version"]
    lance.write_dataset(events(0, 40), tmp_path / "t", max_rows_per_file=15, enable_stable_row_ids=True)
    dataset = lance.write_dataset(events(40, 60), tmp_path / "t", mode="append")
    dataset.update({"text": "'new'"}, "id % 7 = 0")
    dataset.optimize.compact_files()
    dataset.delete("id % 5 = 0")
    for condition in ["true", f"{names[2]} > 1", f"{names[1]} = 1 AND {names[2]} > {names[1]}"]:
        expected = dataset.to_table(columns=names, filter=condition)
        splits = plan(plansplits, tmp_path / "t", filter=condition, columns=",".join(names), max_row_count=9)
        assert read(plansplits, splits).to_pydict() == expected.to_pydict(), condition
        assert ids(plansplits, tmp_path / "t", condition) == expected["id"].to_pylist(), condition
    lance.write_dataset(events(0, 5), tmp_path / "plain")
    for flags in [{"filter": f"{names[1]} = 1"}, {"columns": names[2]}]:
        assert "stable row ids" in plansplits.fails(dataset=tmp_path / "plain", code=2, **flags)


def test_a_filter_comes_from_a_file(tmp_path, plansplits):
    path, file = tmp_path / "t", tmp_path / "filter.sql"
    lance.write_dataset(events(0, 10), path)
    file.write_text(f"-- wanted\nid IN ({', '.join(map(str, range(7, 40_000)))})\n", encoding="utf-8-sig")
    assert read(plansplits, plan(plansplits, path, filter_file=file))["id"].to_pylist() == [7, 8, 9]
    piped = subprocess.run(
        plansplits.argv(dataset=path, filter_file="-"), input=b"id = 3", capture_output=True
    )
    assert read(plansplits, [json.loads(piped.stdout)])["id"].to_pylist() == [3]
    assert "not both" in plansplits.fails(dataset=path, filter_file=file, filter="true", code=2)
    file.write_text("\n")
    assert "is empty" in plansplits.fails(dataset=path, filter_file=file, code=2)
    assert "cannot read the filter" in plansplits.fails(dataset=path, filter_file=tmp_path / "none")


def test_only_a_filter_that_the_first_release_would_misread_raises_the_format(tmp_path, plansplits):
    table = pa.table({"id": [1], "f": [1.0], "s": ["1"], "t": pa.array([0], pa.timestamp("s", "+01:00"))})
    lance.write_dataset(table, tmp_path).create_scalar_index("f", "BTREE")
    formats = {
        "id = 1 AND lower(s) = '1' AND t < now()": 1,
        "f > 0": 1,  # the index leaves nothing to refine
        "id = 1 AND f * 2 > 0": 2,
        "t = timestamp '1970-01-01T00:00:00Z'": 2,
        "TRY_CAST(s AS int) = 1": 2,
    }
    for condition, number in formats.items():
        splits = plan(plansplits, tmp_path, filter=condition, columns="id")
        assert [split["format"] for split in splits] == [number], condition
        assert read(plansplits, splits)["id"].to_pylist() == [1], condition
