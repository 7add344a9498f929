"""A compaction meets other writers, and is killed."""

import random
import shutil
import subprocess
import time

import lance
import pyarrow as pa
import pytest
import tables
from gate import Gate, is_checkpoint
from histories import assert_indexes_agree, contents, coverage
from soaking import KILLS, SEED, count


def create(path, stable=False, index="BTREE", rows=600):
    """Three groups of two fragments, if the target is 190 rows."""
    data = tables.rows(rows)
    # An update is in place only if it leaves some column alone.
    dataset = tables.write(path, data.append_column("other", data["id"]), 6, enable_stable_row_ids=stable)
    dataset.delete("id % 50 = 0")
    if index:
        dataset.create_scalar_index("key", index)
    return lance.dataset(path)


def upsert(dataset, mode="rewrite_rows"):
    merge = dataset.merge_insert("id").when_matched_update_all()
    merge.write_mode(mode).execute(pa.table({"id": [5, 105], "key": [77, 78]}))


def compact_first_group(dataset):
    dataset.optimize.compact_files(target_rows_per_fragment=190, max_source_fragments=2)


# These cost a compaction nothing, and the others cost it the work that they touch.
HARMLESS = {
    "append": lambda d: tables.append(d.uri, tables.rows(10, 9000)),
    "delete": lambda d: d.delete("id % 7 = 1"),
    "delete a fragment": lambda d: d.delete("id < 100"),
    "update": lambda d: d.update({"key": "99"}, where="id % 9 = 1"),
    "upsert": upsert,
    "add nulls": lambda d: d.add_columns(pa.field("more", pa.int8())),
}
COSTLY = {
    "delete a group": lambda d: d.delete("id < 200"),
    "update in place": lambda d: upsert(d, "rewrite_columns"),
    "compact": compact_first_group,
    "add a column": lambda d: d.add_columns({"twice": "id * 2"}),
    "index anew": lambda d: d.create_scalar_index("key", "BITMAP", name="key_idx", replace=True),
}


@pytest.mark.parametrize(
    ("stable", "index"), [(False, None), (False, "BTREE"), (True, "BTREE"), (True, "ZONEMAP")]
)
@pytest.mark.parametrize("write", [*HARMLESS, *COSTLY])
def test_a_write_between_the_plan_and_the_commit(write, stable, index, compact, tmp_path):
    planned = create(tmp_path, stable, index).version
    (HARMLESS | COSTLY)[write](lance.dataset(tmp_path))
    before = lance.dataset(tmp_path)

    done = compact.run(dataset=tmp_path, dataset_version=planned, target_rows_per_fragment=190)

    assert done.returncode == 0, done.stderr
    after = lance.dataset(tmp_path)
    after.validate()
    assert contents(after) == contents(before) and coverage(after) == coverage(before)
    assert_indexes_agree(after)
    assert not {2, 3, 4, 5} & {fragment.fragment_id for fragment in after.get_fragments()}
    if write in HARMLESS:
        assert done.stderr == "" and "Compacted 6 fragments into 3" in done.stdout
    elif write == "update in place" and not index:
        assert "fragments 0-1" in done.stderr and "Compacted 4 fragments into 2" in done.stdout
    elif write == "update in place":
        assert "planning again" in done.stderr and "reused 392 rows" in done.stdout
    after.delete("id % 3 = 0")
    after.optimize.compact_files()
    assert_indexes_agree(lance.dataset(tmp_path))


@pytest.mark.parametrize("write", ["delete", "update"])
def test_a_stock_writer_that_began_before_the_commit(write, compact, tmp_path):
    old = create(tmp_path)
    shutil.copytree(tmp_path, alone := tmp_path.with_name(f"{tmp_path.name}-alone"))
    HARMLESS[write](lance.dataset(alone))
    compact(dataset=tmp_path)
    HARMLESS[write](old)
    assert contents(lance.dataset(tmp_path)) == contents(lance.dataset(alone))


def test_an_overwrite_ends_it(compact, tmp_path):
    planned = create(tmp_path).version
    version = lance.write_dataset(tables.rows(5), tmp_path, mode="overwrite").version
    assert "overwrote" in compact.fails(dataset=tmp_path, dataset_version=planned)
    assert lance.dataset(tmp_path).version == version


def test_a_rerun_after_a_kill_reuses_the_data_the_ids_and_the_index(compact, cleanup, tmp_path):
    table = tmp_path / "t.lance"
    before = create(table)
    inputs = {
        str(path.relative_to(tmp_path))
        for path in [*table.glob("data/*"), *table.glob("_indices/*/page_data*")]
    }
    flags = {"dataset": table, "target_rows_per_fragment": 190, "threads": 1}
    with Gate(tmp_path, lambda key, _: key.endswith("verdict")) as gate:
        with gate.holding(compact.argv(**gate.flags(**flags))):
            # A running job's files are in no version yet.
            with gate.lock:
                written = set(table.glob("data/*"))
            cleanup(**gate.flags(dataset=table, delete_unverified=True))
            assert set(table.glob("data/*")) == written and len(written) == 9
    with Gate(tmp_path, is_checkpoint) as gate:  # which would hold any work that is done again
        summary = compact.json(**gate.flags(**flags))
        assert len(inputs) == 7
        assert not inputs & set(gate.read)
    assert (summary["rows_resumed"], summary["version"]) == (588, before.version + 2)
    assert contents(lance.dataset(table)) == contents(before)
    assert_indexes_agree(lance.dataset(table))
    assert len(list(table.glob("data/*"))) == 9 and not (table / "_lancebeam").exists()


@pytest.mark.parametrize("index", [None, "BTREE"])
def test_it_plans_again_if_its_version_is_cleaned_up(index, compact, tmp_path):
    table = tmp_path / "t.lance"
    rows = contents(create(table, index=index))
    with Gate(tmp_path, lambda key, _: key.endswith("groups")) as gate:
        with gate.holding(compact.argv(**gate.flags(dataset=table))) as process:
            with gate.lock:
                lance.dataset(table).cleanup_old_versions(retain_versions=1)
            gate.open()
            assert "was cleaned up" in process.communicate()[1] and process.returncode == 0
    assert len(lance.dataset(table).get_fragments()) == 1 and contents(lance.dataset(table)) == rows
    assert_indexes_agree(lance.dataset(table))


def test_killed_at_random_moments(compact, cleanup, tmp_path):
    """The clock only chooses the moments: all that is asserted holds for any."""
    original, table = tmp_path / "original", tmp_path / "t.lance"
    rows = create(original, stable=True, rows=600_000).to_table(with_row_id=True)
    chance = random.Random(SEED)
    for _ in range(KILLS):
        shutil.rmtree(table, ignore_errors=True)
        shutil.copytree(original, table)
        for command, flags, longest in [(compact, {}, 0.4), (cleanup, {"older_than": "0s"}, 0.05)]:
            with subprocess.Popen(command.argv(dataset=table, **flags), stdout=subprocess.DEVNULL) as process:
                time.sleep(chance.uniform(0, longest))
                process.kill()
            for version in lance.dataset(table).versions()[1:]:
                assert lance.dataset(table, version=version["version"]).count_rows("id >= 0") == len(rows)
            command(dataset=table, **flags)
        assert lance.dataset(table).to_table(with_row_id=True).equals(rows)
        assert_indexes_agree(lance.dataset(table))
        assert [len(list(table.glob(f"{name}/*"))) for name in ["data", "_indices"]] == [1, 1]
    count("kills", 2 * KILLS)
