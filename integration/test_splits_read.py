"""The formats of `plansplits read`, its pipeline, and what it refuses."""

import csv
import io
import json
import subprocess
from decimal import Decimal
from unittest.mock import ANY

import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tables
from splitting import lines_of, plan, read, read_bytes

# For each column: its type, a value, and that value in JSON.
TYPES = {
    "bool": (pa.bool_(), True, True),
    "int8": (pa.int8(), -8, -8),
    "uint64": (pa.uint64(), 2**64 - 1, 2**64 - 1),
    "half": (pa.float16(), 1.5, 1.5),
    "float": (pa.float32(), 0.1, 0.1),
    "double": (pa.float64(), float("-inf"), "-Infinity"),
    "decimal": (pa.decimal128(38, 4), Decimal("-0.0012"), "-0.0012"),
    "decimal256": (pa.decimal256(50, 1), Decimal("1" * 40 + ".5"), "1" * 40 + ".5"),
    "string": (pa.string(), 'a,"b"\n\x1b日', 'a,"b"\n\x1b日'),
    "large_string": (pa.large_string(), "x", "x"),
    "binary": (pa.binary(), b"\xff\x00", "/wA="),
    "large_binary": (pa.large_binary(), b"a", "YQ=="),
    "fixed": (pa.binary(2), b"ab", "YWI="),
    "date": (pa.date32(), 1, "1970-01-02"),
    "date64": (pa.date64(), 86_400_000, "1970-01-02"),
    "time": (pa.time32("s"), 61, "00:01:01"),
    "time64": (pa.time64("us"), 1, "00:00:00.000001"),
    "naive": (pa.timestamp("s"), 1, "1970-01-01T00:00:01"),
    "zoned": (pa.timestamp("ns", "Asia/Tokyo"), 1000, "1970-01-01T00:00:00.000001Z"),
    "duration": (pa.duration("ms"), 5, "5ms"),
    "dictionary": (pa.dictionary(pa.int32(), pa.string()), "k", "k"),
    "list": (pa.list_(pa.int32()), [1, None], [1, None]),
    "large_list": (pa.large_list(pa.string()), ["a"], ["a"]),
    "vector": (pa.list_(pa.float32(), 2), [1.0, 2.5], [1.0, 2.5]),
    "struct": (pa.struct({"z": pa.int8(), "a": pa.list_(pa.bool_())}), *[{"z": 1, "a": [True]}] * 2),
    "map": (pa.map_(pa.string(), pa.int8()), [("k", 1)], [{"key": "k", "value": 1}]),
    "null": (pa.null(), None, None),
}


@pytest.fixture(scope="module")
def every_type(tmp_path_factory, plansplits):
    path = tmp_path_factory.mktemp("types")
    data = pa.table(
        {name: pa.array([value, None, value] * 2, kind) for name, (kind, value, _) in TYPES.items()}
    )
    return tables.write(path, data, 2).to_table(), plan(plansplits, path, max_row_count=4)


def test_arrow_and_parquet_keep_every_type(plansplits, every_type):
    expected, splits = every_type
    assert read(plansplits, splits).schema == expected.schema
    assert read(plansplits, splits).to_pylist() == expected.to_pylist()
    stored = pq.read_table(io.BytesIO(read_bytes(plansplits, splits, format="PARQUET")))
    assert stored.column_names == expected.column_names
    for field in expected.schema:
        assert stored[field.name].cast(field.type).to_pylist() == expected[field.name].to_pylist(), field


def test_text_formats_keep_every_type(plansplits, every_type):
    _, splits = every_type
    value = {name: shown for name, (_, _, shown) in TYPES.items()}
    rows = [json.loads(line) for line in read_bytes(plansplits, splits, format="jsonl").splitlines()]
    assert rows == [value, dict.fromkeys(TYPES), value] * 2
    assert list(rows[0]) == list(TYPES)

    header, first, nulls, *_ = csv.reader(io.StringIO(read_bytes(plansplits, splits, format="csv").decode()))
    assert (header, nulls) == (list(TYPES), [""] * len(TYPES))
    for cell, shown in zip(first, value.values(), strict=True):
        assert (cell if isinstance(shown, str) else json.loads(cell or "null")) == shown

    table = read_bytes(plansplits, splits).decode()
    assert len(table.splitlines()) == 7 and "\x1b" not in table and r"\n\x1b日" in table


def test_dictionaries_may_differ_between_fragments(tmp_path, plansplits):
    for words in (["a", "b"], ["c", "a"]):
        tables.append(tmp_path, pa.table({"k": pa.array(words).dictionary_encode()}))
    splits = plan(plansplits, tmp_path)
    stored = pq.read_table(io.BytesIO(read_bytes(plansplits, splits, format="parquet")))
    assert read(plansplits, splits)["k"].to_pylist() == stored["k"].to_pylist() == ["a", "b", "c", "a"]


