"""The Python module's functions, with stock Lance as the judge."""

import dataclasses
import datetime
import pathlib
import pickle
import re
import tempfile
import typing
from decimal import Decimal

import duckdb
import lance
import lancebeam
import lancedb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tables
import vectors
from commands import ROOT, files_of
from judge import assert_agrees, coverage_of, row_ids
from lancebeam import _arrow

NOW = datetime.timedelta(0)


@pytest.fixture
def table(tmp_path):
    tables.write(tmp_path / "t.lance", tables.rows(400), 4)
    return tmp_path / "t.lance"


def test_status_and_maintain(table):
    built = lancebeam.create_index(table, "key", "BTREE", page_size=64)
    assert (built.name, built.rows, built.version, built.committed) == ("key_idx", 400, 2, True)
    tables.append(table, tables.rows(100, 400))

    due = lancebeam.status(table)
    assert (due.healthy, due.rows, due.fragments) == (False, 500, 5)
    assert [(i.name, i.uncovered_rows, i.settings["page_size"]) for i in due.indexes] == [
        ("key_idx", 100, 64)
    ]
    steps = lancebeam.maintain(table, skip="compact").steps
    assert [(step.action, step.index) for step in steps] == [("refresh", "key_idx")]

    done = lancebeam.maintain(str(table), older_than=NOW, skip=[], verify=True, memory=2**28, threads=1)
    dataset = lance.dataset(table)
    assert (done.before.fragments, done.after.version) == (5, dataset.version)
    assert len(dataset.get_fragments()) == len(dataset.versions()) == 1
    assert_agrees(table, "key")
    assert pickle.loads(pickle.dumps(done)) == done


def test_a_database_goes_on_after_a_table_fails(table):
    tables.write(table.parent / "a.lance", tables.rows(10), 1)
    next((table.parent / "a.lance").glob("_versions/*.manifest")).write_bytes(b"damaged")
    with pytest.raises(lancebeam.JobError, match="1 of 2 tables failed") as raised:
        lancebeam.maintain(database=table.parent)
    result = pickle.loads(pickle.dumps(raised.value)).result
    assert [(bool(t.error), t.after.fragments) for t in result.tables] == [(True, 0), (False, 1)]
    assert len(lance.dataset(table).get_fragments()) == 1


def test_compact_and_cleanup(table):
    lance.dataset(table).delete("id = 399")
    done = lancebeam.compact(table, target_rows_per_fragment=1000, excluded_fragment_ids=np.arange(2))
    assert (done.fragments_removed, done.rows_dropped) == (2, 1)
    assert [f.count_rows() for f in lance.dataset(table).get_fragments()] == [100, 100, 199]

    before = files_of(table)
    assert lancebeam.cleanup(table, datetime.timedelta(days=100)).versions_removed == []
    preview = lancebeam.cleanup(table, NOW, explain=True)
    assert files_of(table) == before
    assert lancebeam.cleanup(table, retain_versions=1).versions_removed == preview.versions_removed
    assert len(lance.dataset(table).versions()) == 1
    assert preview.files and not any((table / file.path).exists() for file in preview.files)


def test_settings_of_a_vector_index(tmp_path):
    x = vectors.clustered(400)
    vectors.write(tmp_path, x)
    lancebeam.create_index(tmp_path, "v", "IVF_FLAT", metric="L2", ivf_centroids=x[:6:2], fragment_ids=[0, 2])
    assert coverage_of(tmp_path, "v_idx") == [[0, 2]]
    assert np.allclose(vectors.segments_of(tmp_path)[0]["centroids"], x[:6:2])
    assert lancebeam.create_index(tmp_path, "v", "IVF_FLAT", incremental=True).rows_read == 200
    assert vectors.indexed_ids(tmp_path) == list(range(400))
    with pytest.raises(lancebeam.JobError, match="v_idx"):
        lancebeam.create_index(tmp_path, "v", "IVF_SQ", replace=False)


