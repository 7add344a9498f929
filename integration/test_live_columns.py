"""mergecolumns beside other writers, who commit just before each of its attempts."""

import datetime
import itertools
import json
import random
import signal

import lance
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from gate import Gate
from judge import assert_agrees, filters_on
from soaking import LONG, SEED

ROWS = 4000
WRITES = itertools.count()


def rows(ids):
    """No two calls give the same values, so that a lost write shows."""
    ids, write = np.array(ids), next(WRITES)
    return pa.table({"id": ids, "note": ids + write * 10**6, "old": [f"old {i} {write}" for i in ids]})


def upsert(ids, columns=("id", "note", "old")):
    def write(ds):
        merge = ds.merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
        merge.execute(rows(ids).select(columns))

    return write


def set_in_place(column, value, fragment=0):
    """Changes the fragment's second row, without moving it."""

    def write(ds):
        changed, fields = ds.get_fragment(fragment).update_columns(
            pa.table({"_rowaddr": pa.array([(fragment << 32) + 1], "uint64"), column: [value]}), "_rowaddr"
        )
        change = lance.LanceOperation.Update(updated_fragments=[changed], fields_modified=fields)
        lance.LanceDataset.commit(ds.uri, change, read_version=ds.version)

    return write


def compact_two(ds):
    """Joins the first two fragments."""
    size = sum(fragment.count_rows() for fragment in ds.get_fragments()[:2])
    done = ds.optimize.compact_files(max_source_fragments=2, target_rows_per_fragment=size)
    assert done.fragments_removed == 2


def clean_up(ds):
    ds.cleanup_old_versions(datetime.timedelta(0))