def test_csv_for_spreadsheets(tmp_path, plansplits):
    lance.write_dataset(
        pa.table({"=name": ["=1+1", " @x", "-2+3", "", "ok"], "n": [-1, 2, 3, None, 5]}), tmp_path
    )
    splits = plan(plansplits, tmp_path)
    assert read_bytes(plansplits, splits, format="csv") == b'=name,n\n=1+1,-1\n @x,2\n-2+3,3\n"",\nok,5\n'
    safe = read_bytes(plansplits, splits, spreadsheet=True).decode()
    assert safe == '\ufeff"\'=name",n\n"\'=1+1",-1\n"\' @x",2\n"\'-2+3",3\n"",\nok,5\n'


@pytest.fixture(scope="module")
def numbers(tmp_path_factory):
    return tables.write(tmp_path_factory.mktemp("numbers"), tables.rows(100_000), 3)


@pytest.mark.parametrize("runner", ["direct", "prism"])
def test_a_file_per_split(tmp_path, plansplits, numbers, runner):
    splits = plan(plansplits, numbers.uri, filter="key > 9 AND id < 70000", max_row_count=25_000)
    flags = {"stdin": lines_of(splits), "format": "parquet", "output": tmp_path / "out", "runner": runner}
    summary = plansplits.json("read", "-", **flags)
    assert summary["files"] == sorted(file.name for file in (tmp_path / "out").iterdir())
    assert len(summary["files"]) == 4

    (tmp_path / "out" / summary["files"][1]).unlink()
    assert plansplits.json("read", "-", **flags) == summary | {"reused": 3, "seconds": ANY}
    assert pq.read_table(tmp_path / "out") == numbers.to_table(filter="key > 9 AND id < 70000")
    assert "files of other splits" in plansplits.fails("read", "-", **flags | {"format": "csv"})


@pytest.mark.parametrize("runner", ["direct", "prism"])
def test_no_splits_make_no_files(tmp_path, plansplits, runner):
    assert plansplits.json("read", "-", stdin="", output=tmp_path, runner=runner)["files"] == []
    assert list(tmp_path.iterdir()) == []


def test_failed_pipeline_leaves_no_file(tmp_path, plansplits, numbers):
    splits = plan(plansplits, numbers.uri, filter="1 / (id - 90000) > 0")
    assert "divides by zero" in plansplits.fails("read", "-", stdin=lines_of(splits), output=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_in_a_bucket(plansplits, s3):
    dataset = tables.write("s3://tables/splits.lance", tables.rows(1000), 2, storage_options=s3)
    options = [f"{name}={value}" for name, value in s3.items()]
    splits = plan(plansplits, dataset.uri, filter="key = 3", max_row_count=500, storage_option=options)
    assert "dummy" not in lines_of(splits)
    assert read(plansplits, splits, storage_option=options) == dataset.to_table(filter="key = 3")
    summary = plansplits.json(
        "read", "-", stdin=lines_of(splits), output="s3://tables/out", storage_option=options
    )
    assert len(summary["files"]) == 2


def test_closed_pipe_is_quiet(tmp_path, plansplits, numbers):
    plansplits(dataset=numbers.uri, output=tmp_path / "splits")
    argv = plansplits.argv("--action=read", tmp_path / "splits", format="csv")
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"id,key\n"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_wrong_calls(plansplits, numbers):
    assert "key >< 3\n       ^" in plansplits.fails(dataset=numbers.uri, filter="key >< 3", code=2)
    assert "between single quotes" in plansplits.fails(dataset=numbers.uri, filter="key = seven", code=2)
    assert "quotes" not in plansplits.fails(dataset=numbers.uri, filter="kee = 7", code=2)
    assert 'function "md5"' in plansplits.fails(dataset=numbers.uri, filter="md5(key) = 1", code=2)
    assert 'no column "kee"' in plansplits.fails(dataset=numbers.uri, columns="id, kee", code=2)
    assert "max_row_count" in plansplits.fails(dataset=numbers.uri, max_row_count=0, code=2)
    assert "unknown format" in plansplits.fails("read", "-", format="xml", stdin="", code=2)
    assert "line 1: not a split" in plansplits.fails("read", "-", stdin='{"a": 1}')
    mixed = plan(plansplits, numbers.uri, columns="id") + plan(plansplits, numbers.uri, columns="key")
    assert "split 2 has different columns" in plansplits.fails("read", "-", stdin=lines_of(mixed))
    assert plansplits("read", "-", stdin="") == ""
