"""Blobs, dictionaries, durations and INT96, in and out; and inputs that mix columns or are empty."""

import datetime
import json
import random

import lance
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tables
from commands import files_of
from gate import Gate
from judge import assert_agrees
from test_load import is_manifest, saved

# Stock Lance keeps these inline, in a shared sidecar and in one of their own.
BLOBS = [b"one", None, b"", random.Random(0).randbytes(100_000), b"five", random.Random(1).randbytes(5 << 20)]
V1 = pa.field("b", pa.large_binary(), metadata={"lance-encoding:blob": "true"})


@pytest.fixture
def table(tmp_path):
    return tmp_path / "t.lance"


def blobs_of(table):
    ds = lance.dataset(table)
    ds.validate()
    return ds.scanner(["id", "b"], blob_handling="all_binary").to_table().sort_by("id")["b"].to_pylist()


def with_blobs(values, version):
    if version == "2.2":
        field, values = lance.blob_field("b"), lance.blob_array(values)
    else:
        field = V1
    return pa.table([range(len(values)), values], schema=pa.schema([("id", pa.int64()), field]))


@pytest.mark.parametrize("version", ["2.0", "2.1", "2.2"])
def test_blobs_are_added_and_updated(mergecolumns, compact, table, tmp_path, version):
    lance.write_dataset(pa.table({"id": range(9)}), table, max_rows_per_file=3, data_storage_version=version)
    mergecolumns(
        dataset=table, input=saved(tmp_path, {"id": range(6), "b": BLOBS}), on="id", column_type="b=blob"
    )
    expected = [*BLOBS, None, None, None]
    assert blobs_of(table) == expected
    model = lance.write_dataset(with_blobs(BLOBS, version), tmp_path / "stock", data_storage_version=version)
    assert lance.dataset(table).schema.field("b").equals(model.schema.field("b"), check_metadata=True)
    assert lance.dataset(table).take_blobs("b", indices=[3])[0].read() == BLOBS[3]

    lance.dataset(table).delete("id = 2")
    changes = saved(tmp_path, {"id": [0, 4, 7], "b": [None, b"new", b"seven"]})
    for target in [table, model.uri]:
        mergecolumns(dataset=target, input=changes, on="id", update=True)
    expected = [None, None, BLOBS[3], b"new", BLOBS[5], None, b"seven", None]
    assert blobs_of(table) == expected and blobs_of(model.uri) == [None, None, b"", *expected[2:5]]
    lance.dataset(table).optimize.compact_files()
    assert blobs_of(table) == expected


@pytest.mark.parametrize("version", ["2.0", "2.1", "2.2"])
def test_blobs_go_out_and_in_again(plansplits, load, table, tmp_path, version):
    lance.write_dataset(with_blobs(BLOBS, version), table, max_rows_per_file=4, data_storage_version=version)
    splits = plansplits(dataset=table)
    done = plansplits.run("read", "-", stdin=splits, format="parquet", output=tmp_path / "descriptors")
    assert "only descriptors" in done.stderr and "--blobs bytes" in done.stderr
    assert "--blobs bytes" in load.fails(dataset=tmp_path / "no", input=tmp_path / "descriptors")
    done = plansplits.run("read", "-", stdin=splits, format="parquet", output=tmp_path / "out", blobs="bytes")
    assert "descriptors" not in done.stderr and pq.read_table(tmp_path / "out")["b"].to_pylist() == BLOBS

    sources = [tmp_path / "out", table, saved(tmp_path, with_blobs(BLOBS, "2.2"))]
    for i, source in enumerate(sources):
        copy = tmp_path / f"copy{i}"
        load(dataset=copy, input=source, data_storage_version=version)
        assert blobs_of(copy) == BLOBS and lance.dataset(copy).schema == lance.dataset(table).schema
    load(dataset=table, input=saved(tmp_path, {"id": [6], "b": [b"six"]}), mode="append")
    assert blobs_of(table) == [*BLOBS, b"six"]


def test_a_blob_beyond_the_budget_is_refused(plansplits, table):
    lance.write_dataset(with_blobs([bytes(40 << 20)], "2.2"), table)
    flags = {"stdin": plansplits(dataset=table), "format": "csv", "blobs": "bytes", "memory": "128MiB"}
    assert "raise --memory" in plansplits.fails("read", "-", **flags)


