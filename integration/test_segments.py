"""Building, merging and committing segments as separate steps, and refreshing them."""

import datetime
import json
import shutil
import subprocess
import sys

import lance
import pyarrow as pa
import pytest
import tables
from commands import ROOT, files_of
from judge import KINDS, assert_agrees, coverage_of, json_lines, segments_of

each_kind = pytest.mark.parametrize("kind", KINDS)
stable_or_not = pytest.mark.parametrize("stable", [False, True], ids=["addresses", "stable ids"])


@pytest.fixture
def table(tmp_path):
    tables.write(tmp_path / "t.lance", tables.rows(6000), 6)
    return tmp_path / "t.lance"


@pytest.fixture
def segment(buildindex, table):
    def build(fragments, kind="btree", column="key", **flags):
        return buildindex(
            dataset=table, column=column, type=kind, fragments=fragments, uncommitted=True, **flags
        )

    return build


def merge_all(buildindex, table):
    listed = buildindex("list", dataset=table, name="key_idx", segments=True)
    merged = buildindex("merge", "-", dataset=table, stdin=listed)
    buildindex("commit", "-", dataset=table, name="key_idx", stdin=merged)
    assert len(segments_of(table, "key_idx")) == 1
    buildindex("verify", dataset=table, name="key_idx")


@each_kind
def test_build_merge_commit(buildindex, table, segment, tmp_path, kind):
    for name, fragments in [("a", "0-1"), ("b", "2,3"), ("c", "4-5")]:
        (tmp_path / name).write_text(segment(fragments, kind))
    assert lance.dataset(table).version == 1
    lance.dataset(table).delete("id % 3 = 0")

    # A merge reads no data file.
    (table / "data").rename(tmp_path / "away")
    merged = buildindex("merge", tmp_path / "a", tmp_path / "b", dataset=table)
    (tmp_path / "away").rename(table / "data")
    assert [(s["fragments"], s["rows"]) for s in json_lines(merged)] == [([0, 1, 2, 3], 2666)]

    result = buildindex.json("commit", "-", tmp_path / "c", dataset=table, name="key_idx", stdin=merged)
    assert result == {"name": "key_idx", "committed": True, "version": 3}
    assert coverage_of(table, "key_idx") == [[0, 1, 2, 3], [4, 5]]
    assert_agrees(table, "key")
    assert not buildindex.json("commit", tmp_path / "c", dataset=table, name="key_idx")["committed"]


@each_kind
@stable_or_not
def test_stock_segments_merge_with_ours(buildindex, tmp_path, kind, stable):
    tables.write(tmp_path, tables.rows(6000), 3, enable_stable_row_ids=stable).create_scalar_index(
        "key", kind.upper()
    )
    tables.append(tmp_path, tables.rows(1000, 6000)).delete("id % 4 = 0")
    buildindex(dataset=tmp_path, column="key", incremental=True)
    assert coverage_of(tmp_path, "key_idx") == [[0, 1, 2], [3]]
    assert_agrees(tmp_path, "key")
    merge_all(buildindex, tmp_path)
    assert_agrees(tmp_path, "key")
    lance.dataset(tmp_path).optimize.compact_files()
    lance.dataset(tmp_path).optimize.optimize_indices()
    assert_agrees(tmp_path, "key")


OLD_VALUES = ["key = 777", "key = 8", "key < 25", "NOT (key < 25)", "key IS NULL", "key IS NOT NULL"]


def rewrite_in_place(table, first):
    changed = pa.table({"id": range(first, first + 100), "key": [777] * 100})
    lance.dataset(table).add_columns({"other": "id"})
    merge = lance.dataset(table).merge_insert("id").when_matched_update_all()
    merge.write_mode("rewrite_columns").execute(changed)


def forget_old_versions(table):
    lance.dataset(table).cleanup_old_versions(datetime.timedelta(0))


