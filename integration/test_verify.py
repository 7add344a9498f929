"""verify, on indexes that were damaged on purpose."""

import json
import subprocess
import sys

import lance
import pyarrow as pa
import pytest
import tables
import vectors
from commands import ROOT
from judge import KINDS, json_lines
from lance.file import LanceFileReader, LanceFileWriter
from releases import stock

FRAGMENT = 1 << 32
# This leaves old entries in the segments that it does not merge, and Lance 14 matches them.
REFRESH = "lance.dataset(path).optimize.optimize_indices(num_indices_to_merge=0)"


@pytest.fixture
def damaged(buildindex, tmp_path):
    """Indexes ids 0 to 3999 in two segments, edits a file of the second, and returns what verify finds."""

    def run(kind, name, edit, shows_without_rows):
        tables.write(tmp_path, pa.table({"key": range(4000)}), 4)
        flags = {"column": "key", "type": kind, "page_size": 100, "rows_per_zone": 100, "num_segments": 2}
        segments = json_lines(buildindex(dataset=tmp_path, uncommitted=True, **flags))
        path = tmp_path / "_indices" / segments[1]["uuid"] / name
        reader = LanceFileReader(str(path))
        rows, schema = reader.read_all().to_table().to_pylist(), reader.metadata().schema
        edit(rows)
        metadata = {key: value for key, value in (schema.metadata or {}).items() if key != b"null_bitmap"}
        with LanceFileWriter(str(path), schema.with_metadata(metadata)) as writer:
            writer.write_batch(pa.Table.from_pylist(rows, schema))
        for file in segments[1]["files"]:
            file["size"] = (path.parent / file["name"]).stat().st_size
        lines = "".join(json.dumps(segment) + "\n" for segment in segments)
        if shows_without_rows:
            error = buildindex.fails("commit", "-", dataset=tmp_path, name="key_idx", stdin=lines)
            assert segments[1]["uuid"] in error and lance.dataset(tmp_path).version == 1
            merged = buildindex.run("merge", "-", dataset=tmp_path, stdin=lines)
            if merged.returncode == 0:
                buildindex.fails("commit", "-", dataset=tmp_path, name="key_idx", stdin=merged.stdout)
        argv = [sys.executable, ROOT / "examples" / "commit_with_pylance.py", tmp_path, "key_idx"]
        subprocess.run(argv, input=lines, text=True, check=True)

        done = buildindex.run("verify", dataset=tmp_path, name="key_idx", json=True)
        report = json.loads(done.stdout)
        assert (done.returncode, report["ok"], report["fault"]["segment"]) == (1, False, segments[1]["uuid"])
        assert segments[1]["uuid"] in done.stderr and report["fault"]["reason"] in done.stderr
        return report["fault"]["reason"]

    return run


def change(row, **values):
    return lambda rows: rows[row].update(values)


def swap(column, a, b):
    def edit(rows):
        rows[a][column], rows[b][column] = rows[b][column], rows[a][column]

    return edit


@pytest.mark.parametrize(
    ("kind", "file", "edit", "reason"),
    [
        ("btree", "page_data.lance", list.pop, "fragment 3, row 999: the row is missing"),
        (
            "btree",
            "page_data.lance",
            swap("ids", 1500, 17),
            "fragment 2, row 17: the index holds another value",
        ),
        (
            "btree",
            "page_data.lance",
            change(9, ids=2 * FRAGMENT + 8),
            "fragment 2, row 8: the index holds the row 2 times",
        ),
        ("btree", "page_data.lance", swap("values", 250, 251), "page 2: its keys are not in order"),
        ("btree", "page_data.lance", change(0, values=None), "page 0 holds nulls"),
        ("btree", "page_lookup.lance", change(4, max=2450), "page 4: a key is outside the bounds"),
        ("btree", "page_lookup.lance", list.reverse, "starts before the end of page"),
        ("btree", "page_lookup.lance", list.pop, "lists 19 pages"),
        (
            "bitmap",
            "bitmap_page_lookup.lance",
            lambda rows: rows.pop(1005),
            "fragment 3, row 5: the row is missing",
        ),
        (
            "bitmap",
            "bitmap_page_lookup.lance",
            swap("bitmaps", 3, 4),
            "fragment 2, row 3: the index holds another value",
        ),
        ("bitmap", "bitmap_page_lookup.lance", change(6, keys=2005), "the key has an earlier row too"),
        (
            "bitmap",
            "bitmap_page_lookup.lance",
            change(6, bitmaps=b"\x09"),
            "row 6: a stored row set is cut short",
        ),
        ("zonemap", "zonemap.lance", change(11, max=3150), "fragment 3, row 151: the row's value is outside"),
        ("zonemap", "zonemap.lance", lambda rows: rows.pop(2), "fragment 2, row 200: the row is in no zone"),
    ],
)
def test_names_the_first_wrong_segment_and_row(damaged, kind, file, edit, reason):
    needs_rows = "another value" in reason or "value is outside" in reason
    assert reason in damaged(kind, file, edit, not needs_rows)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("damage", ["missing", "truncated", "zeroed"])