def test_nested_and_external_blobs(plansplits, mergecolumns, load, table, tmp_path):
    (tmp_path / "far").write_bytes(b"0123456789")
    uri = (tmp_path / "far").as_uri()
    values = lance.blob_array([uri, lance.Blob.from_uri(uri, position=2, size=3), b"near", None])
    part = lance.blob_field("b")
    rows = pa.table({"id": range(4), "s": pa.StructArray.from_arrays([values], fields=[part])})
    rows = rows.append_column(part, values)
    lance.write_dataset(rows, table, allow_external_blob_outside_bases=True)
    splits = plansplits(dataset=table, filter="id != 2", columns="s,b,_rowaddr")
    plansplits("read", "-", stdin=splits, format="parquet", output=tmp_path / "out", blobs="bytes")
    expected = {0: b"0123456789", 1: b"234", 3: None}
    assert pq.read_table(tmp_path / "out").to_pylist() == [
        {"s": {"b": data}, "b": data, "_rowaddr": i} for i, data in expected.items()
    ]
    before = files_of(table)
    change = saved(tmp_path, {"id": [2], "b": [b"x"]})
    assert "external blob" in mergecolumns.fails(dataset=table, input=change, on="id", update=True)
    assert files_of(table) == before
    assert "only a blob's bytes" in load.fails(
        dataset=tmp_path / "no", input=saved(tmp_path, rows), columns="b"
    )
    assert "inside a struct" in load.fails(dataset=tmp_path / "no", input=table)


@pytest.mark.parametrize("version", ["2.0", "2.2"])
@pytest.mark.parametrize("keys", [pa.int8(), pa.int32()], ids=str)
def test_dictionaries(mergecolumns, load, table, tmp_path, version, keys):
    kind, count = pa.dictionary(keys, pa.string()), 20_000
    values = [None if i % 7 == 0 else f"v{i % 100}" for i in range(count)]
    rows = pa.table({"id": range(count), "c": pa.array(values).dictionary_encode().cast(kind)})
    load(dataset=table, input=saved(tmp_path, rows, row_group_size=3000), data_storage_version=version)
    assert lance.dataset(table).schema == rows.schema

    change = saved(tmp_path, {"id": [0, 1, count - 1], "c": ["new", None, "v1"], "d": ["x", "y", None]})
    mergecolumns(dataset=table, input=change, on="id", update=True, column_type="d=dictionary")
    values[:2], values[-1] = ["new", None], "v1"
    ds = lance.dataset(table)
    assert (ds.schema.field("c").type, ds.schema.field("d").type) == (
        kind,
        pa.dictionary(pa.int32(), pa.string()),
    )
    assert ds.to_table()["c"].to_pylist() == values
    assert ds.to_table()["d"].to_pylist() == ["x", "y"] + [None] * (count - 2)
    if keys == pa.int8():
        many = saved(tmp_path, {"id": range(50), "c": [f"w{i}" for i in range(50)]})
        assert "int8 keys" in mergecolumns.fails(dataset=table, input=many, on="id", update=True)
        assert lance.dataset(table).version == ds.version


def test_durations_and_int96(mergecolumns, load, plansplits, table, tmp_path):
    moments = [
        datetime.datetime(*parts, tzinfo=datetime.UTC) for parts in [(1, 1, 1), (9999, 12, 31, 1, 2, 3, 4)]
    ]
    spans = pa.array([-5, 7, None], pa.duration("ms"))
    spark = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    rows = pa.table({"id": range(3), "t": [*moments, None], "ts": [[moments[0]], None, [None, moments[1]]]})
    for dictionary in [True, False]:
        load(dataset=table, input=saved(tmp_path, rows, use_dictionary=dictionary, **spark), mode="overwrite")
        assert lance.dataset(table).to_table().equals(rows)
    mergecolumns(dataset=table, input=saved(tmp_path, {"id": range(3), "d": spans}), on="id")
    assert lance.dataset(table).to_table()["d"].combine_chunks().equals(spans)
    plansplits("read", "-", stdin=plansplits(dataset=table), format="parquet", output=tmp_path / "out")
    assert pq.read_table(tmp_path / "out")["d"].combine_chunks().equals(spans)

    fine = pa.array([1, 2000, None], pa.timestamp("ns", "UTC"))
    mergecolumns(dataset=table, input=saved(tmp_path, {"id": range(3), "ns": fine}, **spark), on="id")
    assert lance.dataset(table).to_table()["ns"].combine_chunks().equals(fine)
    far = saved(tmp_path, {"id": [0], "ns": moments[:1], "t": fine[:1]}, **spark)
    for column, cause in [("ns", "does not fit"), ("t", "has nanoseconds")]:
        error = mergecolumns.fails(dataset=table, input=far, on="id", update=True, columns=column)
        assert cause in error and "damaged" not in error