def test_settings_of_a_text_index(tmp_path):
    long = "x" * 60
    lance.write_dataset(pa.table({"body": ["foxes run", f"the hen {long}"]}), tmp_path)
    settings = {"stem": np.False_, "custom_stop_words": ["hen", "run"], "max_token_length": None}
    lancebeam.create_index(tmp_path, "body", "INVERTED", **settings)
    found = {
        w: len(lance.dataset(tmp_path).to_table(full_text_query=w)) for w in ["fox", "foxes", "hen", long]
    }
    assert found == {"fox": 0, "foxes": 1, "hen": 0, long: 1}


def test_settings_of_a_json_index_on_another_runner(tmp_path):
    lance.write_dataset(pa.table({"doc": pa.array(['{"n": 1}', '{"n": 2}'], pa.json_())}), tmp_path)
    settings = {"path": "n", "target_index_type": "btree", "target_index_parameters": {"page_size": 2}}
    lancebeam.create_index(
        tmp_path, "doc", "JSON", runner="prism", runner_flags={"job_name": "j"}, **settings
    )
    assert_agrees(tmp_path, "doc", ["json_get_int(doc, 'n') > 1"])


ROWS = pa.table(
    {
        "id": [3, 1, 2],
        "text": ["a long text that no view holds inline", None, "é"],
        "tags": [["another text of some length"], [], None],
        "at": [datetime.datetime(2026, 1, day) for day in [1, 2, 3]],
        "price": pa.array([Decimal("1.50"), None, Decimal("-2.25")], pa.decimal128(10, 2)),
    }
)
FRAMES = {
    "pyarrow": lambda: ROWS.to_reader(1),
    "pandas": lambda: ROWS.to_pandas().set_axis([9, 4, 7]),
    "polars": lambda: pl.from_arrow(ROWS),
    "duckdb": lambda: duckdb.connect().from_arrow(ROWS),
}


@pytest.mark.parametrize("library", FRAMES)
def test_frames(library, table, tmp_path, monkeypatch):
    (tmp_path / "tmp [1]").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp [1]"))
    assert lancebeam.load(tmp_path / "new", FRAMES[library]()).rows == 3
    assert lance.dataset(tmp_path / "new").to_table().to_pylist() == ROWS.to_pylist()

    merged = lancebeam.merge_columns(table, FRAMES[library](), left_on="id")
    assert merged.committed
    assert (merged.rows_matched, [c.name for c in merged.columns]) == (3, ROWS.column_names[1:])
    assert lance.dataset(table).take([3, 1, 2], ROWS.column_names).to_pylist() == ROWS.to_pylist()
    assert not files_of(tmp_path / "tmp [1]")


def test_a_large_frame_keeps_its_order_and_is_written_once(tmp_path, monkeypatch):
    monkeypatch.setattr(_arrow, "BATCH_ROWS", 300)
    monkeypatch.setattr(_arrow, "BATCH_BYTES", 4000)
    monkeypatch.setattr(_arrow, "FILE_BYTES", 10_000)
    texts = [f"{i:050}" for i in range(1000)]
    frame = pl.DataFrame({"text": texts, "nested": [{"all": [text]} for text in texts]})
    with _arrow.as_files(frame) as folder:
        sizes = files_of(folder).values()
    assert len(sizes) > 3 and sum(sizes) < 2 * 100 * 1000
    lancebeam.load(tmp_path, frame)
    assert lance.dataset(tmp_path).to_table().to_pylist() == frame.to_dicts()

    with _arrow.as_files(pa.table({"category": pa.array(texts).dictionary_encode()})) as folder:
        assert sum(files_of(folder).values()) < 2 * 50 * 1000


def test_categories_that_change_between_batches(tmp_path):
    batches = [
        pa.record_batch({"kind": pa.array(kinds).dictionary_encode()}) for kinds in [["a", "b"], ["c"]]
    ]
    lancebeam.load(tmp_path, pa.RecordBatchReader.from_batches(batches[0].schema, batches))
    assert lance.dataset(tmp_path).to_table()["kind"].to_pylist() == ["a", "b", "c"]