@each_kind
@pytest.mark.parametrize("cleaned", [False, True])
def test_an_updated_key_is_gone_after_refresh_and_merge(buildindex, tmp_path, kind, cleaned):
    tables.write(tmp_path, tables.rows(3000), 3, enable_stable_row_ids=True)
    buildindex(dataset=tmp_path, column="key", type=kind)
    lance.dataset(tmp_path).update({"key": "777"}, "id % 2 = 0")
    if cleaned:
        forget_old_versions(tmp_path)
    buildindex(dataset=tmp_path, column="key", incremental=True)
    assert_agrees(tmp_path, "key", OLD_VALUES)
    merge_all(buildindex, tmp_path)
    assert_agrees(tmp_path, "key", OLD_VALUES)


@each_kind
@pytest.mark.parametrize(
    ("fragment", "cleaned", "flags"),
    [(1, False, {"incremental": True}), (5, True, {"incremental": True}), (1, True, {"fragments": "1"})],
)
def test_a_column_rewritten_in_place_leaves_no_old_entry(buildindex, table, kind, fragment, cleaned, flags):
    buildindex(dataset=table, column="key", type=kind)
    rewrite_in_place(table, 1000 * fragment)
    if cleaned:
        forget_old_versions(table)
    buildindex(dataset=table, column="key", type=kind, **flags)
    assert coverage_of(table, "key_idx") == [[i for i in range(6) if i != fragment], [fragment]]
    assert_agrees(table, "key", OLD_VALUES)


def test_an_uncommitted_refresh_prints_the_renewed_segment_too(buildindex, table):
    buildindex(dataset=table, column="key", type="btree")
    rewrite_in_place(table, 1000)
    lines = buildindex(dataset=table, name="key_idx", incremental=True, uncommitted=True)
    assert [line["fragments"] for line in json_lines(lines)] == [[1], [0, 2, 3, 4, 5]]
    buildindex("commit", "-", dataset=table, name="key_idx", stdin=lines)
    assert_agrees(table, "key", OLD_VALUES)


def test_commit_refuses_to_revive_old_entries(buildindex, table, segment):
    buildindex(dataset=table, column="key", type="btree")
    rewrite_in_place(table, 1000)
    new = segment("1", "btree")
    assert "old values" in buildindex.fails("commit", "-", dataset=table, name="key_idx", stdin=new)
    old = buildindex("list", dataset=table, segments=True)
    renewed = buildindex("merge", "-", dataset=table, stdin=old)
    buildindex("commit", "-", dataset=table, name="key_idx", stdin=new + renewed)
    assert_agrees(table, "key", OLD_VALUES)


@each_kind
@pytest.mark.parametrize(("stable", "cleaned"), [(True, False), (False, True)])
def test_a_refresh_after_an_append_keeps_the_old_segment(buildindex, tmp_path, kind, stable, cleaned):
    tables.write(tmp_path, tables.rows(300), 3, enable_stable_row_ids=stable)
    buildindex(dataset=tmp_path, column="key", type=kind)
    tables.append(tmp_path, tables.rows(10, 300))
    if cleaned:
        forget_old_versions(tmp_path)
    assert buildindex.json(dataset=tmp_path, column="key", incremental=True)["rows"] == 10


@each_kind
def test_pylance_commits_our_segments(table, segment, kind):
    script = ROOT / "examples" / "commit_with_pylance.py"
    lines = segment("0-5", kind, num_segments=2)
    subprocess.run([sys.executable, script, table, "key_idx"], input=lines, text=True, check=True)
    assert coverage_of(table, "key_idx") == [[0, 1, 2], [3, 4, 5]]
    assert_agrees(table, "key")


def test_commit_replaces_what_it_covers_whole(buildindex, table, segment):
    buildindex(dataset=table, column="key", type="btree", num_segments=3)
    kept = segments_of(table, "key_idx")[2].uuid
    buildindex("commit", "-", dataset=table, name="key_idx", stdin=segment("0-3"))
    assert coverage_of(table, "key_idx") == [[0, 1, 2, 3], [4, 5]]
    buildindex(dataset=table, column="key", type="btree", fragments="0-3", num_segments=4)
    assert coverage_of(table, "key_idx") == [[0], [1], [2], [3], [4, 5]]
    assert kept in [s.uuid for s in segments_of(table, "key_idx")]
    assert "only part of segment" in buildindex.fails(
        dataset=table, column="key", type="btree", fragments="4"
    )
    assert "cannot mix types" in buildindex.fails(dataset=table, column="key", type="bitmap", fragments="0")