@pytest.mark.parametrize("stable", [False, True])
def test_one_run_adds_and_updates(mergecolumns, table, tmp_path, stable):
    ds = tables.write(table, pa.table({"id": range(6), "a": range(6)}), 3, enable_stable_row_ids=stable)
    ds.create_scalar_index("a", "BTREE")
    before = files_of(table)
    wrong = saved(tmp_path, {"id": [1], "a": [0.5], "new": [1]})
    assert "do not fit" in mergecolumns.fails(dataset=table, input=wrong, on="id", update=True)
    assert files_of(table) == before

    flags = {"dataset": table, "on": "id", "update": True, "column_type": "new=int8"}
    flags["input"] = saved(tmp_path, {"id": [1, 2], "new": [3, 4], "a": [-1, -2]})
    assert "new (int8, new), a (int64)" in mergecolumns(**flags, explain=True)
    summary = mergecolumns.json(**flags)
    assert [c.get("added") for c in summary["columns"]] == [True, None] and summary["version"] == 4
    expected = {"id": list(range(6)), "a": [0, -1, -2, 3, 4, 5], "new": [None, 3, 4, None, None, None]}
    assert lance.dataset(table).to_table().to_pydict() == expected
    assert lance.dataset(table, version=3).to_table()["new"].null_count == 6
    assert_agrees(table, "a", ["a < 0", "a = 4"])
    assert mergecolumns.json(**flags)["version"] == 5
    lance.dataset(table).optimize.compact_files()
    assert lance.dataset(table).to_table().sort_by("id").to_pydict() == expected


def test_allow_empty(mergecolumns, table, tmp_path):
    tables.write(table, pa.table({"id": [1], "a": [1]}), 1)
    (tmp_path / "spark").mkdir()
    (tmp_path / "unfinished/_temporary").mkdir(parents=True)
    for name, content in {
        "0.csv": "",
        "header.csv": "id,a\r\n",
        "0.jsonl": "\n",
        "spark/_SUCCESS": "",
        "unfinished/_temporary/part-0": "",
    }.items():
        (tmp_path / name).write_text(content)
    none = pa.table({"id": [1], "a": [1]}).slice(0, 0)
    with pa.ipc.new_stream(tmp_path / "0.arrow", none.schema):
        pass
    before = files_of(table)
    for source in ["0.csv", "header.csv", "0.jsonl", "spark", "0.c*", "0.arrow", saved(tmp_path, none)]:
        flags = {"dataset": table, "input": tmp_path / source, "on": "id", "update": True}
        assert "--allow_empty" in mergecolumns.fails(**flags), source
        summary = mergecolumns.json(**flags, allow_empty=True)
        assert (summary["committed"], summary["version"]) == (False, 1)
    launch = {"runner": "prism", "template_location": "gs://bucket/job", "output": tmp_path / "result"}
    mergecolumns(**flags, **launch, allow_empty=True)
    assert json.loads((tmp_path / "result").read_text())["committed"] is False
    for source, cause in [
        (tmp_path / "missing.csv", "no such file"),
        (tmp_path / "unfinished", "no such file"),
        (saved(tmp_path, {"id": [2], "a": [2]}), "none of"),
    ]:
        assert cause in mergecolumns.fails(**flags | {"input": source}, allow_empty=True)
    assert files_of(table) == before


def test_embeddings_from_pandas_get_a_note(mergecolumns, load, table, tmp_path):
    frame = pd.DataFrame(
        {"id": range(3), "v": [[0.5] * 8, None, [1.5] * 8], "ragged": [[0.5] * 8, [1.0], None]}
    )
    frame.to_parquet(tmp_path / "in.parquet")
    tables.write(table, pa.table({"id": range(3)}), 1)
    for command, flags in [(load, {"mode": "overwrite"}), (mergecolumns, {"on": "id"})]:
        flags |= {"dataset": table, "input": tmp_path / "in.parquet"}
        note = command.run(**flags, explain=True).stderr
        assert "--column_type 'v=float32[8]'" in note and "ragged" not in note
    assert "column_type" not in mergecolumns.run(**flags, column_type="v=float32[8]").stderr
    assert lance.dataset(table).schema.field("v").type == pa.list_(pa.float32(), 8)


