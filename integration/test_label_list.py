"""LABEL_LIST indexes, judged by stock Lance."""

import datetime
import decimal
import struct

import lance
import numpy as np
import pyarrow as pa
import pytest
import tables
from commands import files_of
from judge import assert_agrees, segments_of
from lance.file import LanceFileReader
from releases import stock


def filters(a="'oak'", b="'new'", column="tags"):
    return [
        f"array_has_any({column}, [{a}, {b}])",
        f"array_has_all({column}, [{a}, {b}])",
        f"NOT array_has_any({column}, [{a}])",
        f"array_has({column}, {b})",
    ]


def rows(count):
    labels = np.random.default_rng(0).choice(["oak", "elm", "", None], (count, 3)).tolist()
    return pa.table(
        {"id": range(count), "tags": [labels[i][: i % 4] if i % 9 else None for i in range(count)]}
    )


def file_of(path, name):
    (segment,) = segments_of(path, name)
    return path / "_indices" / segment.uuid / "bitmap_page_lookup.lance"


def contents(path, name):
    reader = LanceFileReader(str(file_of(path, name)))
    table = reader.read_all().to_table()
    return table.schema, table.schema.metadata, str(table.to_pydict()), reader.read_global_buffer(1)


def test_nulls_and_empty_lists(buildindex, tmp_path):
    tables.write(tmp_path, pa.table({"tags": [["oak", None], ["oak"], ["elm", None], None, []]}), 2)
    assert buildindex.json(dataset=tmp_path, column="tags", type="label_list")["rows_read"] == 5
    assert_agrees(tmp_path, "tags", filters(b="'elm'"))
    assert_agrees(
        tmp_path, "tags", ["array_has_all(tags, [])", "array_has_any(tags, [NULL])"], must_use=False
    )


DAY = datetime.date(2020, 1, 1)
ELEMENTS = {
    "large_text": (pa.large_string(), "", "oak"),
    "bytes": (pa.binary(), b"\xff", b""),
    "uuid": (pa.binary(16), b"a" * 16, b"b" * 16),
    "flag": (pa.bool_(), True, False),
    "small": (pa.int8(), -1, 1),
    "big": (pa.uint64(), 2**64 - 1, 0),
    "zeros": (pa.float64(), -0.0, 0.0),
    "nan": (pa.float32(), float("nan"), float("-inf")),
    "price": (pa.decimal128(5, 2), decimal.Decimal("-1.5"), decimal.Decimal(2)),
    "day": (pa.date32(), DAY, DAY.replace(year=1960)),
    "moment": (pa.timestamp("us", "UTC"), 5, -5),
    "category": (pa.dictionary(pa.int8(), pa.string()), "oak", "elm"),
    "code": (pa.dictionary(pa.uint32(), pa.int64()), 7, -7),
}


def test_the_file_is_stocks_for_every_type(buildindex, tmp_path):
    columns = {
        name: pa.array([[a, None, a], None, [b, a], [], [None, None], [b]], pa.list_(type))
        for name, (type, a, b) in ELEMENTS.items()
    }
    columns["large"] = columns["small"].cast(pa.large_list(pa.int8()))
    dataset = tables.write(tmp_path, pa.table(columns), 2)
    for name in columns:
        dataset.create_scalar_index(name, "LABEL_LIST", name=f"{name}_stock")
    for name in columns:
        buildindex(dataset=tmp_path, column=name, type="label_list", name=f"{name}_idx")
        assert contents(tmp_path, f"{name}_idx") == contents(tmp_path, f"{name}_stock"), name
        buildindex("verify", dataset=tmp_path, name=f"{name}_stock")
    for name in columns:
        lance.dataset(tmp_path).drop_index(f"{name}_stock")
    assert_agrees(tmp_path, "category", filters("'oak'", "'elm'", "category"))
    assert_agrees(tmp_path, "large", filters(-1, 1, "large"))


def test_more_labels_than_a_dictionary_can_number(buildindex, tmp_path):
    type = pa.list_(pa.dictionary(pa.int8(), pa.string()))
    for first in (0, 100):
        tables.append(tmp_path, pa.table({"tags": pa.array([[f"t{first + i}"] for i in range(100)], type)}))
    assert "raise --num_segments" in buildindex.fails(dataset=tmp_path, column="tags", type="label_list")
    assert lance.dataset(tmp_path).version == 2
    buildindex(dataset=tmp_path, column="tags", type="label_list", num_segments=2)
    assert_agrees(tmp_path, "tags", filters("'t5'", "'t199'"))