def test_unreadable_files(buildindex, tmp_path, kind, damage):
    tables.write(tmp_path, tables.rows(4000), 4)
    (segment,) = buildindex.json(dataset=tmp_path, column="key", type=kind)["segments"]
    path = tmp_path / "_indices" / segment["uuid"] / segment["files"][0]["name"]
    content = path.read_bytes()
    path.unlink()
    if damage != "missing":
        path.write_bytes(content[:-10] if damage == "truncated" else bytes(len(content)))
    assert segment["uuid"] in buildindex.fails("verify", dataset=tmp_path, name="key_idx")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("runner", ["direct", "prism"])
def test_stock_indexes_pass_and_uncovered_rows_are_counted(buildindex, tmp_path, kind, runner):
    dataset = tables.write(tmp_path, tables.rows(30_000), 3)
    dataset.delete("id % 17 = 0")
    dataset.create_scalar_index("key", kind.upper())
    tables.append(tmp_path, tables.rows(500, 30_000)).delete("id < 100")
    report = buildindex.json("verify", dataset=tmp_path, name="key_idx", runner=runner)
    assert (report["ok"], report["uncovered_rows"]) == (True, 500)
    assert report["rows"] == lance.dataset(tmp_path).count_rows() - 500


@pytest.mark.parametrize("kind", ["btree", "bitmap"])
@pytest.mark.parametrize("new_key", [777, 1500])
def test_an_old_value_that_stock_lance_would_match(buildindex, tmp_path, kind, new_key):
    tables.write(tmp_path, pa.table({name: range(3000) for name in ["id", "key", "other"]}), 3)
    buildindex(dataset=tmp_path, column="key", type=kind)
    dataset = lance.dataset(tmp_path)
    changed = pa.table({"id": [1500], "key": [new_key]})
    dataset.merge_insert("id").when_matched_update_all().write_mode("rewrite_columns").execute(changed)
    stock("14", tmp_path, REFRESH)
    if new_key == 1500:
        buildindex("verify", dataset=tmp_path, name="key_idx")
    else:
        stock("14", tmp_path, "assert lance.dataset(path).count_rows('key = 1500') == 1")
        error = buildindex.fails("verify", dataset=tmp_path, name="key_idx")
        assert "fragment 1, row 500: the segment holds an old value" in error
        # Today's Lance masks the entry, so on a table that it writes there is no fault.
        assert tables.append(tmp_path, lance.dataset(tmp_path).head(1)).count_rows("key = 1500") == 0
        buildindex("verify", dataset=tmp_path, name="key_idx")


def test_an_old_null_in_a_zonemap(buildindex, tmp_path):
    keys = [None if i in (12, 15) else i for i in range(30)]
    tables.write(tmp_path, pa.table({"id": range(30), "key": keys, "other": range(30)}), 3)
    buildindex(dataset=tmp_path, column="key", type="zonemap", lance_version=14)
    dataset = lance.dataset(tmp_path)
    changed = pa.table({"id": [15], "key": [15]})
    dataset.merge_insert("id").when_matched_update_all().write_mode("rewrite_columns").execute(changed)
    stock("14", tmp_path, REFRESH)
    stock("14", tmp_path, "assert lance.dataset(path).count_rows('key IS NULL') == 2")
    error = buildindex.fails("verify", dataset=tmp_path, name="key_idx")
    assert "fragment 1, row 5: the segment holds an old null" in error


def test_a_vector_index_in_the_old_layout_is_named(buildindex, tmp_path):
    vectors.write(tmp_path, vectors.clustered(600, dim=8))
    shape = {"num_partitions": 2, "num_sub_vectors": 2, "index_file_version": "Legacy"}
    lance.dataset(tmp_path).create_index("v", "IVF_PQ", **shape)
    tables.append(tmp_path, lance.dataset(tmp_path).head(10))
    refresh = buildindex.fails(dataset=tmp_path, column="v", type="ivf_pq", incremental=True)
    for error in (refresh, buildindex.fails("verify", dataset=tmp_path, name="v_idx")):
        assert "layout of old Lance releases" in error
