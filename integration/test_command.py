"""How buildindex treats its caller: flags, errors, exit codes and terminals."""

import contextlib
import fcntl
import json
import os
import pty
import struct
import subprocess
import termios

import lance
import pyarrow as pa
import pytest
import tables
from commands import Command, files_of
from judge import assert_agrees


@pytest.fixture
def table(tmp_path):
    data = tables.rows(6000).append_column("tags", pa.array([["a"]] * 6000))
    tables.write(tmp_path / "t.lance", data, 3)
    return tmp_path / "t.lance"


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        ({"column": "kye"}, 1, 'did you mean "key"'),
        ({"column": "tags"}, 1, 'column "tags": type list'),
        ({"column": "id,key", "type": "zonemap"}, 2, "takes one column"),
        ({"column": ""}, 2, "--column is required"),
        ({"type": "hash"}, 2, "btree, bitmap, zonemap"),
        ({"num_segments": 0}, 2, "1 or more"),
        ({"num_segments": -3}, 2, "1 or more"),
        ({"page_size": 1 << 40}, 2, "page size"),
        ({"fragments": "1,7-9"}, 1, "no fragment 7-9"),
        ({"fragments": "3-1"}, 2, "rising range"),
        ({"fragments": ""}, 2, "not a fragment id"),
        ({"fragments": "0-4000000000"}, 2, "more than"),
        ({"memory": "1MiB"}, 2, "too small"),
        ({"memory": "lots"}, 2, "512MiB"),
        ({"runner": "ray"}, 2, "unknown runner"),
        ({"dataset_version": 9}, 1, "version 9"),
        ({"dataset_version": "nightly"}, 1, "nightly"),
        ({"storage_option": "hunter2"}, 2, "KEY=VALUE"),
        ({"colunm": "key"}, 2, "--column"),
        ({"name": "__lance_frag_reuse"}, 2, "reserved"),
        ({"work_dir": "/dev/null/x"}, 1, "temporary files"),
    ],
)
def test_a_wrong_call_names_its_cause_and_changes_nothing(buildindex, table, flags, code, cause):
    before = files_of(table)
    assert cause in buildindex.fails(
        code=code, **{"dataset": table, "column": "key", "type": "btree", **flags}
    )
    assert files_of(table) == before


def test_a_missing_table(buildindex, tmp_path):
    assert "absent.lance" in buildindex.fails(dataset=tmp_path / "absent.lance", column="key", type="btree")
    assert files_of(tmp_path) == {}


