"""What can be checked of the Dataflow templates without the service."""

import json
import re

import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tables
from commands import ROOT, files_of
from judge import assert_agrees
from manual import flags_of, program_named

ACTIONS = {
    "compact": ["compact"],
    "buildindex": ["build", "train", "merge", "verify"],
    "plansplits": ["read"],
    "mergecolumns": ["merge"],
    "load": ["load"],
}
NOT_FOR_TEMPLATES = {"action", "runner", "runner_option", "shared_filesystem", "work_dir"} | {
    "conflict_retries",
    "explain",
    "json",
    "verbose",
    "cpu_profile",
    "execution_trace",
    "version",
    "help",
}

# What a launcher adds to the parameters, with a local runner in Dataflow's place.
LAUNCHER = {
    "runner": "prism",
    "project": "project",
    "region": "region",
    "job_name": "launched",
    "service_account_email": "worker@example.com",
    "staging_location": "gs://bucket/staging",
    "temp_location": "gs://bucket/temp",
    "template_location": "gs://bucket/staging/job_object",
    "labels": '{"goog-dataflow-provided-template-type": "flex"}',
}


def parameters_of(name):
    metadata = json.loads((ROOT / "deploy" / "dataflow" / f"{name}.json").read_text())
    return {parameter["name"]: parameter for parameter in metadata["parameters"]}


def launch(name, /, **values):
    parameters = parameters_of(name)
    assert {key for key, p in parameters.items() if not p["isOptional"]} <= values.keys() <= parameters.keys()
    for key, value in values.items():
        assert all(re.search(pattern, str(value)) for pattern in parameters[key].get("regexes", []))
    assert program_named(name)(*(f"--{key}={value}" for key, value in {**values, **LAUNCHER}.items())) == ""


@pytest.mark.parametrize("name", ACTIONS)
def test_the_parameters_are_the_flags_that_suit_a_launch(name):
    flags = {flag[2:] for action in ACTIONS[name] for flag in flags_of(name, action)}
    assert parameters_of(name).keys() <= flags
    assert flags - parameters_of(name).keys() <= NOT_FOR_TEMPLATES


def test_launching_each_template(plansplits, tmp_path):
    table, result = tmp_path / "t.lance", tmp_path / "result.json"
    tables.write(table, tables.rows(4000), 4)

    launch("buildindex", dataset=table, column="key", type="btree", incremental="false", output=result)
    assert json.loads(result.read_text())["version"] == 2
    assert_agrees(table, "key")
    launch("buildindex", action="verify", dataset=table, name="key_idx", output=result)
    assert json.loads(result.read_text())["ok"]

    segments = tmp_path / "segments.json"
    launch(
        "buildindex",
        dataset=table,
        column="id",
        type="btree",
        num_segments=2,
        uncommitted="true",
        output=segments,
    )
    launch("buildindex", action="merge", dataset=table, file=segments, output=result)
    assert json.loads(result.read_text())["fragments"] == [0, 1, 2, 3]

    plansplits(dataset=table, filter="id < 100", output=tmp_path / "splits.json")
    launch(
        "plansplits", action="read", file=tmp_path / "splits.json", format="parquet", output=tmp_path / "rows"
    )
    assert pq.read_table(tmp_path / "rows").num_rows == 100

    pq.write_table(pa.table({"id": [7], "tag": ["seven"]}), tmp_path / "tags.parquet")
    launch("mergecolumns", dataset=table, input=tmp_path / "tags.parquet", on="id", output=result)
    assert lance.dataset(table).to_table(filter="tag = 'seven'")["id"].to_pylist() == [7]
    assert json.loads(result.read_text())["version"] == 3

    launch("load", dataset=tmp_path / "tags.lance", input=tmp_path / "tags.parquet", output=result)
    assert (
        json.loads(result.read_text())["version"] == lance.dataset(tmp_path / "tags.lance").count_rows() == 1
    )

    launch("compact", dataset=table, materialize_deletions="true", output=result)
    assert json.loads(result.read_text())["fragments_added"] == 1
    assert_agrees(table, "key")
    assert not (table / "_lancebeam").exists()


def test_a_launch_with_nothing_to_do_still_runs_and_reports(buildindex, tmp_path):
    table, result = tmp_path / "t.lance", tmp_path / "result.json"
    tables.write(table, tables.rows(100), 1)
    buildindex(dataset=table, column="key", type="btree")
    before = files_of(table)

    result.write_text("the result of an earlier launch")
    launch("buildindex", dataset=table, name="key_idx", incremental="true", output=result)
    summary = json.loads(result.read_text())
    assert (summary["committed"], summary["version"], summary["segments"]) == (False, 2, [])
    launch("buildindex", dataset=table, name="key_idx", incremental="true", uncommitted="true", output=result)
    assert result.read_text() == ""
    assert files_of(table) == before


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"runner": "flink"}, "needs --endpoint"),
        ({"runner": "spark", "endpoint": "localhost:1"}, "is a local path"),
        ({"runner": "dataflow"}, "needs --project"),
        ({**LAUNCHER, "runner": "dataflow"}, "use a Flex Template"),
        (
            {"runner": "flink", "endpoint": "localhost:1", "environment_type": "LOOPBACK", "async": True},
            "--async",
        ),
        (
            {"runner": "flink", "endpoint": "localhost:1", "storage_option": "aws_secret_access_key=hunter2"},
            "as AWS_SECRET",
        ),
    ],
)
def test_what_is_refused_before_submitting(buildindex, tmp_path, flags, cause):
    tables.write(tmp_path, tables.rows(100), 1)
    before = files_of(tmp_path)
    error = buildindex.fails(dataset=tmp_path, column="key", type="btree", code=2, **flags)
    assert cause in error and "hunter2" not in error
    assert files_of(tmp_path) == before


def test_prism_with_workers_in_other_processes(buildindex, tmp_path):
    tables.write(tmp_path, tables.rows(4000), 4)
    workers = {
        "environment_type": "PROCESS",
        "environment_config": json.dumps({"command": str(buildindex.path)}),
    }
    done = buildindex.run(
        dataset=tmp_path, column="key", type="btree", runner="prism", shared_filesystem=True, **workers
    )
    assert done.returncode == 0 and "took part: 1" in done.stderr, done.stderr
    assert_agrees(tmp_path, "key")
