"""Tables that are named through a namespace, or whose versions a namespace or DynamoDB decides."""

import json
import shlex
import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor

import boto3
import catalogs
import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from catalogs import TOKEN, Catalog
from commands import files_of
from judge import assert_agrees
from lance.namespace import DirectoryNamespace
from lance_namespace import (
    DeclareTableRequest,
    DeregisterTableRequest,
    ListTablesRequest,
    RegisterTableRequest,
)


def rows(start=0, count=400):
    return pa.table({name: range(start, start + count) for name in ["id", *"abcdefgh"]})


@pytest.fixture
def local(tmp_path):
    with Catalog(tmp_path / "root") as catalog:
        catalog.write(rows(), "t", max_rows_per_file=100)
        catalog.versions = tmp_path / "root" / "t.lance" / "_versions"
        yield catalog


@pytest.fixture
def remote(s3):
    with Catalog(f"s3://tables/{uuid.uuid4()}", s3) as catalog:
        catalog.write(rows(), "sales", "orders", max_rows_per_file=100)
        yield catalog


class DynamoDB:
    """A table in S3 whose commits go through a DynamoDB table of its own."""

    def __init__(self, s3):
        self.name, self.key = str(uuid.uuid4()), f"{uuid.uuid4()}/t.lance"
        self.uri = f"s3+ddb://tables/{self.key}?ddbTableName={self.name}"
        self.options = s3 | {"dynamodb_endpoint": s3["aws_endpoint"]}
        access = {name: s3[name] for name in ["aws_access_key_id", "aws_secret_access_key"]}
        session = boto3.Session(region_name=s3["aws_region"], **access)
        self.s3 = session.client("s3", endpoint_url=s3["aws_endpoint"])
        keys = [("base_uri", "HASH", "S"), ("version", "RANGE", "N")]
        self.table = session.resource("dynamodb", endpoint_url=s3["aws_endpoint"]).create_table(
            TableName=self.name,
            KeySchema=[{"AttributeName": name, "KeyType": role} for name, role, _ in keys],
            AttributeDefinitions=[{"AttributeName": name, "AttributeType": kind} for name, _, kind in keys],
            BillingMode="PAY_PER_REQUEST",
        )

    def flags(self, **flags):
        return {"dataset": self.uri, "storage_option": [f"{k}={v}" for k, v in self.options.items()]} | flags

    def open(self):
        return lance.dataset(self.uri, storage_options=self.options)

    def write(self, rows, **options):
        return lance.write_dataset(rows, self.uri, storage_options=self.options, **options)

    def items(self):
        return sorted(self.table.scan()["Items"], key=lambda item: item["version"])

    def manifests(self):
        listing = self.s3.list_objects_v2(Bucket="tables", Prefix=f"{self.key}/_versions/")
        return {o["Key"]: o["Size"] for o in listing["Contents"] if ".manifest" in o["Key"]}


@pytest.fixture
def ddb(s3):
    return DynamoDB(s3)


def test_every_command_with_issued_keys_and_managed_versions(
    remote, buildindex, plansplits, mergecolumns, compact, cleanup, status, tmp_path
):
    table = remote.flags("sales.orders")
    pq.write_table(pa.table({"id": [7], "a": [-7]}), tmp_path / "in.parquet")
    buildindex(**table, column="a", type="btree")
    merged = mergecolumns.json(**table, input=tmp_path / "in.parquet", on="id", update=True)
    # The advice leads through the namespace too.
    _, *refresh = shlex.split(merged["stale_indexes"][0]["refresh"])
    assert refresh[:4] == ["--namespace", remote.url, "--table", "sales.orders"]
    buildindex(*refresh, namespace_option=table["namespace_option"])
    compact(**table)
    assert buildindex.json("verify", **table, name="a_idx")["ok"]
    assert cleanup.json(**table, retain_versions=1)["versions_kept"] == 1
    assert status.json(**table, check=True)["name"] == "sales.orders"

    splits = plansplits(**table, filter="a < 0")
    assert "hush" not in splits and "dummy" not in splits
    done = plansplits.run(
        "read", "-", stdin=splits, format="jsonl", namespace_option=table["namespace_option"]
    )
    assert json.loads(done.stdout)["id"] == 7, done.stderr

    ds = remote.open("sales", "orders")
    assert remote.created == list(range(2, ds.version + 1))
    assert not [key for key in remote.put_keys if key.endswith(".manifest")]
    assert any(uses < 0 for uses, _ in remote.keys.values()), "no key ran out"
    assert len(ds.get_fragments()) == 1
    assert_agrees(ds, "a", ["a = -7"])
    assert remote.write(rows(400, 1), "sales", "orders", mode="append").count_rows() == 401