@pytest.mark.parametrize("runner", ["direct", "prism"])
@pytest.mark.parametrize("damage", ["truncated", "missing"])
def test_a_damaged_data_file_leaves_the_old_index_serving(buildindex, table, runner, damage):
    buildindex(dataset=table, column="key", type="btree")
    file = table / "data" / lance.dataset(table).get_fragment(2).data_files()[0].path
    content = file.read_bytes()
    file.write_bytes(content[: len(content) // 2]) if damage == "truncated" else file.unlink()
    before = files_of(table)
    error = buildindex.fails(dataset=table, column="key", type="btree", num_segments=3, runner=runner)
    assert "fragment 2" in error and file.name in error
    assert len(error.splitlines()) == 1
    assert files_of(table) == before
    file.write_bytes(content)
    assert_agrees(table, "key")


def test_replacing_is_one_transaction(buildindex, table):
    lance.dataset(table).create_scalar_index("key", "BITMAP")
    assert "already exists" in buildindex.fails("--replace=false", dataset=table, column="key", type="btree")
    assert "already exists" in buildindex.fails(replace="false", dataset=table, column="key", type="btree")
    summary = buildindex.json(dataset=table, column="key", type="BTree", num_segments=2)
    assert (summary["version"], summary["replaced"]) == (3, 1)
    assert [index.index_type for index in lance.dataset(table).describe_indices()] == ["BTree"]


def test_a_call_of_flags_alone(buildindex, table, tmp_path):
    work, output = tmp_path / "work", tmp_path / "out" / "summary.json"
    flags = [
        f"--dataset={table.as_uri()}",
        "--column=key",
        "--type=btree",
        "--job_name=x",
        f"--work_dir={work}",
    ]
    assert buildindex("--action=build", *flags, "--json", f"--output={output}") == ""
    assert json.loads(output.read_text())["rows"] == 6000
    assert files_of(work) == {}
    assert "key_idx" in buildindex(action="list", dataset=table)


def test_help_shows_our_flags_only(buildindex):
    text = buildindex("--help")
    assert "Examples:" in text and "--num_segments" in text and "\n  verify " in text
    assert "worker_binary" not in text and "environment_type" not in text
    assert "FILE..." in buildindex("merge", "--help")
    assert buildindex("--version").startswith("buildindex 0.")
    assert 'did you mean "verify"' in buildindex.fails("verfy", code=2)


def test_control_characters_do_not_reach_the_terminal(buildindex, tmp_path):
    tables.write(tmp_path, pa.table({"a\x1b[2Jb": [1, 2]}), 1)
    for text in [
        buildindex(dataset=tmp_path, column="a\x1b[2Jb", type="btree"),
        buildindex("list", dataset=tmp_path),
        buildindex.fails(dataset=tmp_path, column="a[2Jb", type="btree"),
    ]:
        assert "\x1b" not in text and "\\x1b" in text


@pytest.mark.parametrize("columns", [200, 40, 20])
def test_a_terminal_gets_bars_that_fit(buildindex, table, columns):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    argv = buildindex.argv(dataset=table, column="key", type="btree")
    env, shown = {**os.environ, "TERM": "xterm"}, b""
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=theirs, env=env) as job:
        os.close(theirs)
        with contextlib.suppress(OSError):  # how Linux ends a terminal's output
            while more := os.read(ours, 4096):
                shown += more
        summary = job.stdout.read()
    os.close(ours)
    lines = shown.decode().split("\x1b[J")[-1].splitlines()
    assert [line.split()[0] for line in lines] == ["read", "merge"]
    assert all("100%" in line and len(line) < columns for line in lines)
    assert ("rows/s" in lines[1]) == (columns == 200)
    assert summary.startswith(b"Committed")


def test_a_conflict_exits_3_only_without_retries(buildindex, table):
    lance.dataset(table).optimize.compact_files()
    flags = {"dataset": table, "dataset_version": 1, "column": "key", "type": "btree"}
    assert "0 or more" in buildindex.fails(**flags, conflict_retries=-1, code=2)
    assert "compacted fragment" in buildindex.fails(**flags, conflict_retries=0, code=3)
    assert lance.dataset(table).describe_indices() == []
    assert "Committed" in buildindex(**flags)


@pytest.mark.parametrize("start", [["buildindex"], ["lancebeam", "buildindex"]], ids=" ".join)
def test_every_spelling_of_a_call(start, table):
    program, *words = start
    run = Command(program)
    run(*words, "-dataset", table, "-column=key", "--type", "BTREE", "--page-size", 64, "--replace", "false")
    for call in [
        ["list"],
        ["LIST"],
        ["--action", "list"],
        ["-action=list"],
        ["build", "--action=list"],
        ["--action=list", "--action="],
    ]:
        assert "key_idx" in run(*words, *call, dataset=table), call
    assert run(*words, "help", "list") == run(*words, "list", "-h")
    assert 'did you mean "verify"' in run.fails(*words, "--action=verfy", code=2)
    assert 'did you mean "verify"' in run.fails(*words, "help", "verfy", code=2)
    assert "before the flags" in run.fails(*words, "--name", "key_idx", "drop", dataset=table, code=2)
    assert f"See {' '.join(start)} list --help" in run.fails(*words, "list", "--nme", code=2)


def test_lancebeam_by_itself():
    lancebeam = Command("lancebeam")
    assert "mergecolumns" in lancebeam()
    assert lancebeam("help", "plansplits", "read") == lancebeam("plansplits", "read", "--help")
    assert 'did you mean "buildindex"' in lancebeam.fails("buildindx", code=2)
    assert "a flag of: status, maintain, compact, cleanup, buildindex" in lancebeam.fails(
        dataset="t.lance", code=2
    )
