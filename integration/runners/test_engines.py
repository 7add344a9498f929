"""Every pipeline on Flink and on Spark, with the table on S3 and pylance as the judge."""

import contextlib
import filecmp
import os
import re
import signal
import uuid

import boto3
import lance
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tables
import vectors
from catalogs import Catalog
from engines import wait_until
from gate import Gate, is_checkpoint
from judge import assert_agrees
from manual import run_block, shell_blocks, write_readings
from pods import EXTERNAL, Pod


@pytest.fixture
def table():
    uri = f"s3://tables/{uuid.uuid4()}.lance"
    tables.write(uri, tables.rows(600_000), 12).delete("id % 10 = 0")
    return uri


@pytest.fixture
def bucket(s3):
    return boto3.resource("s3", endpoint_url=s3["aws_endpoint"], region_name=s3["aws_region"]).Bucket(
        "tables"
    )


def keys_under(bucket, uri):
    return [item.key for item in bucket.objects.filter(Prefix=uri.removeprefix("s3://tables/"))]


@pytest.fixture
def local_table(tmp_path):
    tables.write(tmp_path / "t.lance", tables.rows(600_000), 12).delete("id % 10 = 0")
    return tmp_path / "t.lance"


@contextlib.contextmanager
def held_after_a_part(command, engine, table):
    with Gate(table.parent, is_checkpoint, after=1) as gate:
        flags = gate.flags(credentials=False, dataset=table, column="id", type="btree")
        with gate.holding(command.argv(**flags, **engine.flags(command))) as process:
            yield gate, process, flags