def test_workers_in_other_processes_get_their_own_keys(remote, buildindex, monkeypatch):
    cluster = remote.flags("sales.orders", column="a", type="btree", runner="prism")
    cluster["environment_type"] = "PROCESS"
    cluster["environment_config"] = json.dumps({"command": str(buildindex.path)})
    error = buildindex.fails(**cluster | {"runner": "flink", "endpoint": "localhost:1"}, code=2)
    assert "LANCEBEAM_NAMESPACE_HEADERS" in error and "hush" not in error

    del cluster["namespace_option"]
    monkeypatch.setenv("LANCEBEAM_NAMESPACE_HEADERS", f"Authorization: {TOKEN}\nX-Other: 1\n")
    done = buildindex.run(**cluster, verbose=True)
    assert done.returncode == 0 and "took part: 1" in done.stderr, done.stderr
    assert "hush" not in done.stderr + done.stdout
    assert remote.created == [2]
    assert_agrees(remote.open("sales", "orders"), "a", ["a = 7"])


def race(buildindex, flags, append, open_table):
    """Four pylance writers append while four of ours build indexes."""

    def stock(writer):
        for turn in range(3):
            append(rows(1000 * (1 + writer) + turn, 1))

    def ours(writer):
        for column in "abcdefgh"[writer::4]:
            buildindex(**flags, column=column, type="btree")

    with ThreadPoolExecutor(8) as pool:
        for writer in [pool.submit(write, w) for w in range(4) for write in [ours, stock]]:
            writer.result()
    ds = open_table()
    appended = [1000 * (1 + writer) + turn for writer in range(4) for turn in range(3)]
    assert sorted(ds.to_table()["id"].to_pylist()) == [*range(400), *appended]
    assert [v["version"] for v in ds.versions()] == list(range(1, 22))
    for column in "abcdefgh":
        assert_agrees(ds, column, [f"{column} = 7", f"{column} > 2000"])


def test_eight_writers_through_a_namespace(remote, buildindex):
    def append(new):
        remote.write(new, "sales", "orders", mode="append")

    race(buildindex, remote.flags("sales.orders"), append, lambda: remote.open("sales", "orders"))
    assert len(set(remote.created)) == 8


def test_eight_writers_through_dynamodb(ddb, buildindex):
    ddb.write(rows())
    race(buildindex, ddb.flags(), lambda new: ddb.write(new, mode="append"), ddb.open)
    items = ddb.items()
    assert [item["version"] for item in items] == list(range(1, 22))
    assert {item["path"]: item["size"] for item in items} == ddb.manifests()


@pytest.mark.parametrize("fault", ["reply lost", "request lost", "refused", "never answered"])
def test_a_fault_as_the_version_is_created(local, buildindex, fault):
    faults = [fault]

    def intercept(request, forward):
        if "/version/create" not in request.path or not faults:
            return forward()
        if fault == "refused":
            return 403, b'{"code": 15, "error": "read only"}'
        if fault != "never answered" and faults.pop() == "reply lost":
            forward()
        return 502, b"<html>"

    local.intercept = intercept
    flags = local.flags("t", column="a", type="btree", storage_option="client_max_retries=2")
    if fault == "refused":
        assert "403 Forbidden: read only" in buildindex.fails(**flags)
        assert len(list(local.versions.glob("*.manifest*"))) == 1
    elif fault == "never answered":
        assert "unknown" in buildindex.run(**flags).stderr
        assert len(list(local.versions.glob("*.manifest-*"))) == 1  # it may yet be recorded
    assert local.open("t").version == 1
    if fault in ["refused", "never answered"]:
        faults.clear()
    buildindex(**flags)
    assert local.open("t").version == 2
    assert_agrees(local.open("t"), "a", ["a = 7"])


