"""lancebeam cleanup: what it must keep, and what it must not leave behind."""

import os
import struct
import subprocess
import time

import lance
import pytest
import tables
from commands import ROOT, files_of
from judge import assert_agrees

WEEK = 7 * 24 * 3600


@pytest.fixture
def table(tmp_path):
    """Three versions, each with a file of its own."""
    for first in [0, 10, 20]:
        lance.write_dataset(tables.rows(10, first), tmp_path / "t", mode="overwrite" if first else "create")
    return tmp_path / "t"


def versions_of(path):
    return [version["version"] for version in lance.dataset(path).versions()]


def plant(path, age=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("x")
    os.utime(path, (time.time() - age,) * 2)
    return path


def test_ages_and_counts(cleanup, table):
    for flags, left in [
        ({}, [1, 2, 3]),
        ({"older_than": "1d", "retain_versions": 1}, [1, 2, 3]),
        ({"retain_versions": 2}, [2, 3]),
        ({"older_than": "0s", "retain_versions": 9}, [2, 3]),
        ({"older_than": "0d"}, [3]),
    ]:
        cleanup(dataset=table, **flags)
        assert versions_of(table) == left
        assert len(list(table.glob("data/*"))) == len(list(table.glob("_transactions/*"))) == len(left)
    assert not (table / "_lancebeam").exists()


@pytest.mark.parametrize("age", ["7", "-1h", "1h2d", "soon", "999999999d"])
def test_a_wrong_age(age, cleanup, table):
    assert "90m, 12h or 7d" in cleanup.fails(f"--older_than={age}", dataset=table, code=2)


def test_files_that_no_version_names(cleanup, table):
    uuid = "0f8fad5b-d9cb-469f-a165-70867728950e"
    lances = [
        "data/a.lance",
        "data/a/1.blob",
        "_deletions/0-1-2.bin",
        "_transactions/1-a.txn",
        f"_indices/{uuid}/a",
    ]
    unknown = [
        "notes.lance",
        "data/notes.txt",
        "data/deep/a.lance",
        "_indices/mine/a",
        "_fri/a/b",
        "_blobs/a.blob",
    ]
    new = [plant(table / name) for name in lances]
    old = [plant(table / name, WEEK + 60) for name in ["data/b.lance", "data/b/1.blob", "_versions/.tmp_1"]]
    foreign = [plant(table / name, 9 * WEEK) for name in unknown]

    assert cleanup.json(dataset=table)["unverified_kept"] == len(new)
    assert all(p.exists() for p in new + foreign) and not any(p.exists() for p in old)
    cleanup(dataset=table, delete_unverified=True)
    assert all(p.exists() for p in foreign) and not any(p.exists() for p in new)
    assert not (table / "_indices" / uuid).exists() and not (table / "data" / "a").exists()
    assert versions_of(table) == [1, 2, 3]


def test_a_tag_a_branch_and_a_tagged_clone_still_read(cleanup, table, tmp_path):
    dataset = lance.dataset(table)
    dataset.tags.create("first", 1)
    dataset.shallow_clone(str(tmp_path / "clone"), "first")
    dataset.create_branch("team/side", 2).create_branch("deeper").delete("id = 10")
    moved = table.with_name("link")
    moved.symlink_to(table)  # so that the branch's base path is spelled differently

    said = cleanup(dataset=moved, older_than="0s", delete_unverified=True)

    assert "kept for a tag: 1 version (1)" in said and "kept for a branch: 1 version (2)" in said
    for kept, first in [
        (lance.dataset(tmp_path / "clone"), 0),
        (dataset.checkout_version(("deeper", None)), 11),
    ]:
        assert kept.to_table()["id"][0].as_py() == first


def test_the_files_of_a_detached_version_stay(cleanup, table):
    fragment = lance.fragment.LanceFragment.create(table, tables.rows(5, 100))
    append = lance.LanceOperation.Append([fragment])
    detached = lance.LanceDataset.commit(table, append, read_version=3, detached=True)
    cleanup(dataset=table, older_than="0s", delete_unverified=True)
    assert detached.to_table().num_rows == 15


def with_flag(data, bit):
    """A manifest whose writer flags have one more bit."""
    (start,) = struct.unpack("<Q", data[-16:-8])
    message = data[start + 4 : -16] + bytes([10 << 3, *[0x80] * (bit // 7), 1 << bit % 7])
    return data[:start] + struct.pack("<I", len(message)) + message + data[-16:]


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("_versions/*614.manifest", lambda data: data[:-9], "damaged"),
        ("_versions/*614.manifest", lambda data: with_flag(data, 40), "bit 40"),
        ("_versions/*612.manifest", lambda data: with_flag(data, 40), "bit 40"),
        ("tree/side/_versions/*.manifest", lambda data: b"", "damaged"),
        ("_refs/tags/*", lambda data: b"{", "damaged"),
    ],
)
def test_what_cannot_be_understood_stops_it(file, change, cause, cleanup, table):
    lance.dataset(table).tags.create("last", 3)
    lance.dataset(table).create_branch("side")
    (path,) = table.glob(file)
    path.write_bytes(change(path.read_bytes()))
    before = files_of(table)
    assert cause in cleanup.fails(dataset=table, older_than="0s", delete_unverified=True)
    assert files_of(table) == before


def test_an_index_that_is_rebuilt_often_strands_nothing(buildindex, cleanup, tmp_path):
    dataset = tables.write(tmp_path, tables.rows(500), 2)
    for turn in range(30):
        if turn % 2:
            buildindex(dataset=tmp_path, column="key", type="btree")
        else:
            lance.dataset(tmp_path).create_scalar_index("key", "BTREE", replace=True)
        cleanup(dataset=tmp_path, older_than="0s")
    assert [len(list((tmp_path / name).iterdir())) for name in ["_indices", "_transactions", "data"]] == [
        1,
        1,
        2,
    ]
    assert not [p for p in tmp_path.rglob("*") if p.is_dir() and not any(p.iterdir())]
    assert_agrees(dataset.uri, "key")


def test_a_stale_hint_does_not_hide_the_newest_version(cleanup, table):
    lance.dataset(table).tags.create("first", 1)
    (table / "_versions" / "latest_version_hint.json").write_text('{"version":1}')
    cleanup(dataset=table, older_than="0s")
    assert lance.dataset(table).version == 3


@pytest.mark.parametrize("folder", ["tree", "tree/side", "tree/side/_versions", "_refs", "_refs/tags"])
def test_tags_and_branches_behind_a_link_are_kept(folder, cleanup, table):
    dataset = lance.dataset(table)
    dataset.tags.create("first", 1)
    dataset.create_branch("side", 2)
    (table / folder).rename(table.with_name("elsewhere"))
    (table / folder).symlink_to(table.with_name("elsewhere"))
    cleanup(dataset=table, older_than="0s")
    assert versions_of(table) == [1, 2, 3]
    assert lance.dataset(table).checkout_version(("side", None)).to_table() == tables.rows(10, 10)


def test_a_branch_away_from_its_table_is_refused(cleanup, table):
    lance.dataset(table).create_branch("side").delete("true")
    table.with_name("side").symlink_to(table / "tree/side")
    before = files_of(table)
    assert 'branch "side" of another table' in cleanup.fails(dataset=table.with_name("side"), older_than="0s")
    assert files_of(table) == before
    (table / "tree/side").rename(table.with_name("unmounted"))
    assert 'branch "side" has no version' in cleanup.fails(dataset=table, older_than="0s")


@pytest.mark.parametrize("command", ["cleanup", "maintain"])
@pytest.mark.parametrize("runner", ["direct", "dataflow"])
def test_beams_dry_run_is_refused_where_it_would_be_ignored(command, runner, table):
    before = files_of(table)
    flags = [f"--dataset={table}", "--older_than=0s", f"--runner={runner}", "--dry-run"]
    done = subprocess.run([ROOT / "bin/lancebeam", command, *flags], capture_output=True, text=True)
    assert done.returncode == 2 and "--explain shows" in done.stderr
    assert files_of(table) == before
