"""The Python module works on the table, branch and version that an open table stands for, or refuses."""

import asyncio
import uuid

import lance
import lancebeam
import lancedb
import pyarrow as pa
import pytest
import tables
from catalogs import TOKEN, Catalog
from commands import files_of
from judge import assert_agrees
from test_catalogs import DynamoDB


def ids_of(table, storage_options=None, **arguments):
    splits = lancebeam.plan_splits(table, ["id"], **arguments)
    parts = [lancebeam.read_split(split, storage_options=storage_options).read_all() for split in splits]
    return pa.concat_tables(parts)["id"].to_pylist()


def test_open_tables_see_the_result(tmp_path):
    db = lancedb.connect(tmp_path)
    table = db.create_table("t", tables.rows(10))
    db.open_table("t").add(tables.rows(10, 10))
    assert ids_of(table) == table.to_arrow()["id"].to_pylist() == list(range(10))

    lancebeam.create_index(table, "key", "BTREE")
    assert table.index_stats("key_idx").num_indexed_rows == 20
    dataset = table.to_lance()
    lancebeam.maintain(dataset, older_than="0s")
    assert len(dataset.get_fragments()) == len(dataset.versions()) == 1
    assert_agrees(dataset, "key")
    assert [status.rows for status in lancebeam.status(database=db).tables] == [20]


@pytest.mark.parametrize("library", ["pylance", "lancedb"])
def test_an_old_version_is_read_but_not_changed(library, tmp_path):
    uri = tmp_path / "t.lance"
    tables.write(uri, tables.rows(10), 1)
    tables.append(uri, tables.rows(10, 10))
    old = (
        lance.dataset(uri, 1)
        if library == "pylance"
        else lancedb.connect(tmp_path).open_table("t", version=1)
    )
    before = files_of(uri)
    assert ids_of(old) == list(range(10))
    for function in [lancebeam.maintain, lancebeam.status, lancebeam.compact, lancebeam.cleanup]:
        with pytest.raises(lancebeam.UsageError, match="open at version 1.*checkout_latest"):
            function(old)
    assert files_of(uri) == before

    lancebeam.merge_columns(old, pa.table({"_rowaddr": [2], "new": [7]}), "_rowaddr", version=1)
    assert old.version == 1
    assert lance.dataset(uri).to_table(["id"], filter="new = 7")["id"].to_pylist() == [2]


def test_addresses_are_not_taken_for_those_of_the_open_version(tmp_path):
    dataset = tables.write(tmp_path, tables.rows(10), 2)
    dataset.optimize.compact_files()
    with pytest.raises(lancebeam.Error, match="dataset_version"):
        lancebeam.merge_columns(dataset, pa.table({"_rowaddr": [2 << 32], "new": [7]}), "_rowaddr")


@pytest.mark.parametrize("way", ["create_branch", "checkout_version", "lancedb"])
def test_a_branch(way, tmp_path):
    uri = tmp_path / "tree" / "t.lance"
    branch = tables.write(uri, tables.rows(10), 2).create_branch("a/b")
    if way == "checkout_version":
        branch = lance.dataset(uri).checkout_version(("a/b", None))
    elif way == "lancedb":
        branch = lancedb.connect(uri.parent).open_table("t", branch="a/b")
    lancebeam.load(branch, tables.rows(5, 10), mode="append")
    lancebeam.maintain(branch, older_than="0s")
    assert ids_of(branch) == list(range(15)) and branch.count_rows() == 15
    assert len(lance.dataset(uri).checkout_version(("a/b", None)).get_fragments()) == 1
    assert lance.dataset(uri).version == 1 and ids_of(lance.dataset(uri)) == list(range(10))
    if way != "lancedb":
        assert ids_of(branch.checkout_version(("main", None))) == list(range(10))
    with pytest.raises(lancebeam.UsageError, match="not open on branch"):
        lancebeam.compact(lance.dataset(uri), branch="a/b")