@pytest.mark.short
def test_btree_on_several_workers(buildindex, engine, table, bucket):
    done = buildindex.run(
        dataset=table, column="id", type="btree", num_segments=2, **engine.flags(buildindex)
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(
        "Committed btree index id_idx on id as version 3.\n  540,000 rows of 12 fragments"
    )
    assert int(re.search(r"took part: (\d+)", done.stderr)[1]) >= 2
    assert_agrees(table, "id")
    assert keys_under(bucket, f"{table}/_lancebeam") == []


@pytest.mark.short
def test_compaction(compact, engine, table, bucket):
    lance.dataset(table).create_scalar_index("id", "BTREE")
    rows = lance.dataset(table).to_table()
    summary = compact.json(dataset=table, target_rows_per_fragment=250_000, **engine.flags(compact))
    assert (summary["fragments_removed"], summary["fragments_added"]) == (12, 2)
    assert lance.dataset(table).to_table().equals(rows)
    assert_agrees(table, "id")
    assert keys_under(bucket, f"{table}/_lancebeam") == []


def test_load(load, engine, table, bucket):
    copy, rows = f"s3://tables/{uuid.uuid4()}.lance", lance.dataset(table).to_table()
    for mode in ["create", "append"]:
        summary = load.json(
            dataset=copy, input=table, mode=mode, max_rows_per_file=200_000, **engine.flags(load)
        )
        assert (summary["mode"], summary["rows"]) == (mode, 540_000)
    assert lance.dataset(copy).to_table().equals(pa.concat_tables([rows, rows]))
    assert keys_under(bucket, f"{copy}/_lancebeam") == []


def test_maintain(maintain, engine, table, bucket):
    lance.dataset(table).create_scalar_index("id", "BTREE")
    for first in [600_000, 601_000]:
        rows = tables.append(table, tables.rows(1000, first)).to_table()
    done = maintain.json(dataset=table, older_than="0s", verify=True, **engine.flags(maintain))
    assert {step["action"] for step in done["steps"]} == {"compact", "refresh", "verify", "cleanup"}
    assert (done["after"]["fragments"], done["after"]["coverage"], done["after"]["versions"]) == (1, 1, 1)
    assert lance.dataset(table).to_table().sort_by("id").equals(rows)
    assert_agrees(table, "id")
    assert keys_under(bucket, f"{table}/_lancebeam") == []


@pytest.mark.parametrize("kind", ["zonemap", "bitmap"])
def test_other_scalar_kinds_and_verify(buildindex, engine, table, kind):
    buildindex(dataset=table, column="key", type=kind, **engine.flags(buildindex))
    assert_agrees(table, "key")
    report = buildindex.json("verify", dataset=table, name="key_idx", **engine.flags(buildindex))
    assert (report["ok"], report["rows"]) == (True, 540_000)


def test_text_lists_and_json(buildindex, engine):
    table, ids = f"s3://tables/{uuid.uuid4()}.lance", range(200_000)
    columns = {
        "id": ids,
        "text": [f"red fox{i % 1000}" for i in ids],
        "tags": [[i % 7, i % 11] for i in ids],
        "doc": pa.array([f'{{"n": {i % 50}}}' for i in ids], pa.json_()),
    }
    tables.write(table, pa.table(columns), 4)
    for kind, column, condition, flags in [
        ("ngram", "text", "contains(text, 'x99')", {}),
        ("label_list", "tags", "array_has_all(tags, [3, 9])", {}),
        ("bloomfilter", "id", "id = 77", {}),
        ("json", "doc", "json_get_int(doc, 'n') = 7", {"path": "n"}),
    ]:
        buildindex(dataset=table, column=column, type=kind, name=kind, **flags, **engine.flags(buildindex))
        assert_agrees(table, column, [condition], name=kind)
    buildindex(dataset=table, column="text", type="inverted", name="inverted", **engine.flags(buildindex))
    assert lance.dataset(table).to_table(full_text_query="fox999").num_rows == 200
    assert buildindex.json("verify", dataset=table, name="inverted", **engine.flags(buildindex))["ok"]


def test_a_loopback_worker_and_a_local_table(buildindex, engine, tmp_path):
    tables.write(tmp_path, tables.rows(0), 1)
    flags = engine.flags(buildindex, environment_type="LOOPBACK")
    assert buildindex.json(dataset=tmp_path, column="key", type="btree", **flags)["version"] == 2
    assert lance.dataset(tmp_path).version == 2


def test_an_external_worker_is_sent_the_binary_and_ends_with_the_job(buildindex, engine, table, tmp_path):
    with Pod(tmp_path / "pod") as pod:
        pool = pod.start_worker_pool()
        buildindex(dataset=table, column="id", type="btree", **engine.flags(buildindex, **EXTERNAL))
        wait_until(lambda: "--worker=true" not in pod.command_lines(), *pool)
    (sent,) = pod.tmp.glob("staged/*")
    assert filecmp.cmp(sent, buildindex.path, shallow=False)
    assert lance.dataset(table).version == 3
    assert_agrees(table, "id")


def test_a_table_in_a_rest_namespace(buildindex, compact, engine, s3):
    """The catalog asks for a token, issues the only keys that the bucket takes, and decides each version."""
    rows = tables.rows(60_000)
    with Catalog(f"s3://tables/{uuid.uuid4()}", s3) as catalog:
        catalog.write(rows, "sales", "orders", max_rows_per_file=5000)
        table = {"namespace": catalog.url, "table": "sales.orders"}
        buildindex(**table, column="id", type="btree", **engine.flags(buildindex))
        compact(**table, **engine.flags(compact))
        dataset = catalog.open("sales", "orders")
        assert catalog.created == list(range(2, dataset.version + 1))
        assert len(dataset.get_fragments()) == 1 and dataset.to_table().equals(rows)
        assert_agrees(dataset, "id")


def test_a_killed_worker_is_retried_and_there_is_one_commit(buildindex, engine, local_table):
    with held_after_a_part(buildindex, engine, local_table) as (gate, process, _):
        workers = engine.workers()
        assert workers and lance.dataset(local_table).version == 2
        for worker in workers:
            os.kill(worker, signal.SIGKILL)
        gate.open()
        _, errors = process.communicate(timeout=600)
    assert process.returncode == 0, errors
    assert lance.dataset(local_table).version == 3
    assert_agrees(local_table, "id")
    assert len(list(local_table.glob("_indices/*"))) == 1


def test_ctrl_c_cancels_the_job_and_a_rerun_resumes(buildindex, engine, local_table):
    with held_after_a_part(buildindex, engine, local_table) as (gate, process, flags):
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=300)
        assert process.returncode == 1 and "interrupted" in errors and "resume" in errors
        gate.open()
        summary = buildindex.json(**flags, **engine.flags(buildindex))
    assert summary["version"] == 3 and summary["rows_resumed"] > 0
    assert lance.dataset(local_table).version == 3
    assert_agrees(local_table, "id")


