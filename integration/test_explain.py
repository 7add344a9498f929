"""--explain foretells what the real job does, and writes nothing."""

import json

import lance
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tables


def snapshot(folder):
    """Every file's content, and the time of every file and folder."""
    return {p: (p.stat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in [folder, *folder.rglob("*")]}


def rows(count, first=0):
    values = np.random.default_rng(first).random(count * 32, np.float32)
    return tables.rows(count, first).append_column("v", pa.FixedSizeListArray.from_arrays(values, 32))


@pytest.fixture
def table(tmp_path):
    tables.write(tmp_path / "t.lance", rows(6000), 3).delete("id < 100")
    return tmp_path / "t.lance"


def explain(command, table, *args, **flags):
    before = snapshot(table.parent)
    text = command(*args, dataset=table, explain=True, **flags)
    plan = command.json(*args, dataset=table, explain=True, **flags)
    assert snapshot(table.parent) == before
    assert (plan["table"], plan["version"]) == (str(table), lance.dataset(table).version)
    return plan, " ".join(text.split())


def stored_bytes(table, *field_ids):
    fields = lance.dataset(table).stats.data_stats().fields
    return sum(field.bytes_on_disk for field in fields if field.id in field_ids)


def fragments_of(segments):
    return [segment["fragments"] for segment in segments]


def uuids_of(table):
    return {segment.uuid for index in lance.dataset(table).describe_indices() for segment in index.segments}


def assert_comes_true(buildindex, table, plan, **flags):
    before = uuids_of(table)
    summary = buildindex.json(dataset=table, **flags)
    assert fragments_of(plan["segments"]) == fragments_of(summary["segments"])
    assert (plan["rows"], plan["commits"]) == (summary["rows_read"], summary["committed"])
    assert {s["uuid"] for s in plan["replaced"]} == before - uuids_of(table)
    assert {s["uuid"] for s in plan["kept"]} == before & uuids_of(table)


def test_a_build_and_its_refreshes(buildindex, table):
    lance.dataset(table).create_scalar_index("key", "BITMAP")
    build = {"column": "key", "type": "btree", "num_segments": 2}
    plan, text = explain(buildindex, table, **build)
    assert (plan["fragments"], plan["rows"], plan["bytes"]) == (3, 5900, stored_bytes(table, 1))
    assert (plan["settings"], plan["work_dir"]) == ({"page_size": 4096}, f"{table}/_lancebeam")
    assert "Reads 5,900 rows in 3 fragments" in text and "Writes 2 segments" in text
    assert "Replaces 1 segment fragments 0-2" in text and "bitmap on key" in text
    assert_comes_true(buildindex, table, plan, **build)

    refresh = {"name": "key_idx", "incremental": True}
    plan, text = explain(buildindex, table, **refresh)
    assert "up to date" in text
    assert_comes_true(buildindex, table, plan, **refresh)

    tables.append(table, rows(500, 6000))
    plan, text = explain(buildindex, table, **refresh)
    assert "Reads 500 rows in 1 fragment" in text and "Keeps 2 segments" in text
    assert_comes_true(buildindex, table, plan, **refresh)

    plan, text = explain(buildindex, table, uncommitted=True, **build)
    assert (plan["commits"], plan["replaced"], len(plan["kept"])) == (False, [], 3)

    segments = buildindex("list", dataset=table, segments=True)
    plan, text = explain(buildindex, table, "merge", "-", stdin=segments)
    assert (plan["bytes"], len(plan["merged"]), fragments_of(plan["segments"])) == (0, 3, [[0, 1, 2, 3]])


def test_a_vector_index_shows_what_its_defaults_come_to(buildindex, table):
    model = table.parent / "model"
    plan, text = explain(buildindex, table, "train", column="v", type="ivf_flat", model=model, memory="1GiB")
    assert plan["trains"] and 0 < plan["sample_rows"] < 5900 and plan["segments"] == []
    assert f"the model to {model}" in text and plan["memory"] == 1 << 30

    build = {"column": "v", "type": "ivf_pq"}
    plan, text = explain(buildindex, table, **build)
    assert plan["bytes"] == stored_bytes(table, 2) and "--num_sub_vectors 2" in text
    assert_comes_true(buildindex, table, plan, **build)
    built = lance.dataset(table).stats.index_stats("v_idx")["indices"][0]
    assert plan["settings"] == {
        "metric": built["metric_type"],
        "num_partitions": built["num_partitions"],
        "num_sub_vectors": built["sub_index"]["num_sub_vectors"],
        "num_bits": built["sub_index"]["nbits"],
    }

    tables.append(table, rows(500, 6000))
    refresh, _ = explain(buildindex, table, name="v_idx", incremental=True)
    assert (refresh["trains"], refresh["settings"]) == (False, plan["settings"])


def test_merging_columns(mergecolumns, table, tmp_path):
    scores, work = tmp_path / "scores.csv", tmp_path / "work"
    scores.write_text("doc,score,zip\n200,0.5,01234\n201,2,99999\n")
    merge = {"input": scores, "on": "id", "right_on": "doc", "work_dir": work}
    plan, text = explain(mergecolumns, table, **merge)
    assert (plan["rows"], plan["bytes"], plan["work_dir"]) == (5900, stored_bytes(table, 0), str(work))
    assert (plan["input_files"], plan["input_bytes"]) == (1, scores.stat().st_size)
    assert "Adds score (float64), zip (utf8)" in text
    assert plan["columns"] == mergecolumns.json(dataset=table, **merge)["columns"]

    lance.dataset(table).create_scalar_index("key", "BTREE")
    pq.write_table(pa.table({"_rowaddr": [200, 201], "key": [1, 2]}), tmp_path / "keys.parquet")
    plan, text = explain(mergecolumns, table, input=tmp_path / "keys.parquet", on="_rowaddr", update=True)
    assert (plan["columns_read"], plan["bytes"]) == (["key"], stored_bytes(table, 1))
    assert (plan["input_rows"], plan["indexes"]) == (2, ["key_idx"]) and "key_idx loses" in text

    other = tmp_path / "other.lance"
    tables.write(other, tables.rows(5000).rename_columns(["id", "new"]).append_column("x", [["x"] * 5000]), 2)
    plan, _ = explain(mergecolumns, table, input=other, on="id", columns="new")
    assert (plan["input_rows"], plan["input_bytes"]) == (5000, stored_bytes(other, 0, 1))


def test_it_refuses_what_the_job_refuses_at_launch(buildindex, mergecolumns, table, tmp_path):
    buildindex(dataset=table, column="key", type="btree")
    (tmp_path / "in.csv").write_text("id,key\n200,1\n")
    btree, update = {"column": "key", "type": "btree"}, {"input": tmp_path / "in.csv", "on": "id"}
    cluster = {"runner": "flink", "endpoint": "localhost:1"}
    for command, flags, cause in [
        (buildindex, {**btree, "column": "v"}, "not supported"),
        (buildindex, {**btree, "replace": "false"}, "already exists"),
        (buildindex, {**btree, "fragments": "0"}, "fragments"),
        (buildindex, {**btree, **cluster}, "local path"),
        (buildindex, {"column": "v", "type": "ivf_pq", "num_sub_vectors": 5}, "must divide"),
        (mergecolumns, update, "already exists"),
        (mergecolumns, {**update, "on": "v"}, '"v"'),
        (mergecolumns, {**update, **cluster, "update": True}, "local path"),
    ]:
        real, told = command.run(dataset=table, **flags), command.run(dataset=table, explain=True, **flags)
        assert (told.returncode, told.stdout, told.stderr) == (real.returncode, "", real.stderr)
        assert told.returncode != 0 and cause in told.stderr
    for command, flags in [(buildindex, btree), (mergecolumns, {**update, "update": True})]:
        error = command.fails(dataset=table, explain=True, work_dir=tmp_path / "in.csv" / "x", **flags)
        assert "cannot write temporary files" in error


def test_a_job_that_nobody_waits_for_is_still_explained(buildindex, table):
    cluster = {"runner": "flink", "endpoint": "localhost:1", "async": True, "shared_filesystem": True}
    done = buildindex.run(dataset=table, column="key", type="btree", explain=True, json=True, **cluster)
    assert (done.stderr, json.loads(done.stdout)["rows"]) == ("", 5900)


@pytest.mark.parametrize("action", ["commit", "drop", "verify", "list", "clean"])
def test_the_other_commands_refuse_it(buildindex, action):
    assert "a flag of: build, merge, train" in buildindex.fails(action, explain=True, code=2)