class Live:
    """A table of four fragments, and an input with values for the ids that 3 does not divide."""

    def __init__(self, command, folder, on="id", column="new", size=ROWS, wide=1, **options):
        self.command, self.path, self.on, self.column = command, folder / "t.lance", on, column
        ds = lance.write_dataset(rows(range(size)), self.path, max_rows_per_file=size // 4, **options)
        ids = np.array([i for i in range(size + 100 * (on == "id")) if i % 3])
        keys = ids if on == "id" else ds.to_table(with_row_id=True, with_row_address=True)[on].take(ids)
        self.values = {i: f"new {i}" * wide for i in ids.tolist()}
        if column == "point":
            self.values = {i: {"x": i} for i in self.values}
        self.input = folder / "input.parquet"
        pq.write_table(pa.table({on: keys, column: list(self.values.values())}), self.input)

    def run(self, writes, before=".manifest", **flags):
        """Each attempt at a commit loses to the next of writes."""
        writes, failures = iter(writes), []

        def write_first(key, _):
            if key.endswith(before) and (write := next(writes, None)):
                try:
                    write(lance.dataset(self.path))
                except Exception as error:  # the gate's thread would swallow it
                    failures.append(error)
            return False

        flags |= {"on": self.on, "input": str(self.input), "json": True}
        flags |= {"update": True} if self.column == "old" else {}
        with Gate(self.path.parent, write_first) as gate:
            done = self.command.run(**gate.flags(dataset=self.path, **flags))
        assert not failures
        return done

    def merge(self, writes, plans=1, **flags):
        """Returns the summary of a merge that must leave the table as if it had come last."""
        done = self.run(writes, **flags)
        assert done.returncode == 0 and done.stderr.count("planning again") == plans - 1, done.stderr
        summary, ds = json.loads(done.stdout), lance.dataset(self.path)
        ds.validate()
        before, after = ds.checkout_version(ds.version - 1).to_table(), ds.to_table()
        ids = before["id"].to_pylist()
        kept = before["old"].to_pylist() if self.column == "old" else itertools.repeat(None)
        found = [None if value == {"x": None} else value for value in after[self.column].to_pylist()]
        assert found == list(map(self.values.get, ids, kept))
        assert after.select(["id", "note"]) == before.select(["id", "note"])
        matched = sum(i in self.values for i in ids)
        assert (summary["rows_matched"], summary["rows_unmatched"]) == (matched, len(ids) - matched)
        self.assert_tidy()
        return summary

    def assert_tidy(self):
        ds = lance.dataset(self.path)
        versions = [ds.checkout_version(v["version"]) for v in ds.versions()]
        named = {file.path for v in versions for f in v.get_fragments() for file in f.data_files()}
        assert {file.name for file in self.path.glob("data/*")} == named


@pytest.mark.parametrize(
    ("on", "column", "stable", "version"),
    [
        ("id", "new", False, "2.2"),
        ("id", "old", True, "2.1"),
        ("id", "point", False, "2.0"),
        ("_rowid", "new", True, "2.2"),
        ("_rowaddr", "new", True, "2.1"),
        ("_rowaddr", "old", True, "2.2"),
    ],
)
def test_every_round_fills_the_rows_that_moved(mergecolumns, tmp_path, on, column, stable, version):
    # Wide values make the input large enough to be divided for the third round.
    live = Live(
        mergecolumns,
        tmp_path,
        on,
        column,
        wide=20,
        enable_stable_row_ids=stable,
        data_storage_version=version,
    )
    writes = [
        upsert([1, 2, 3, 1500, 5000]),
        lambda ds: (ds.delete("id IN (2, 7, 9, 2500)"), upsert([1, 1501])(ds)),
        compact_two,
        upsert(range(3000, 4000)),
        upsert([1, 4, 2001, 2002, 3001]),
    ]
    assert live.merge(writes)["catch_up_rounds"] == len(writes)

    # A writer that has not seen the merge goes on, and keeps its values.
    ds = lance.dataset(live.path)
    ids = [4] if column == "point" else [4, 6000]  # stock Lance cannot insert a null struct in version 2.0
    upsert(ids, ["id", "note"])(ds.checkout_version(ds.version - 1))
    ds = lance.dataset(live.path)
    assert ds.to_table(filter="id = 4")[column].to_pylist() == [live.values[4]]
    assert ds.count_rows("id IN (4, 6000)") == len(ids)


def coverage(ds, name):
    return [s.fragment_ids for index in ds.describe_indices() if index.name == name for s in index.segments]


def random_write(rng):
    """Returns some changes of any sort, which end in one that the merge must catch up with."""

    def some():
        return rng.sample(range(ROWS + 200), 8)

    def among():
        return f"id IN {tuple(some())}"

    def write(ds):
        steps = [
            upsert(some()),
            upsert(some(), ["id", "note"]),
            upsert(some(), ["id", "old"]),
            lambda ds: ds.delete(among()),
            lambda ds: ds.update({"note": "note + 1"}, among()),
            lambda ds: ds.update({"old": "'theirs'"}, among()),
            lambda ds: ds.insert(rows([ROWS + 200 + next(WRITES)])),
            lambda ds: ds.optimize.compact_files(target_rows_per_fragment=500),
            lambda ds: ds.optimize.compact_files(),
        ]
        for step in [*rng.sample(steps, 3), upsert(some())]:
            step(lance.dataset(ds.uri))

    return write


@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize(("column", "kind"), [("new", "btree"), ("old", "btree"), ("old", "bitmap")])
@pytest.mark.parametrize("seed", range(SEED, SEED + (10 if LONG else 1)))
def test_random_writers_leave_values_and_indexes_right(
    mergecolumns, buildindex, tmp_path, seed, column, kind, stable
):
    rng = random.Random(f"{seed} {column} {kind} {stable}")
    live = Live(mergecolumns, tmp_path, column=column, enable_stable_row_ids=stable)
    for name in ["id", "old"]:
        buildindex(dataset=live.path, column=name, type=kind)
    earlier = lance.dataset(live.path).take([1, 1500, 3998])["old"].to_pylist()

    summary = live.merge([random_write(rng) for _ in range(4)])

    assert summary["catch_up_rounds"] == 4
    filters = filters_on("old", *earlier) + filters_on("old", "new 1", "new 2002", "theirs")
    ds = lance.dataset(live.path)
    for name in ["id_idx", "old_idx"] if column == "new" else ["id_idx"]:
        assert coverage(ds, name) == coverage(ds.checkout_version(ds.version - 1), name)
    assert_agrees(ds, "id")
    assert_agrees(ds, "old", filters, must_use=False)  # the writers too may leave it no fragment
    buildindex(dataset=live.path, name="old_idx", incremental=True)
    assert_agrees(live.path, "old", filters)


@pytest.mark.parametrize("runner", ["direct", "prism"])
def test_new_rows_and_changed_keys_match_too(mergecolumns, tmp_path, runner):
    live = Live(mergecolumns, tmp_path)
    writes = [
        upsert([4001, 4002]),
        lambda ds: ds.insert(rows([5, 5, 6])),
        set_in_place("id", 4004),
        set_in_place("id", 4005, fragment=1),
    ]
    assert live.merge(writes, runner=runner)["catch_up_rounds"] == len(writes)


def test_an_update_keeps_what_another_writer_set_in_a_row_without_a_match(mergecolumns, tmp_path):
    live = Live(mergecolumns, tmp_path, column="old")
    live.merge([set_in_place("old", "theirs", fragment=2)])
    assert lance.dataset(live.path).to_table(filter="old = 'theirs'")["id"].to_pylist() == [2001]


def test_keys_that_are_written_again_as_they_were_cost_no_file(mergecolumns, tmp_path):
    live, ours = Live(mergecolumns, tmp_path), set()
    lance.dataset(live.path).delete("id IN (0, 5, 6, 999)")
    theirs = set(live.path.glob("data/*"))

    def write(ds):
        ours.update(file.name for file in set(live.path.glob("data/*")) - theirs)
        set_in_place("id", 1)(ds)

    assert live.merge([write])["catch_up_rounds"] == 1
    assert {f.data_files()[-1].path for f in lance.dataset(live.path).get_fragments()} == ours


def test_a_clean_up_of_the_versions_in_between(mergecolumns, tmp_path):
    def write(ds):
        for step in [
            upsert([1, 2]),
            compact_two,
            set_in_place("id", 4004, 3),
            upsert([3001, 4001]),
            clean_up,
        ]:
            step(lance.dataset(ds.uri))

    live = Live(mergecolumns, tmp_path)
    lance.dataset(live.path).add_columns({"other": "id"})
    assert live.merge([write], before="/verdict")["catch_up_rounds"] == 1


@pytest.mark.parametrize("on", ["_rowaddr", "_rowid"])
@pytest.mark.parametrize("write", [upsert([3, 1001]), compact_two], ids=["upsert", "compaction"])
def test_without_stable_row_ids_a_moved_row_is_refused(mergecolumns, tmp_path, on, write):
    live = Live(mergecolumns, tmp_path, on)
    done = live.run([write], dataset_version=1)
    assert done.returncode == 1 and "only stable row ids can follow it" in done.stderr, done.stderr
    assert ("offset 1)" in done.stderr) and "new" not in lance.dataset(live.path).schema.names
    live.assert_tidy()


def test_without_stable_row_ids_rows_without_a_value_may_move(mergecolumns, tmp_path):
    live = Live(mergecolumns, tmp_path, "_rowaddr")
    writes = [lambda ds: (ds.delete("id = 1"), upsert([1002])(ds)), upsert([0, 3, 5000])]
    assert live.merge(writes)["catch_up_rounds"] == 2


def test_stable_row_ids_follow_the_addresses_of_an_older_version(mergecolumns, tmp_path):
    live = Live(mergecolumns, tmp_path, "_rowaddr", enable_stable_row_ids=True)
    for write in [upsert([1, 3001, 5000]), compact_two, lambda ds: ds.delete("id = 2")]:
        write(lance.dataset(live.path))
    assert "--dataset_version" in live.run([]).stderr
    live.merge([upsert([1, 2500, 5000])], dataset_version=1)
    pq.write_table(pa.table({"_rowaddr": [4 << 32], "new2": [1]}), live.input)
    assert "version 1 of the table has no row at" in live.run([], dataset_version=1).stderr


def test_a_change_too_large_for_a_round_is_planned_again(mergecolumns, tmp_path):
    live = Live(mergecolumns, tmp_path, size=8000, wide=1000)
    summary = live.merge([compact_two], plans=2, memory="128MiB")
    assert summary["rows_resumed"] > 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_merge_that_is_stopped_in_a_round_can_run_again(mergecolumns, tmp_path, stop):
    live = Live(mergecolumns, tmp_path)

    def holds(key, _):
        ds = lance.dataset(live.path)
        if key.endswith("/verdict") and ds.version == 1:
            upsert([1, 2])(ds)
        return "/data/" in key and ds.version == 2

    with Gate(tmp_path, holds) as gate:
        flags = gate.flags(dataset=live.path, on="id", input=str(live.input))
        with gate.holding(mergecolumns.argv(**flags)) as process:
            process.send_signal(stop)
            errors = process.communicate(timeout=300)[1]
        assert process.returncode != 0 and lance.dataset(live.path).version == 2, errors
        if stop == signal.SIGINT:
            live.assert_tidy()
        gate.open()
        mergecolumns(**flags)
    after = lance.dataset(live.path).to_table()
    assert after["new"].to_pylist() == list(map(live.values.get, after["id"].to_pylist()))


def test_columns_that_trade_names_are_not_mixed_up(mergecolumns, tmp_path):
    def write(ds):
        upsert([1])(ds)
        for old, new in [("id", "x"), ("note", "id"), ("x", "note")]:
            ds.alter_columns({"path": old, "name": new})

    done = Live(mergecolumns, tmp_path).run([write], conflict_retries=0)
    assert done.returncode == 3 and 'column "id" was renamed' in done.stderr, done.stderr


def test_a_writer_who_only_appends_cannot_starve_the_commit(mergecolumns, tmp_path):
    live = Live(mergecolumns, tmp_path)
    done = live.run([lambda ds: ds.insert(rows([4001]))] * 22)
    assert done.returncode == 0 and "added after version 21 were not matched" in done.stderr, done.stderr
    found = lance.dataset(live.path).to_table(filter="id = 4001")["new"].to_pylist()
    assert found == ["new 4001"] * 20 + [None] * 2


def test_a_merge_that_always_loses_gives_up(mergecolumns, tmp_path):
    live = Live(mergecolumns, tmp_path, size=40)
    done = live.run(itertools.repeat(lambda ds: ds.update({"note": "0"}, "id = 1")), conflict_retries=0)
    assert done.returncode == 3 and "100 rounds of catching up" in done.stderr, done.stderr
    assert "new" not in lance.dataset(live.path).schema.names
    live.assert_tidy()