@pytest.mark.parametrize("after", [0, 1])
def test_other_writers_during_a_run_that_adds_and_updates(mergecolumns, table, tmp_path, after):
    tables.write(table, pa.table({"id": range(6), "a": range(6)}), 3)
    change = saved(tmp_path, {"id": [1, 6], "a": [-1, -6], "new": ["one", "six"]})
    with Gate(tmp_path, is_manifest, after=after) as gate:
        flags = gate.flags(dataset=table, on="id", update=True) | {"input": change}
        with gate.holding(mergecolumns.argv(**flags)) as process:
            tables.append(table, pa.table({"id": [6], "a": [6]})).optimize.compact_files()
            gate.open()
            errors = process.communicate(timeout=60)[1]
    assert process.returncode == 0, errors
    assert lance.dataset(table).to_table().sort_by("id").drop_columns("id").to_pydict() == {
        "a": [0, -1, 2, 3, 4, 5, -6],
        "new": [None, "one", None, None, None, None, "six"],
    }


def streamed(path, columns):
    rows = pa.table(columns)
    with pa.ipc.new_stream(path, rows.schema) as out:
        out.write_table(rows)
    return path


@pytest.mark.parametrize("keys", [pa.int8(), pa.int32()], ids=str)
def test_dictionaries_of_other_values(mergecolumns, load, table, tmp_path, keys):
    kept = {
        "large": pa.array(["a", ""], pa.large_string()),
        "view": pa.array(["a", "b"], pa.string_view()),  # as Polars has them
        "bytes": pa.array([b"\xff", b""], pa.large_binary()),
        "zeros": pa.array([0.0, -0.0]),
    }
    plain = {
        "day": pa.array([1, 2], pa.date32()),
        "moment": pa.array([1, 2], pa.timestamp("us", "UTC")),
        "pair": pa.array([b"ab", b"cd"], pa.binary(2)),
        "flag": pa.array([True, False]),
    }
    picks = pa.array([1, None, 0], keys)
    columns = {name: pa.DictionaryArray.from_arrays(picks, v) for name, v in (kept | plain).items()}
    rows = pa.table({"id": range(3), **columns})
    load(dataset=table, input=streamed(tmp_path / "all", rows))
    assert [f.name for f in lance.dataset(table).schema if pa.types.is_dictionary(f.type)] == list(kept)
    change = streamed(tmp_path / "change", {"id": [1], **{name: c[:1] for name, c in columns.items()}})
    mergecolumns(dataset=table, input=change, on="id", update=True)
    expected = rows.to_pylist()
    expected[1] = expected[0] | {"id": 1}
    assert str(lance.dataset(table).to_table().to_pylist()) == str(expected)


def test_later_files_widen_the_types(load, table, tmp_path):
    narrow = pa.schema(
        [
            pa.field("n", pa.int8(), nullable=False),
            ("f", pa.float32()),
            ("s", pa.struct([("v", pa.list_(pa.float32()))])),
            ("tags", pa.list_(pa.null())),
        ]
    )
    rows = [{"n": 1, "f": 0.5, "s": {"v": [0.5]}, "tags": []}]
    rows += [{"n": n, "f": 0.1, "s": {"v": [0.1]}, "tags": ["a"]} for n in [1000, None]]
    pq.write_table(pa.Table.from_pylist(rows[:1], narrow), tmp_path / "0.parquet")
    pq.write_table(pa.Table.from_pylist(rows[1:]), tmp_path / "1.parquet")
    load(dataset=table, input=tmp_path / "*.parquet")
    assert lance.dataset(table).to_table().to_pylist() == rows


def test_an_append_invents_no_struct_in_file_version_2_0(load, table, tmp_path):
    strict = pa.struct([pa.field("a", pa.int64(), nullable=False)])
    rows = pa.table({"id": [0], "s": pa.array([{"a": 1}], strict)})
    lance.write_dataset(rows, table, data_storage_version="2.0")
    before = files_of(table)
    for more in [{}, {"s": pa.array([None], pa.struct([("a", pa.int32())]))}]:
        assert "null struct" in load.fails(
            dataset=table, input=saved(tmp_path, {"id": [1], **more}), mode="append"
        )
    assert files_of(table) == before