def test_a_folder_that_is_ahead_of_the_namespace(local, buildindex, cleanup, status):
    def intercept(request, forward):
        if "/version/list" in request.path:
            request.path = request.path.replace("descending=true", "descending=false")
        return forward()

    local.write(rows(400, 1), "t", mode="append")
    local.intercept = intercept
    before = files_of(local.versions)
    assert buildindex.json("list", **local.flags("t")) == []
    assert "committed around" in buildindex.fails(**local.flags("t", column="a", type="btree"))
    assert "committed around" in cleanup.fails(**local.flags("t", retain_versions=1))
    assert files_of(local.versions) == before


def test_a_branch_is_committed_through_the_namespace(local, buildindex):
    local.open("t").create_branch("fix/é")
    buildindex(**local.flags("t", branch="fix/é", column="a", type="btree"))
    assert local.created == [2] and local.open("t").version == 1
    assert_agrees(local.open("t").checkout_version(("fix/é", None)), "a", ["a = 7"])
    assert "check --dataset_version and --branch" in buildindex.fails("list", **local.flags("t", branch="no"))

    def without_branches(request, forward):
        request.path = request.path.replace("branch=", "other=")
        return forward()

    local.intercept = without_branches
    assert "no version of branch" in buildindex.fails("list", **local.flags("t", branch="fix/é"))


def test_a_branch_is_committed_through_dynamodb(ddb, buildindex):
    ddb.write(rows())
    lance.write_dataset(rows(400, 1), ddb.open().create_branch("fix/é"), mode="append")
    buildindex(**ddb.flags(branch="fix/é", column="a", type="btree"))
    recorded = {(item["base_uri"].removeprefix(ddb.key), item["version"]) for item in ddb.items()}
    assert recorded == {("", 1), *(("/tree/fix/é", version) for version in [1, 2, 3])}
    assert_agrees(ddb.open().checkout_version(("fix/é", None)), "a", ["a = 400"])


def test_an_interrupted_commit_in_dynamodb_is_finished(ddb, buildindex):
    ddb.write(rows())
    ddb.write(rows(400, 1), mode="append")
    item = ddb.items()[-1]
    final, staged = item["path"], f"{item['path']}-{uuid.uuid4()}"
    ddb.s3.copy_object(Bucket="tables", Key=staged, CopySource=f"tables/{final}")
    ddb.s3.delete_object(Bucket="tables", Key=final)
    ddb.table.put_item(Item=item | {"path": staged})

    summary = buildindex.json(**ddb.flags(column="a", type="btree"))
    assert (summary["version"], summary["rows"]) == (3, 401)
    assert {item["path"]: item["size"] for item in ddb.items()} == ddb.manifests()
    assert_agrees(ddb.open(), "a", ["a = 400"])


def test_a_database_that_moves_to_dynamodb(ddb, maintain, buildindex):
    plain = f"s3://tables/{ddb.key}"
    lance.write_dataset(rows(), plain, storage_options=ddb.options, max_rows_per_file=100)
    flags = ddb.flags(database=ddb.uri.replace("/t.lance", ""), older_than="0s")
    del flags["dataset"]
    assert maintain.json(**flags)["tables"][0]["table"] == ddb.uri
    assert [item["version"] for item in ddb.items()] == [2, 3] and len(ddb.manifests()) == 1
    assert ddb.write(rows(400, 1), mode="append").count_rows() == 401

    lance.write_dataset(rows(401, 1), plain, storage_options=ddb.options, mode="append")
    assert "committed around" in buildindex.fails(**ddb.flags(column="a", type="btree"))
    missing = ddb.flags(dataset=ddb.uri + "x")
    assert "ResourceNotFoundException" in buildindex.fails("list", **missing)