def overwrite(table, _):
    tables.write(table, tables.rows(6000, 1), 6, mode="overwrite")


def lose_a_file(table, lines):
    (table / "_indices" / json_lines(lines)[0]["uuid"] / "page_data.lance").unlink()


def compact(table, _):
    lance.dataset(table).optimize.compact_files()


def restore(table, _):
    lance.dataset(table, version=1).restore()
    lance.dataset(table).delete("id % 2 = 1")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (overwrite, "has changed"),
        (lose_a_file, "page_data.lance is missing"),
        (compact, "compacted"),
        (restore, "restored"),
    ],
)
def test_commit_refuses_a_stale_segment(buildindex, table, segment, change, cause):
    lance.dataset(table).delete("id % 10 = 0")
    lines = segment("0-5")
    change(table, lines)
    before = files_of(table)
    assert cause in buildindex.fails("commit", "-", dataset=table, name="key_idx", stdin=lines)
    assert files_of(table) == before


@pytest.mark.parametrize("step", [["commit", "--name", "key_idx"], ["merge"]])
def test_segments_that_do_not_fit_together(buildindex, table, segment, step):
    first, zones = segment("0-2"), segment("0-2", "zonemap")
    for lines, cause in [
        (first + segment("2-3"), "both cover fragments 2"),
        (first + first, "overlap"),
        (first + segment("3", "bitmap"), "cannot mix types"),
        (first + segment("3", column="id"), "cannot mix columns"),
        (zones + segment("3", "zonemap", rows_per_zone=7), "7 rows per zone"),
        (first + "{}", "line 2: not a segment"),
        (first[:50], "line 1"),
        (json.dumps({**json.loads(first), "format": 99}), "format 99"),
        (json.dumps({**json.loads(first), "uuid": "../.."}), "not a UUID"),
        (json.dumps({**json.loads(first), "fragments": [0, 1, 2, 3]}), "edited"),
        ("", "no segments"),
    ]:
        before = files_of(table)
        assert cause in buildindex.fails(*step, "-", dataset=table, stdin=lines)
        assert files_of(table) == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_segment_files_as_windows_saves_them(buildindex, table, segment, tmp_path, encoding):
    (tmp_path / "s.json").write_text("\n" + segment("0-5", num_segments=2) + "\n", encoding, newline="\r\n")
    buildindex("commit", tmp_path / "s.json", dataset=table, name="key_idx")
    assert coverage_of(table, "key_idx") == [[0, 1, 2], [3, 4, 5]]


def test_the_number_of_segments(buildindex, tmp_path):
    for first, count in enumerate([5000, 100, 100, 100, 2400, 2400]):
        tables.append(tmp_path, tables.rows(count, first))
    buildindex(dataset=tmp_path, column="key", type="btree", num_segments=3)
    assert coverage_of(tmp_path, "key_idx") == [[0], [1, 2, 3, 4], [5]]
    done = buildindex.run(dataset=tmp_path, column="key", type="btree", num_segments=50)
    assert "building 6 segments, not 50" in done.stderr
    assert len(segments_of(tmp_path, "key_idx")) == 6


@each_kind
def test_daily_refreshes_read_only_new_rows_and_leave_few_segments(buildindex, table, kind):
    buildindex(dataset=table, column="key", type=kind, page_size=500, rows_per_zone=500)
    first = segments_of(table, "key_idx")[0].uuid
    for day in range(20):
        tables.append(table, tables.rows(60, 6000 + 60 * day))
        assert buildindex.json(dataset=table, name="key_idx", incremental=True)["rows_read"] == 60
        assert len(segments_of(table, "key_idx")) <= 8
    assert first in [s.uuid for s in segments_of(table, "key_idx")]
    assert_agrees(table, "key")
    assert buildindex.json("verify", dataset=table, name="key_idx")["rows"] == 7200
    if kind == "zonemap":
        assert {s["rows_per_zone"] for s in lance.dataset(table).stats.index_stats("key_idx")["indices"]} == {
            500
        }

    before = files_of(table)
    assert "nothing to do" in buildindex(dataset=table, name="key_idx", incremental=True)
    assert files_of(table) == before