def test_no_rows_and_a_source_that_fails(table, tmp_path):
    empty = tables.rows(1).slice(0, 0)
    lancebeam.load(tmp_path / "empty", empty)
    assert lance.dataset(tmp_path / "empty").to_table() == empty
    assert not lancebeam.load(table, empty, mode="append").committed

    def failing():
        yield from tables.rows(5).to_batches()
        raise OSError("the source broke")

    with pytest.raises(Exception, match="the source broke"):
        lancebeam.load(table, pa.RecordBatchReader.from_batches(empty.schema, failing()), mode="overwrite")
    assert lance.dataset(table).version == 1


def test_files_and_the_options_of_an_input(table, tmp_path, caplog):
    (tmp_path / "new.csv").write_text("n;zip;key\n1;0123;7\n")
    options = {"columns": ["zip", "key"], "column_types": {"zip": "int16"}, "delimiter": ";"}
    lancebeam.merge_columns(table, tmp_path / "new.csv", "id", "n", update=True, **options)
    assert lance.dataset(table).take([1]).to_pylist() == [{"id": 1, "key": 7, "zip": 123}]

    pq.write_table(tables.rows(4, 400), tmp_path / "more.parquet")
    loaded = lancebeam.load(table, f"{tmp_path}/*.parquet", mode="append", max_rows_per_file=2)
    assert [f.count_rows() for f in lance.dataset(table).get_fragments()[4:]] == [2, 2]
    assert "zip" in loaded.warnings[0] and loaded.warnings[0] in caplog.text