def test_a_relative_path_after_a_change_of_folder(tmp_path, monkeypatch):
    for folder, rows in [("other", 3), ("first", 2)]:
        tables.write(tmp_path / folder / "db" / "t.lance", tables.rows(rows), 1)
    monkeypatch.chdir(tmp_path / "first")
    dataset, table = lance.dataset("db/t.lance"), lancedb.connect("db").open_table("t")
    assert lancebeam.status(dataset).rows == 2
    for folder in [tmp_path / "other", tmp_path]:
        monkeypatch.chdir(folder)
        assert lancebeam.status(table).rows == 2
        with pytest.raises(lancebeam.UsageError, match="not at db/t.lance any more"):
            lancebeam.compact(dataset)


def test_storage_options_come_along(s3, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT", s3["aws_endpoint"])  # which is refused without allow_http
    root = f"s3://tables/{uuid.uuid4()}"
    db = lancedb.connect(root, storage_options=s3)
    table = db.create_table("t", tables.rows(10))
    assert lancebeam.create_index(table, "key", "BTREE").requests > 0
    dataset = lance.dataset(f"{root}/t.lance", storage_options=s3)
    assert_agrees(dataset, "key")
    assert lancebeam.status(database=db).healthy
    assert s3["aws_secret_access_key"] not in lancebeam.plan_splits(dataset)[0].json
    assert ids_of(dataset, s3) == list(range(10))


def test_commits_go_through_dynamodb(s3):
    ddb = DynamoDB(s3)
    lancebeam.load(ddb.write(tables.rows(10)), tables.rows(1), mode="append")
    db = lancedb.connect(ddb.uri.replace("/t.lance", ""), storage_options=ddb.options)
    lancebeam.load(db.open_table("t"), tables.rows(1), mode="append")
    assert [item["version"] for item in ddb.items()] == [1, 2, 3]
    with pytest.raises(lancebeam.UsageError, match="pass its URI"):
        lancebeam.maintain(database=db)


def test_a_rest_namespace_commits_through_its_server(tmp_path):
    with Catalog(tmp_path) as catalog:
        catalog.write(tables.rows(10), "sales", "v1.2", max_rows_per_file=5)
        properties = {"uri": catalog.url, "headers.Authorization": TOKEN}
        namespace = lancebeam.Namespace("rest", properties)
        assert TOKEN not in repr(namespace.table("t"))
        lancebeam.create_index(namespace.table("sales", "v1.2"), "key", "BTREE")

        db = lancedb.connect_namespace("rest", properties)
        written = catalog.write(tables.rows(10), "sales", "orders")
        table = db.open_table("orders", namespace_path=["sales"])
        lancebeam.load(table, tables.rows(5, 10), mode="append")
        assert catalog.created == [2, 2] and table.count_rows() == 15
        assert_agrees(catalog.open("sales", "v1.2"), "key")
        assert [t.name for t in lancebeam.status(database=db).tables] == ["sales.`v1.2`", "sales.orders"]

        for dataset in [written, catalog.open("sales", "v1.2"), table.to_lance()]:
            with pytest.raises(lancebeam.UsageError, match="lancebeam.Namespace"):
                lancebeam.compact(dataset)


def test_a_nested_table_of_a_lancedb_folder(tmp_path):
    db = lancedb.connect(tmp_path)
    db.create_table("t", tables.rows(3))
    db.create_namespace(["sales"])
    table = db.create_table("t", tables.rows(10), namespace_path=["sales"])
    lancebeam.create_index(table, "key", "BTREE")
    assert table.index_stats("key_idx").num_indexed_rows == 10


def test_what_cannot_be_followed_is_refused(tmp_path):
    tables.write(tmp_path / "t.lance", tables.rows(3), 1)

    async def open_async():
        return await (await lancedb.connect_async(tmp_path)).open_table("t")

    with pytest.raises(TypeError, match="AsyncTable"):
        lancebeam.compact(asyncio.run(open_async()))
    with pytest.raises(lancebeam.UsageError, match="default_scan_options"):
        lancebeam.plan_splits(lance.dataset(tmp_path / "t.lance", default_scan_options={"filter": "id = 1"}))
    with pytest.raises(lancebeam.UsageError, match="glue"):
        lancebeam.status(database=lancebeam.Namespace("glue", {}))
    with pytest.raises(lancebeam.JobError, match="memory"):
        lancebeam.compact(lancedb.connect("memory://").create_table("t", tables.rows(3)))
