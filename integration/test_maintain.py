"""maintain and status. test_nights.py has the long run, and test_maintain_vectors.py the training."""

import itertools
import json
import re
import threading

import lance
import pyarrow as pa
import pytest
import tables
from commands import files_of
from gate import Gate, is_checkpoint
from judge import assert_agrees, coverage_of, segments_of
from soaking import LONG, count


def untidy(path, **options):
    """Four indexed fragments, three that are not, and deleted rows."""
    dataset = tables.write(path, tables.rows(4000), 4, **options)
    dataset.create_scalar_index("id", "BTREE")
    dataset.create_scalar_index("key", "BITMAP")
    for first in range(4000, 4300, 100):
        tables.append(path, tables.rows(100, first))
    lance.dataset(path).delete("id < 500")
    return path


@pytest.fixture
def table(tmp_path):
    return untidy(tmp_path / "t.lance")


def titles(result):
    return [f"{step['action']} {step.get('index', '')}".strip() for step in result["steps"]]


def assert_kept(table, rows):
    dataset = lance.dataset(table)
    dataset.validate()
    assert dataset.to_table().sort_by("id").equals(rows.sort_by("id"))
    for column in ["id", "key"]:
        assert_agrees(dataset, column)


def rows_of(table):
    return lance.dataset(table).to_table()


def test_status_foretells_the_run_and_a_second_run_reads_no_rows(maintain, status, table):
    rows, files = rows_of(table), files_of(table)
    before = status.json(dataset=table, retain_versions=1)
    assert maintain.json(dataset=table, retain_versions=1, explain=True) == before
    assert "not healthy" in status.fails(dataset=table, check=True)
    assert files_of(table) == files
    assert [before[key] for key in ["rows", "deleted_rows", "fragments", "versions"]] == [3800, 500, 7, 7]
    assert before["bytes"] == sum(files.values())
    assert [bucket["fragments"] for bucket in before["fragment_sizes"]] == [4, 3, 0, 0, 0]
    assert [(i["name"], i["rows"], i["uncovered_rows"]) for i in before["indexes"]] == [
        ("id_idx", 3500, 300),
        ("key_idx", 3500, 300),
    ]

    done = maintain.json(dataset=table, retain_versions=1)
    assert titles(done) == titles(before) == ["refresh id_idx", "refresh key_idx", "compact", "cleanup"]
    assert done["before"].items() <= before.items()
    after = {"fragments": 1, "deleted_rows": 0, "segments": 2, "coverage": 1, "versions": 1}
    assert done["after"].items() >= (after | {"bytes": sum(files_of(table).values())}).items()
    assert_kept(table, rows)

    files = files_of(table)
    with Gate(table.parent) as gate:
        assert "nothing to do" in maintain(**gate.flags(dataset=table, retain_versions=1))
        status(**gate.flags(dataset=table, check=True))
    assert gate.read and not [key for key in gate.read if "/data/" in key]
    assert files_of(table) == files


def test_the_text_says_what_and_why(maintain, status, table):
    shown = status(dataset=table)
    assert len(shown.splitlines()) <= 24
    for line in [
        r"Rows +3,800, and 500 deleted \(11.6%\)",
        r"under 1,000 rows +#+ 4",
        r"id_idx +btree on id +92.1% covered +1 segment .* page size 4096",
        r"Due +refresh id_idx: 300 rows not covered",
    ]:
        assert re.search(line, shown), shown
    said = maintain(dataset=table)
    assert "compact (7 small fragments, 500 deleted rows): 7 fragments into 1" in said
    assert re.search(r"before +7 +500 +2 +92.1% +7 .*\n +after +1 +0 +2 +100% +11 ", said), said