@pytest.mark.parametrize("name", ["--help", " a, 'b' \"c\" $(d)=é\n"])
def test_text_stays_text(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    uri, other = name.strip(), name + "2"
    lancebeam.load(uri, pa.table({name: [1, 2, 3], "dropped": [0] * 3}), columns=[name])
    lancebeam.merge_columns(uri, pa.table({"-k ,": [2], other: [name]}), name, "-k ,", columns=[other])
    lancebeam.create_index(uri, name, "BTREE", name="--json")
    dataset = lance.dataset(tmp_path / uri)
    assert dataset.to_table().to_pydict() == {name: [1, 2, 3], other: [None, name, None]}
    assert [index.name for index in dataset.describe_indices()] == ["--json"]
    (split,) = lancebeam.plan_splits(uri, [other, name], f"-1 < `{name}` AND `{other}` IS NOT NULL")
    assert lancebeam.read_split(split).read_all().to_pylist() == [{other: name, name: 2}]


def test_a_filter_that_is_too_long_for_a_command_line(table):
    condition = f"id IN ({', '.join(map(str, range(390, 30_000)))})"
    (split,) = lancebeam.plan_splits(table, ["_rowid"], condition)
    assert lancebeam.read_split(split).read_all()["_rowid"] == row_ids(
        lance.dataset(table), "id >= 390", False
    )


def test_wrong_calls_change_nothing(table, monkeypatch):
    monkeypatch.chdir(table)
    usage, job, before = lancebeam.UsageError, lancebeam.JobError, files_of(table)
    for kind, message, call in [
        (job, 'did you mean "key"', lambda: lancebeam.create_index(table, "kye", "BTREE")),
        (job, "not found", lambda: lancebeam.status(table / "none")),
        (usage, "unknown index type", lambda: lancebeam.create_index(table, "key", "TREE")),
        (usage, "page_size", lambda: lancebeam.create_index(table, "key", "BTREE", page_sise=1)),
        (usage, "length of time", lambda: lancebeam.cleanup(table, older_than=7)),
        (usage, "length of time", lambda: lancebeam.cleanup(table, older_than=-datetime.timedelta(1))),
        (usage, "is empty", lambda: lancebeam.create_index(table, "key", "BTREE", fragment_ids=[])),
        (usage, "is empty", lambda: lancebeam.plan_splits(table, columns=[])),
        (usage, "is empty", lambda: lancebeam.plan_splits(table, filter="")),
        (usage, "NUL", lambda: lancebeam.plan_splits(table, filter="id = 1\0--help")),
        (usage, "tag", lambda: lancebeam.plan_splits(table, version="1")),
        (TypeError, "rename", lambda: lancebeam.plan_splits(table, columns={"id": "key"})),
        (TypeError, "explain", lambda: lancebeam.compact(table, explain=True)),
        (TypeError, "explain", lambda: lancebeam.create_index(table, "key", "BTREE", explain=True)),
        (TypeError, "explain", lambda: lancebeam.compact(table, runner_flags={"explain": True})),
        (TypeError, "async", lambda: lancebeam.compact(table, runner_flags={"async": True})),
        (TypeError, "branch", lambda: lancebeam.compact(table, runner_flags={"branch": "b"})),
        (TypeError, "dataset-version", lambda: lancebeam.compact(table, runner_flags={"dataset-version": 1})),
        (TypeError, "branch=", lambda: lancebeam.plan_splits(table, version=("b", 1))),
        (usage, "s3:// URI as a str", lambda: lancebeam.load(pathlib.Path("s3://lake/t"), tables.rows(1))),
        (usage, "dry_run", lambda: lancebeam.create_index(table, "key", "BTREE", dry_run=True)),
        (usage, "commas", lambda: lancebeam.create_index(table, "key", "FTS", custom_stop_words=["1,5"])),
        (TypeError, "dict", lambda: lancebeam.load(table, {"id": [1]}, mode="overwrite")),
        (TypeError, "NoneType", lambda: lancebeam.load(table, None, mode="overwrite")),
        (TypeError, "DataFrame", lambda: lancebeam.load(pd.DataFrame(), table)),
        (TypeError, "database=", lambda: lancebeam.maintain(lancedb.connect(table.parent))),
        (TypeError, "either", lambda: lancebeam.maintain(table, database=table.parent)),
        (TypeError, "one split", lambda: lancebeam.read_split([])),
        (job, "no split", lambda: lancebeam.read_split("")),
    ]:
        with pytest.raises(kind, match=message):
            call()
    assert files_of(table) == before


@pytest.mark.parametrize(
    ("result", "recorded"),
    [
        (lancebeam.MaintainResult, "maintain: tableResult"),
        (lancebeam.DatabaseResult, "maintain: databaseResult"),
        (lancebeam.DatabaseStatus, "status: DatabaseStatus"),
        (lancebeam.CompactResult, "compact: compactResult"),
        (lancebeam.CleanupResult, "cleanup: cleanupResult"),
        (lancebeam.IndexResult, "buildindex: buildResult"),
        (lancebeam.MergeResult, "mergecolumns: mergeResult"),
        (lancebeam.LoadResult, "load: result"),
    ],
)
def test_a_result_has_the_fields_of_its_json(result, recorded):
    """A field that is not in the JSON would be zero without a word."""

    def paths(kind, path):
        if dataclasses.is_dataclass(kind):
            return {p for f in dataclasses.fields(kind) for p in paths(f.type, f"{path}.{f.name}")}
        if typing.get_origin(kind) is list:
            return paths(typing.get_args(kind)[0], f"{path}[]")
        return {path + {int: " integer", float: " float64", str: " string", bool: " bool"}.get(kind, ".")}

    ours = paths(result, "")
    theirs = set(re.findall(rf"^{recorded}(\.\S+ (?!object)\w+)", (ROOT / "api/json.txt").read_text(), re.M))
    assert all(line.startswith(tuple(ours)) for line in theirs)
    # A table in a database has no costs of its own.
    missing = {path for path in ours if not any(line.startswith(path) for line in theirs)}
    assert all(re.match(r"\.tables\[]\.(seconds|requests|bytes_read|bytes_written) ", p) for p in missing)
