"""Keys of several columns, flags that are given twice, and what an update does to indexes."""

import shlex

import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from commands import files_of


def paragraphs(path):
    rows = range(1000)
    data = pa.table({"doc": [i // 10 for i in rows], "para": [i % 10 for i in rows], "label": ["old"] * 1000})
    return lance.write_dataset(data, path, max_rows_per_file=250)


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        ("para,label,doc", {"on": ["doc", "para"]}),
        ("Para,label,DOC", {"on": "doc, para"}),
        ("para,label,doc", {"on": ["para,doc", "para"], "columns": "label"}),
        ("p,label,d", {"on": "doc,para", "right_on": ["d", "p"]}),
        ("doc,label,para", {"on": ["doc", "para"], "right_on": "para,doc", "runner": "prism"}),
    ],
)
def test_update_on_two_columns(mergecolumns, tmp_path, header, flags):
    want = paragraphs(tmp_path / "t").to_table().to_pydict()
    want["label"][12], want["label"][993] = "a", "b"
    (tmp_path / "in").write_text(f"{header}\n2,a,1\n03,b,99\n,null,1\n11,none,1\n")
    summary = mergecolumns.json(dataset=tmp_path / "t", input=tmp_path / "in", update=True, **flags)
    assert (summary["rows_matched"], summary["input_rows_unmatched"]) == (2, 2)
    assert lance.dataset(tmp_path / "t").to_table().to_pydict() == want


def test_parts_stay_apart_and_nulls_match_nothing(mergecolumns, tmp_path):
    keys = {"a": ["x", "xy", "", "x", None, "x"], "b": ["yz", "z", "xyz", None, "x", ""]}
    lance.write_dataset(pa.table(keys), tmp_path / "t")
    pq.write_table(pa.table({"v": range(6), **keys}), tmp_path / "in")
    mergecolumns(dataset=tmp_path / "t", input=tmp_path / "in", on="a,b")
    assert lance.dataset(tmp_path / "t").to_table()["v"].to_pylist() == [0, 1, 2, None, None, 5]


def test_a_comma_in_a_name(mergecolumns, tmp_path):
    lance.write_dataset(pa.table({"a,b": [1, 2], "a": [2, 1], "b": [0, 0]}), tmp_path / "t")
    for i, (data, flags, want) in enumerate(
        [
            ({"a,b": [1]}, {"on": "a,b"}, [7, None]),
            ({"x,y": [1]}, {"on": "a", "right_on": "x,y"}, [None, 7]),
            ({"a": [1], "b": [0]}, {"on": ["a", "b"]}, [None, 7]),
            ({"a,b": [1], "b": [0]}, {"on": "b,`a,b`"}, [7, None]),
        ]
    ):
        pq.write_table(pa.table({**data, f"v{i}": [7]}), tmp_path / "in")
        mergecolumns(dataset=tmp_path / "t", input=tmp_path / "in", **flags)
        assert lance.dataset(tmp_path / "t").to_table()[f"v{i}"].to_pylist() == want


def test_refusals(mergecolumns, tmp_path):
    paragraphs(tmp_path / "t")
    (tmp_path / "in").write_text("doc,para,v\n1,2,3\n1,3,4\n1,2,5\n")
    before = files_of(tmp_path / "t")
    for flags, code, message in [
        ({}, 1, "more than one row whose doc is 1 and para is 2"),
        ({"on": "doc,label"}, 1, 'no column "label"'),
        ({"columns": "para"}, 1, "is the key"),
        ({"right_on": "doc"}, 2, "same number of columns"),
        ({"right_on": "doc,doc"}, 2, "one column twice"),
        ({"on": "doc,_rowid"}, 2, "cannot be a part of a key"),
        ({"on": ""}, 2, "--on is required"),
        ({"input": [tmp_path / "other", tmp_path / "in"]}, 2, "--input: it takes one value"),
        ({"column_type": ["v=int8", "v=string"]}, 2, "more than one type"),
        ({"input": [tmp_path / "in"] * 2, "threads": [1, 2]}, 1, "more than one row"),
    ]:
        flags = {"dataset": tmp_path / "t", "input": tmp_path / "in", "on": "doc,para"} | flags
        assert message in mergecolumns.fails(code=code, **flags)
    assert files_of(tmp_path / "t") == before


def test_one_input_column_is_not_two_parts_of_a_key(mergecolumns, tmp_path):
    lance.write_dataset(pa.table({"a_b": [1], "ab": [1]}), tmp_path / "t")
    (tmp_path / "in").write_text("a_b,v\n1,2\n")
    assert "two columns of the key" in mergecolumns.fails(
        dataset=tmp_path / "t", input=tmp_path / "in", on="a_b,ab"
    )


def test_an_update_names_the_indexes_that_lose_fragments(mergecolumns, buildindex, tmp_path):
    path = tmp_path / "it's a table"
    ds = paragraphs(path)
    ds.create_scalar_index("doc", "BTREE")
    ds.create_scalar_index("label", "BTREE", name="by label")
    ds.create_scalar_index("label", "INVERTED", name="words", block_size=256)
    (tmp_path / "in").write_text("doc,label\n1,a\n99,b\n")
    flags = {"dataset": path, "input": tmp_path / "in", "on": "doc", "update": True}

    def unindexed(name):
        return lance.dataset(path).stats.index_stats(name)["num_unindexed_fragments"]

    stale = mergecolumns.json(**flags)["stale_indexes"]
    assert {index["name"]: index["fragments"] for index in stale} == {"by label": 2, "words": 2}
    assert [unindexed(name) for name in ("doc_idx", "by label", "words")] == [0, 2, 2]
    buildindex(*shlex.split(stale[0]["refresh"])[1:])
    assert unindexed("by label") == 0
    text = mergecolumns(**flags)
    assert "Index by label no longer covers 2 fragments" in text and stale[0]["refresh"] in text
    assert "words" not in text