def test_prometheus_text(status, tmp_path):
    table = untidy(tmp_path / 'a "b\\.lance')
    (tmp_path / "broken.lance" / "_versions").mkdir(parents=True)
    (tmp_path / "broken.lance" / "_versions" / "1.manifest").write_text("damaged")
    done = status.run(database=tmp_path, format="prometheus")
    assert done.returncode == 1 and "broken.lance" in done.stderr
    samples = dict(line.rsplit(" ", 1) for line in done.stdout.splitlines() if not line.startswith("#"))
    name = f"table={json.dumps(str(table))}"
    assert samples[f"lancebeam_table_rows{{{name}}}"] == "3800"
    assert samples[f"lancebeam_table_healthy{{{name}}}"] == "0"
    assert samples[f'lancebeam_index_uncovered_rows{{{name},index="id_idx",type="btree"}}'] == "300"
    assert samples[f'lancebeam_table_readable{{table="{tmp_path}/broken.lance"}}'] == "0"


@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize("command", ["maintain", "buildindex"])
def test_a_few_new_rows_leave_a_large_segment_alone(request, tmp_path, command, stable):
    dataset = tables.write(tmp_path, tables.rows(120_000), 4, enable_stable_row_ids=stable)
    dataset.create_scalar_index("id", "BTREE")
    for first in [120_000, 120_550]:
        tables.append(tmp_path, tables.rows(550, first))
    lance.dataset(tmp_path).optimize.compact_files()
    (large,) = segments_of(tmp_path, "id_idx")
    flags = {"older_than": "0s"} if command == "maintain" else {"incremental": True}
    for first in [121_100, 121_200]:
        request.getfixturevalue(command)(dataset=tmp_path, **flags)
        assert large.uuid in [segment.uuid for segment in segments_of(tmp_path, "id_idx")]
        assert lance.dataset(tmp_path).describe_indices()[0].num_rows_indexed == first
        tables.append(tmp_path, tables.rows(100, first))
    assert_agrees(tmp_path, "id")


def test_segments_are_merged_without_new_rows(maintain, buildindex, tmp_path):
    tables.write(tmp_path, tables.rows(4000), 4)
    buildindex(dataset=tmp_path, column="id", type="btree", num_segments=4)
    assert titles(maintain.json(dataset=tmp_path, skip="compact")) == ["merge id_idx"]
    assert coverage_of(tmp_path, "id_idx") == [[0, 1, 2, 3]]
    assert_agrees(tmp_path, "id")


def test_a_failure_stops_no_other_table_or_index(maintain, status, tmp_path):
    lost, good = untidy(tmp_path / "b.lance"), untidy(tmp_path / "c.lance")
    (tmp_path / "a.lance" / "_versions").mkdir(parents=True)
    (tmp_path / "a.lance" / "_versions" / "1.manifest").write_text("damaged")
    (tmp_path / "being_made.lance").mkdir()
    (lost / "_indices" / segments_of(lost, "id_idx")[0].uuid / "page_data.lance").unlink()
    rows = rows_of(good)
    assert [index["state"] for index in status.json(dataset=lost)["indexes"]] == ["unusable", "ready"]

    done = maintain.run(database=tmp_path, older_than="0s", json=True)
    assert done.returncode == 1 and "2 of 3 tables failed" in done.stderr
    result = json.loads(done.stdout)
    assert result["failed"] == 2 and ["error" in table for table in result["tables"]] == [True, True, False]
    assert 'index "id_idx" is unusable' in result["tables"][1]["error"]
    assert lance.dataset(lost).versions()[0]["version"] == 1
    assert lance.dataset(lost).stats.index_stats("key_idx")["num_unindexed_rows"] == 0
    assert_agrees(lost, "key")
    assert len(lance.dataset(good).get_fragments()) == len(lance.dataset(good).versions()) == 1
    assert_kept(good, rows)


def test_a_database_in_a_bucket(maintain, s3):
    for name in ["one", "two"]:
        tables.write(f"s3://tables/db/{name}.lance", tables.rows(100), 2, storage_options=s3)
    said = maintain(database="s3://tables/db", storage_option=[f"{k}={v}" for k, v in s3.items()])
    assert "2 tables: 2 maintained" in said
    assert len(lance.dataset("s3://tables/db/two.lance", storage_options=s3).get_fragments()) == 1