def test_a_refresh_drops_segments_whose_fragments_are_gone(buildindex, table):
    buildindex(dataset=table, column="key", type="btree", num_segments=3)
    # Stock Lance prunes such a segment itself when it deletes, so remove the fragments as other writers may.
    dataset = lance.dataset(table)
    operation = lance.LanceOperation.Delete([], [2, 3], "")
    lance.LanceDataset.commit(table, operation, read_version=dataset.version)
    buildindex(dataset=table, name="key_idx", incremental=True)
    assert coverage_of(table, "key_idx") == [[0, 1], [4, 5]]


def test_list_and_drop(buildindex, table):
    buildindex(dataset=table, column="key", type="bitmap", num_segments=2)
    tables.append(table, tables.rows(2000, 6000)).add_columns({"text": "'a'"})
    lance.dataset(table).create_scalar_index("text", "FM", name="fm")
    fm, ours = buildindex.json("list", dataset=table)
    assert (fm["name"], fm["type"], fm["column"]) == ("fm", "fm", "text")
    assert (ours["type"], len(ours["segments"]), ours["rows"], ours["uncovered_rows"]) == (
        "bitmap",
        2,
        6000,
        2000,
    )
    assert "75% (6 of 7 fragments)" in buildindex("list", dataset=table)
    assert "not supported" in buildindex.fails("verify", dataset=table, name="fm")

    buildindex("drop", dataset=table, name="key_idx")
    assert [index.name for index in lance.dataset(table).describe_indices()] == ["fm"]
    assert '"fm"' in buildindex.fails("drop", dataset=table, name="key_idx")


def test_a_bitmap_of_many_values_warns(buildindex, tmp_path):
    tables.write(tmp_path, pa.table({"key": [f"k{i * 7919 % 150_000}" for i in range(300_000)]}), 4)
    done = buildindex.run(dataset=tmp_path, column="key", type="bitmap", memory="128MiB")
    assert "btree index would serve it better" in done.stderr
    assert_agrees(tmp_path, "key", ["key = 'k77'", "key IN ('k0', 'k149999')", "key > 'k9998'"])
    buildindex("verify", dataset=tmp_path, name="key_idx")


def test_a_moved_table_keeps_its_segments_valid(buildindex, table, segment, tmp_path):
    lines = segment("0-5")
    moved = shutil.move(table, tmp_path / "moved.lance")
    buildindex("commit", "-", dataset=moved, name="key_idx", stdin=lines)
    assert_agrees(moved, "key")


def unlabel(table):
    """Records the index as old releases did: without its kind or files."""
    dataset = lance.dataset(table)
    old = [
        lance.Index(s.uuid, "key_idx", [1], 1, set(s.fragment_ids), 0) for s in segments_of(table, "key_idx")
    ]
    dataset.drop_index("key_idx")
    operation = lance.LanceOperation.CreateIndex(old, [])
    lance.LanceDataset.commit(table, operation, read_version=dataset.version)


@pytest.mark.parametrize("kind", ["btree", "bitmap"])
def test_an_index_without_details_is_known_by_its_files(buildindex, table, kind):
    buildindex(dataset=table, column="key", type=kind)
    unlabel(table)
    assert kind in buildindex("list", dataset=table)
    buildindex("verify", dataset=table, name="key_idx")
    tables.append(table, tables.rows(10, 6000))
    buildindex(dataset=table, name="key_idx", incremental=True)
    assert coverage_of(table, "key_idx") == [list(range(7))]
    assert_agrees(table, "key")