@pytest.mark.parametrize("kind", ["directory", "rest"])
def test_walking_a_namespace(kind, maintain, status, buildindex, tmp_path):
    root = tmp_path / "root"
    names = {"t": ["t"], "a.`v1.2é`": ["a", "v1.2é"], "a.b.50%": ["a", "b", "50%"]}
    with Catalog(root) as catalog:
        for table_id in names.values():
            catalog.write(rows(), *table_id, max_rows_per_file=100)
        for folder in ["loose.lance", "gone.lance", "deep/er"]:
            lance.write_dataset(rows(), root / folder, max_rows_per_file=100)
        names |= {"loose": ["loose"], "a.registered": ["a", "registered"]}
        catalog.client.register_table(RegisterTableRequest(id=names["a.registered"], location="deep/er"))
        catalog.client.declare_table(DeclareTableRequest(id=["declared"]))
        unlisted = DirectoryNamespace(root=str(root), manifest_enabled="false")
        unlisted.deregister_table(DeregisterTableRequest(id=["gone"]))
        assert "gone" not in catalog.client.list_tables(ListTablesRequest(id=[])).tables

        def one_to_a_page(request, forward):
            request.path += "&limit=1" * (request.command == "GET")
            return forward()

        catalog.intercept = one_to_a_page
        flags = catalog.flags() if kind == "rest" else {"namespace": root}
        buildindex(**flags, table="a.`v1.2é`", column="a", type="btree")
        done = maintain.run(**flags, json=True)
        assert done.returncode == 0 and "skipping declared" in done.stderr, done.stderr
        assert [table["name"] for table in json.loads(done.stdout)["tables"]] == sorted(names)
        assert all(len(catalog.open(*table_id).get_fragments()) == 1 for table_id in names.values())
        assert lance.dataset(root / "gone.lance").version == 1
        assert_agrees(catalog.open("a", "v1.2é"), "a", ["a = 7"])
        assert "a.b.50%" in status(**flags, check=True)
        for name in ["gone", "a.no", "../root/t"]:
            assert "lancebeam status --namespace" in buildindex.fails("list", **flags, table=f"`{name}`")


@pytest.mark.parametrize("code", [403, 404])
def test_a_closed_level_stops_no_other_table(local, maintain, code):
    local.write(rows(), "closed", "u")
    local.write(rows(), "open", "u")
    refused = ["/namespace/closed/"]
    local.intercept = lambda request, forward: (code, b"{}") if refused[0] in request.path else forward()
    done = maintain.run(**local.flags(json=True))
    assert done.returncode == 0 and "list the tables of closed" in done.stderr, done.stderr
    assert [table["name"] for table in json.loads(done.stdout)["tables"]] == ["open.u", "t"]
    assert len(local.open("t").get_fragments()) == 1
    refused[0] = "/namespace/"
    assert "the root" in maintain.fails(**local.flags())


def test_a_directory_namespace_that_is_not_understood(buildindex, tmp_path):
    catalogs.write(DirectoryNamespace(root=str(tmp_path)), rows(), "a", "d$e")
    assert buildindex.json("list", namespace=tmp_path, table="a.d$e") == []
    listing = tmp_path / "__manifest"
    shutil.copytree(listing, tmp_path / "copy")

    lance.dataset(listing).update_metadata({"lance.namespace.manifest.reader_feature_flags": "3"})
    assert "newer Lance" in buildindex.fails("list", namespace=tmp_path, table="a.d$e")
    for change, cause in [
        ({"location": "'../t'"}, "inside it"),
        ({"object_type": "'table_version'"}, "versions"),
    ]:
        shutil.rmtree(listing)
        lance.dataset(shutil.copytree(tmp_path / "copy", listing)).update(change, "object_type = 'table'")
        assert cause in buildindex.fails("list", namespace=tmp_path, table="a.d$e")


def test_mistakes(local, buildindex, status, tmp_path):
    for flags, code, cause in [
        ({"table": "t"}, 2, "needs --namespace"),
        (local.flags(), 2, "--table is required"),
        (local.flags("t", dataset="t.lance"), 2, "either --dataset"),
        (local.flags("a..b"), 2, "not a table's name"),
        (local.flags("a$b"), 1, "delimiter"),
        (local.flags("t", namespace_option="hush"), 2, "KEY=VALUE"),
        (local.flags("t", namespace_option="uri=x"), 1, 'namespace option "uri"'),
        (local.flags("t", namespace_option="header.Authorization=Bearer hush-wrong"), 1, "401"),
        (local.flags("t", namespace=local.url.replace("//", "//me:hush@")), 1, "no credentials"),
        (local.flags("t", namespace=tmp_path), 2, "is for a REST namespace"),
        ({"dataset": "s3+ddb://b/t?hush"}, 1, "?ddbTableName=NAME"),
    ]:
        error = buildindex.fails("list", code=code, **flags)
        assert cause in error and "hush" not in error, flags
    assert "has no table" in status.fails(namespace=tmp_path)
    assert "one of --dataset" in status.fails(namespace=tmp_path, database=tmp_path, code=2)
