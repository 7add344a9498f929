"""An index job loses to another writer, and plans again."""

import datetime

import lance
import pytest
import tables
from commands import Command
from gate import Gate
from judge import assert_agrees, coverage_of


@pytest.fixture
def table(tmp_path):
    tables.write(tmp_path / "t.lance", tables.rows(600), 6)
    return tmp_path / "t.lance"


def compact(table):
    lance.dataset(table).optimize.compact_files()


def fragments(table):
    return [fragment.fragment_id for fragment in lance.dataset(table).get_fragments()]


@pytest.mark.parametrize("runner", ["direct", "prism"])
@pytest.mark.parametrize("stable", [False, True])
def test_a_refresh_that_merges_segments_meets_a_compaction(buildindex, tmp_path, stable, runner):
    tables.write(tmp_path, tables.rows(1600), 16, enable_stable_row_ids=stable)
    buildindex(dataset=tmp_path, column="key", type="btree", num_segments=8)
    tables.append(tmp_path, tables.rows(100, 2000))
    planned = tables.append(tmp_path, tables.rows(100, 3000)).version
    compact(tmp_path)

    done = buildindex.run(
        dataset=tmp_path, dataset_version=planned, name="key_idx", incremental=True, runner=runner
    )

    assert done.returncode == 0 and done.stderr.count("planning again") == 1, done.stderr
    coverage = coverage_of(tmp_path, "key_idx")
    assert len(coverage) <= 8 and sorted(f for ids in coverage for f in ids) == sorted(fragments(tmp_path))
    assert_agrees(tmp_path, "key")
    assert not (tmp_path / "_lancebeam").exists()


@pytest.mark.parametrize(
    "job", [("buildindex", "--column", "key", "--type", "btree"), ("lancebeam", "compact")], ids=" ".join
)
def test_a_clean_up_removes_files_that_a_job_has_yet_to_read(table, job):
    with Gate(table.parent, lambda key, _: key.endswith("/tasks")) as gate:
        with gate.holding(Command(*job).argv(**gate.flags(dataset=table))) as process:
            with gate.lock:
                lance.dataset(table).optimize.compact_files(
                    max_source_fragments=2, target_rows_per_fragment=200
                )
                lance.dataset(table).cleanup_old_versions(datetime.timedelta(0))
            gate.open()
            errors = process.communicate(timeout=300)[1]
    assert process.returncode == 0 and "version 1 was cleaned up during the job" in errors, errors
    if job[0] == "buildindex":
        assert_agrees(table, "key")
    else:
        assert len(fragments(table)) == 1


def test_a_job_that_always_loses_gives_up(buildindex, table):
    def compact_first(key, _):
        if key.endswith("/verdict"):
            tables.append(table, tables.rows(1, 1000))
            compact(table)
        return False

    with Gate(table.parent, compact_first) as gate:
        flags = gate.flags(dataset=table, column="key", type="btree", conflict_retries=2)
        errors = buildindex.fails(**flags, code=3)
    assert errors.count("planning again") == 2 and "Run the same command again" in errors
    assert lance.dataset(table).describe_indices() == [] and not any(table.glob("_indices/*"))


def test_a_command_that_no_longer_suits_the_table_is_refused(buildindex, table):
    flags = {"dataset": table, "dataset_version": 1, "column": "key", "type": "btree"}
    compact(table)
    assert "has no fragment 0-1" in buildindex.fails(**flags, fragments="0-1")
    theirs = lance.dataset(table)
    theirs.create_scalar_index("key", "BITMAP")
    assert "already exists" in buildindex.fails("--replace=false", **flags)
    assert lance.dataset(table).version == theirs.version