def test_an_index_that_only_stock_builds_is_left_right_and_named(maintain, status, buildindex, tmp_path):
    def rows(first):
        return pa.table({"id": range(first, first + 100), "text": [f"fox{i}" for i in range(100)]})

    dataset = tables.write(tmp_path, rows(0), 2)
    dataset.create_scalar_index("text", "FM", name="fm")
    dataset.create_scalar_index("id", "BTREE")
    for first in [100, 200]:
        tables.append(tmp_path, rows(first))
    checked = buildindex.json("verify", dataset=tmp_path)
    assert checked["ok"] and [index["status"] for index in checked["indexes"]] == ["unsupported", "ok"]
    done = maintain.run(dataset=tmp_path, verify=True)
    assert done.returncode == 0, done.stderr
    assert coverage_of(tmp_path, "fm") == [[0, 1]] and len(lance.dataset(tmp_path).get_fragments()) == 3
    assert_agrees(tmp_path, "text", ["contains(text, 'fox7')"], name="fm")
    assert_agrees(tmp_path, "id")
    status(dataset=tmp_path, check=True)
    assert buildindex.json(dataset=tmp_path, incremental=True)["skipped"] == ["fm"]

    exec(re.search(r"dataset\.optimize\.\S+", done.stderr)[0], {"dataset": lance.dataset(tmp_path)})
    assert [index["coverage"] for index in status.json(dataset=tmp_path)["indexes"]] == [1, 1]


def test_a_wrong_index_fails_verification_and_keeps_the_old_versions(maintain, buildindex, tmp_path):
    tables.write(tmp_path, pa.table({"a": range(100), "b": range(100, 200)}), 1)
    for column in "ab":
        buildindex(dataset=tmp_path, column=column, type="zonemap")
    a, b = (next((tmp_path / "_indices" / segments_of(tmp_path, f"{c}_idx")[0].uuid).iterdir()) for c in "ab")
    a.write_bytes(b.read_bytes())
    assert "verify a_idx: the index is wrong" in maintain.fails(
        dataset=tmp_path, verify=True, older_than="0s"
    )
    assert len(lance.dataset(tmp_path).versions()) == 3

    done = buildindex.run("verify", dataset=tmp_path, json=True)
    assert done.returncode == 1
    assert [index["status"] for index in json.loads(done.stdout)["indexes"]] == ["wrong", "ok"]
    done = buildindex.run("verify", dataset=tmp_path, name="c_idx", json=True)
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "missing")


def test_incremental_without_a_name_refreshes_every_index(buildindex, table):
    rows, files = rows_of(table), files_of(table)
    assert len(buildindex.json(dataset=table, incremental=True, explain=True)["indexes"]) == 2
    assert files_of(table) == files
    assert [index["rows"] for index in buildindex.json(dataset=table, incremental=True)["indexes"]] == [
        300
    ] * 2
    assert coverage_of(table, "id_idx") == coverage_of(table, "key_idx") == [[0, 1, 2, 3], [4, 5, 6]]
    assert_kept(table, rows)


def test_max_duration_stops_a_job_and_the_next_run_goes_on(maintain, table):
    rows, files = rows_of(table), files_of(table)
    assert maintain.json(dataset=table, max_duration="0s")["stopped"] and files_of(table) == files
    with Gate(table.parent, is_checkpoint, after=1) as gate:
        done = maintain.json(**gate.flags(dataset=table, max_duration="1s", older_than="0s"))
    assert done["stopped"] and "error" not in done and "cleanup" not in titles(done)
    assert_kept(table, rows)
    done = maintain.json(dataset=table, older_than="0s")
    assert not done["stopped"] and (done["after"]["fragments"], done["after"]["coverage"]) == (1, 1)
    assert_kept(table, rows)
    assert not (table / "_lancebeam").exists()


def test_policy_in_the_tables_config(maintain, table):
    config = {
        "lance.compaction.target_rows_per_fragment": "1900",
        "lance.auto_cleanup.older_than": "0days",
        "lance.auto_cleanup.retain_versions": "3",
        "lancebeam.maintain.skip": "index",
    }
    lance.dataset(table).update_config(config)
    assert titles(maintain.json(dataset=table)) == ["compact", "cleanup"]
    dataset = lance.dataset(table)
    assert len(dataset.versions()) == 3 and dataset.stats.index_stats("id_idx")["num_unindexed_rows"] == 300
    assert max(fragment.count_rows() for fragment in dataset.get_fragments()) < 1900
    assert maintain.json(dataset=table, retain_versions=2)["after"]["versions"] == 2

    dataset.update_config({"lance.auto_cleanup.older_than": "soon"})
    files = files_of(table)
    assert 'lance.auto_cleanup.older_than = "soon"' in maintain.fails(dataset=table)
    assert files_of(table) == files