@pytest.mark.parametrize("lists", [[], [None, None], [[], []]])
def test_no_labels(buildindex, tmp_path, lists):
    tables.write(tmp_path, pa.table({"tags": pa.array(lists, pa.list_(pa.string()))}), 1)
    buildindex(dataset=tmp_path, column="tags", type="label_list")
    assert_agrees(tmp_path, "tags", filters(), must_use=bool(lists))
    tables.append(tmp_path, pa.table({"tags": [["oak"]]}))
    buildindex(dataset=tmp_path, name="tags_idx", incremental=True)
    assert_agrees(tmp_path, "tags", filters())
    buildindex("verify", dataset=tmp_path, name="tags_idx")


@pytest.mark.parametrize(
    ("release", "stable", "version"), [("judge", False, 1), ("judge", True, 2), ("14", True, 1)]
)
def test_stocks_segments(buildindex, compact, tmp_path, release, stable, version):
    path, seed = tmp_path / "t", tmp_path / "seed"
    lance.write_dataset(rows(2000), seed)
    create = f"""
data = lance.dataset({str(seed)!r}).to_table()
dataset = lance.write_dataset(data[:1500], path, max_rows_per_file=500, enable_stable_row_ids={stable})
dataset.create_scalar_index("tags", "LABEL_LIST")
dataset = lance.write_dataset(data[1500:], path, mode="append")
dataset.delete("id % 7 = 0")
dataset.update({{"tags": "['new']"}}, where="id % 50 = 9")
"""
    stock(release, path, create)
    buildindex("verify", dataset=path, name="tags_idx")
    assert buildindex.json(dataset=path, name="tags_idx", incremental=True)["rows_read"] < 500
    assert_agrees(path, "tags", filters())
    assert compact.json(dataset=path, target_rows_per_fragment=800)["fragments_added"] == 2
    assert {segment.index_version for segment in segments_of(path, "tags_idx")} == {version}
    buildindex("verify", dataset=path, name="tags_idx")
    carry_on = f"""
judge.assert_agrees(path, "tags", {filters()})
lance.write_dataset(lance.dataset(path).head(100), path, mode="append").optimize.optimize_indices()
lance.dataset(path).optimize.compact_files()
judge.assert_agrees(path, "tags", {filters()})
"""
    stock(release, path, carry_on)
    buildindex("verify", dataset=path, name="tags_idx")


def test_an_older_writer_cannot_compact_an_index_of_addresses(buildindex, tmp_path):
    tables.write(tmp_path, rows(100), 2, enable_stable_row_ids=True)
    version = buildindex.json(dataset=tmp_path, column="tags", type="label_list")["version"]
    stock(
        "14", tmp_path, "import pytest; pytest.raises(Exception, lance.dataset(path).optimize.compact_files)"
    )
    assert lance.dataset(tmp_path).version == version


def test_verify_checks_the_null_lists(buildindex, tmp_path):
    tables.write(tmp_path, pa.table({"tags": [["oak"], [], None]}), 1)
    buildindex(dataset=tmp_path, column="tags", type="label_list")
    file = file_of(tmp_path, "tags_idx")
    # A set of one row ends with its offset, 16, and the row.
    file.write_bytes(file.read_bytes().replace(struct.pack("<IH", 16, 2), struct.pack("<IH", 16, 1), 1))
    done = buildindex.run("verify", dataset=tmp_path, name="tags_idx")
    assert done.returncode != 0
    assert "row 1: the index holds the row, which it should leave out" in done.stdout + done.stderr


def test_other_types_are_refused(buildindex, tmp_path):
    cases = {
        "text": (["oak"], "it takes a list"),
        "vector": (pa.array([[1, 2]], pa.list_(pa.int32(), 2)), "it takes a list"),
        "nested": ([[[1]]], "the elements must be"),
        "records": ([[{"a": 1}]], "the elements must be"),
        "nothing": ([[None]], "no filter would use"),
        "documents": (pa.ListArray.from_arrays([0, 1], pa.array(["{}"], pa.json_())), "no filter would use"),
    }
    tables.write(tmp_path, pa.table({name: values for name, (values, _) in cases.items()}), 1)
    before = files_of(tmp_path)
    for name, (_, cause) in cases.items():
        assert cause in buildindex.fails(dataset=tmp_path, column=name, type="label_list")
    assert files_of(tmp_path) == before
