"""Every pipeline on Flink and on Spark, with the table on S3 and pylance as the judge."""

import os
import re
import signal
import subprocess
import time
import uuid

import boto3
import lance
import pytest
import tables
from judge import assert_agrees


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


def start_and_wait_for_a_part(command, bucket, table, **flags):
    process = subprocess.Popen(
        command.argv(dataset=table, **flags), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    while not any("/done/" in key for key in keys_under(bucket, f"{table}/_lancebeam")):
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)
    return process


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


@pytest.mark.parametrize("kind", ["zonemap", "bitmap"])
def test_other_scalar_kinds_and_verify(buildindex, engine, table, kind):
    buildindex(dataset=table, column="key", type=kind, **engine.flags(buildindex))
    assert_agrees(table, "key")
    report = buildindex.json("verify", dataset=table, name="key_idx", **engine.flags(buildindex))
    assert (report["ok"], report["rows"]) == (True, 540_000)


def test_a_loopback_worker_and_a_local_table(buildindex, engine, tmp_path):
    tables.write(tmp_path, tables.rows(0), 1)
    flags = engine.flags(buildindex, environment_type="LOOPBACK")
    assert buildindex.json(dataset=tmp_path, column="key", type="btree", **flags)["version"] == 2
    assert lance.dataset(tmp_path).version == 2


def test_a_killed_worker_is_retried_and_there_is_one_commit(buildindex, engine, table, bucket):
    process = start_and_wait_for_a_part(
        buildindex, bucket, table, column="id", type="btree", **engine.flags(buildindex)
    )
    workers = engine.workers()
    assert workers and lance.dataset(table).version == 2
    for worker in workers:
        os.kill(worker, signal.SIGKILL)
    _, errors = process.communicate(timeout=600)
    assert process.returncode == 0, errors
    assert lance.dataset(table).version == 3
    assert_agrees(table, "id")
    assert len({key.split("/")[2] for key in keys_under(bucket, f"{table}/_indices")}) == 1


def test_ctrl_c_cancels_the_job_and_a_rerun_resumes(buildindex, engine, table, bucket):
    flags = {"column": "id", "type": "btree", **engine.flags(buildindex)}
    process = start_and_wait_for_a_part(buildindex, bucket, table, **flags)
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 1 and "interrupted" in errors and "resume" in errors
    summary = buildindex.json(dataset=table, **flags)
    assert summary["version"] == 3 and summary["rows_resumed"] > 0
    assert lance.dataset(table).version == 3
    assert_agrees(table, "id")


def test_a_workers_error_reaches_the_user_as_its_cause(buildindex, engine, table, bucket):
    name = lance.dataset(table).get_fragment(7).data_files()[0].path
    bucket.Object(f"{table.removeprefix('s3://tables/')}/data/{name}").put(Body=b"cut short")
    error = buildindex.fails(dataset=table, column="id", type="btree", **engine.flags(buildindex))
    assert "fragment 7" in error.splitlines()[-1] and len(error) < 600
    assert lance.dataset(table).version == 2