def test_wrong_calls(maintain, status, table):
    files = files_of(table)
    for command, flags, code, cause in [
        (maintain, {}, 2, "one of --dataset, --database"),
        (maintain, {"dataset": table, "database": table.parent}, 2, "one of --dataset, --database"),
        (maintain, {"database": table}, 2, "is a table"),
        (maintain, {"database": table / "data"}, 1, "has no table"),
        (maintain, {"dataset": table, "skip": "compact,vacuum"}, 2, '"vacuum" cannot be skipped'),
        (maintain, {"dataset": table, "dataset_version": 1}, 2, "newest version"),
        (maintain, {"dataset": table, "async": True}, 2, "must wait"),
        (maintain, {"dataset": table, "max_duration": "soon"}, 2, "--max_duration"),
        (status, {"dataset": table, "format": "xml"}, 2, "unknown format"),
        (status, {"database": table.parent, "branch": "dev"}, 2, "--branch needs --dataset"),
    ]:
        assert cause in command.fails(code=code, **flags)
    assert files_of(table) == files


class Writer:
    """Upserts a few rows at a time, and knows what the table must hold."""

    def __init__(self, table):
        self.table, self.dataset, self.begun, self.ended = table, lance.dataset(table), 0, 0
        self.keys = {row["id"]: row["key"] for row in rows_of(table).to_pylist()}

    def upsert(self):
        """It reads the version of its own last write, so each commit of ours lands in between."""
        self.begun += 1
        ids = list(range(500 + self.begun % 397, 4400, 397))
        rows = pa.table({"id": ids, "key": [self.begun] * len(ids)})
        self.dataset.merge_insert("id").when_matched_update_all().when_not_matched_insert_all().execute(rows)
        self.keys |= dict.fromkeys(ids, self.begun)
        self.ended += 1

    def check(self):
        assert self.ended == self.begun
        assert_kept(self.table, pa.table({"id": list(self.keys), "key": list(self.keys.values())}))


@pytest.mark.parametrize("stable", [False, True])
def test_it_finishes_with_an_upsert_before_each_of_its_commits(maintain, tmp_path, stable):
    table = untidy(tmp_path / "t.lance", enable_stable_row_ids=stable)
    writer, attempts = Writer(table), itertools.count()

    def upsert_first(key, _):
        if key.endswith(".manifest") and next(attempts) % 2 == 0:
            writer.upsert()
        return False

    with Gate(tmp_path, upsert_first) as gate:
        done = maintain.json(**gate.flags(dataset=table))
    assert set(titles(done)) == {"compact", "refresh id_idx", "refresh key_idx"}
    assert writer.begun > len(done["steps"])
    writer.upsert()
    writer.check()
    assert min(fragment.fragment_id for fragment in lance.dataset(table).get_fragments()) > 6
    if LONG:  # which alone leaves the order to chance
        beside_a_free_writer(maintain, writer)


def beside_a_free_writer(maintain, writer, runs=30):
    stop = threading.Event()

    def write():
        while not stop.wait(0.02):
            writer.upsert()

    thread = threading.Thread(target=write)
    thread.start()
    try:
        for _ in range(runs):
            maintain(dataset=writer.table)
    finally:
        stop.set()
        thread.join()
    writer.check()
    count("runs of maintain beside a writer", runs)


def test_on_prism_with_workers_in_other_processes(maintain, table):
    rows, worker = rows_of(table), json.dumps({"command": str(maintain.path)})
    flags = {"runner": "prism", "environment_type": "PROCESS", "environment_config": worker}
    after = maintain.json(dataset=table, shared_filesystem=True, **flags)["after"]
    assert (after["fragments"], after["coverage"]) == (1, 1)
    assert_kept(table, rows)