def test_a_build_plans_again_after_a_compaction(buildindex, engine, local_table):
    with held_after_a_part(buildindex, engine, local_table) as (gate, process, _):
        with gate.lock:
            bounds = {"target_rows_per_fragment": 90_000, "max_source_fragments": 2}
            assert lance.dataset(local_table).optimize.compact_files(**bounds).fragments_removed == 2
        gate.open()
        out, errors = process.communicate(timeout=600)
    assert process.returncode == 0 and "planning again" in errors and "reused" in out, errors
    assert_agrees(local_table, "id")


def test_a_workers_error_reaches_the_user_as_its_cause(buildindex, engine, table, bucket):
    name = lance.dataset(table).get_fragment(7).data_files()[0].path
    bucket.Object(f"{table.removeprefix('s3://tables/')}/data/{name}").put(Body=b"cut short")
    error = buildindex.fails(dataset=table, column="id", type="btree", **engine.flags(buildindex))
    assert "fragment 7" in error.splitlines()[-1] and len(error) < 600
    assert lance.dataset(table).version == 2


@pytest.mark.parametrize(
    "kind", ["ivf_pq", "ivf_sq", "ivf_flat", "ivf_rq", "ivf_hnsw_sq", "ivf_hnsw_pq", "ivf_hnsw_flat"]
)
def test_a_vector_index_answers_as_when_it_is_built_locally(buildindex, engine, kind):
    x = vectors.clustered(8000)
    here, there = (vectors.write(f"s3://tables/{uuid.uuid4()}.lance", x) for _ in range(2))
    settings = {"column": "v", "type": kind, **vectors.shape(kind)}
    buildindex(dataset=here, **settings)
    buildindex(dataset=there, **settings, **engine.flags(buildindex))
    for query in vectors.clustered(20, seed=1):
        assert vectors.search(lance.dataset(there), query) == vectors.search(lance.dataset(here), query)
    report = buildindex.json("verify", dataset=there, name="v_idx", **engine.flags(buildindex))
    assert report["ok"] and report["quality"]["recall_at_10"][-1] > 0.6


def test_a_filtered_read(plansplits, engine, table, bucket):
    splits = plansplits(dataset=table, filter="key = 7", columns="id", max_row_count=100_000)
    plansplits(
        "read", "-", stdin=splits, format="parquet", output=f"{table}-rows", **engine.flags(plansplits)
    )
    names = [key for key in keys_under(bucket, f"{table}-rows/") if key.endswith(".parquet")]
    assert len(names) == len(splits.splitlines())
    files = [pq.read_table(pa.BufferReader(bucket.Object(name).get()["Body"].read())) for name in names]
    assert pa.concat_tables(files).sort_by("id") == lance.dataset(table).to_table(["id"], filter="key = 7")


def test_merging_columns(mergecolumns, engine, table):
    ids = np.random.default_rng(0).permutation(600_000)
    tables.write(f"{table}-input", pa.table({"id": ids, "double": 2 * ids}), 4)
    mergecolumns(dataset=table, input=f"{table}-input", on="id", **engine.flags(mergecolumns))
    dataset = lance.dataset(table)
    assert (dataset.version, dataset.count_rows("`double` = 2 * id")) == (3, 540_000)


def test_the_commands_in_the_docs(engine, bucket, tmp_path):
    table = "s3://tables/readings.lance"
    bucket.objects.filter(Prefix="readings.lance/").delete()
    write_readings(table)
    blocks = [b for b in shell_blocks("docs/runners.md") if f"--runner {engine.name}" in b]
    assert blocks
    for block in blocks:
        assert "Committed" in run_block(block, tmp_path)
    assert_agrees(table, "sensor")
