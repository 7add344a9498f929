"""The Python module's process: its progress, its end, and the streams of splits."""

import contextlib
import os
import pickle
import pty
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import lance
import lancebeam
import numpy as np
import pyarrow as pa
import pytest
import tables
from commands import ROOT
from gate import Gate, is_checkpoint
from judge import assert_agrees

ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT / "python"), "TERM": "xterm"}


def children(parent):
    """The command line of each lancebeam process that a process has started, by its id."""
    listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "ppid=,pid=,args="], text=True)
    rows = [line.split(maxsplit=2) for line in listing.splitlines()]
    return {int(pid): args for ppid, pid, args in rows if int(ppid) == parent and "--from_python" in args}


def options_of(gate):
    return dict(option.split("=") for option in gate.flags()["storage_option"])


@contextlib.contextmanager
def held_build(folder):
    """Yields a Python process whose build has finished one part and waits, and the gate that holds it."""
    tables.write(folder / "t", tables.rows(140_000), 2)
    with Gate(folder, is_checkpoint, after=1) as gate:
        options = options_of(gate)
        code = f"""import lancebeam
lancebeam.create_index("s3://gate/t", "key", "BTREE", num_segments=2, storage_options={options})"""
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(
            [sys.executable], env=ENVIRONMENT, text=True, process_group=0, **pipes
        ) as python:
            try:
                python.stdin.write(code)
                python.stdin.close()
                while not gate.reached.wait(0.01):
                    assert python.poll() is None, python.stderr.read()
                yield python, gate
            finally:
                python.kill()


def test_ctrl_c_stops_the_job_and_no_secret_is_on_its_command_line(tmp_path):
    with held_build(tmp_path) as (python, gate):
        ((pid, command_line),) = children(python.pid).items()
        assert "buildindex" in command_line and "dummy" not in command_line
        os.killpg(python.pid, signal.SIGINT)  # as a terminal and Jupyter do
        said = python.stderr.read()
        assert "KeyboardInterrupt\nlancebeam: interrupted" in said and "resume" in said
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
        assert lance.dataset(tmp_path / "t").version == 1

        gate.open()
        options = {"num_segments": 2, "storage_options": options_of(gate)}
        assert lancebeam.create_index("s3://gate/t", "key", "BTREE", **options).rows_resumed > 0
    assert_agrees(tmp_path / "t", "key")


def test_the_job_ends_with_python(tmp_path):
    with held_build(tmp_path) as (python, _):
        (pid,) = children(python.pid)
        python.kill()
        for _ in range(6000):
            state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout.strip()
            if state[:1] in [b"", b"Z"]:
                break
            time.sleep(0.01)
        else:
            os.kill(pid, signal.SIGKILL)
            pytest.fail("the job went on")
    assert lance.dataset(tmp_path / "t").version == 1


def test_a_conflict_has_its_own_error(tmp_path):
    dataset = tables.write(tmp_path / "t", tables.rows(100), 2)
    with ThreadPoolExecutor() as pool, Gate(tmp_path, is_checkpoint) as gate:
        job = pool.submit(
            lancebeam.compact, "s3://gate/t", conflict_retries=0, storage_options=options_of(gate)
        )
        assert gate.reached.wait(60)
        dataset.checkout_latest()
        dataset.optimize.compact_files()
        gate.open()
        assert isinstance(job.exception(), lancebeam.ConflictError)


def test_progress_reaches_a_callback_whose_exception_stops_the_job(tmp_path, capfd):
    tables.write(tmp_path / "t", tables.rows(1000), 2)
    seen = []
    lancebeam.create_index(tmp_path / "t", "key", "BTREE", progress=seen.append)
    assert seen[0].done == 0 and {p.done for p in {p.stage: p for p in seen}.values()} == {1000}
    lancebeam.create_index(tmp_path / "t", "id", "BTREE")
    assert capfd.readouterr() == ("", "")

    with Gate(tmp_path, is_checkpoint) as gate, pytest.raises(ZeroDivisionError):
        lancebeam.compact("s3://gate/t", progress=lambda _: 1 / 0, storage_options=options_of(gate))
    assert len(lance.dataset(tmp_path / "t").get_fragments()) == 2 and not children(os.getpid())


@pytest.mark.parametrize("progress", [True, False])
def test_bars_in_a_terminal(progress, tmp_path):
    tables.write(tmp_path, tables.rows(1000), 2)
    screen, terminal = pty.openpty()
    code = f"import lancebeam; lancebeam.compact({str(tmp_path)!r}, progress={progress})"
    subprocess.run([sys.executable, "-c", code], env=ENVIRONMENT, stderr=terminal, check=True)
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 1 << 16)
    os.close(screen), os.close(terminal)
    assert b"100% [====" in shown and shown.endswith(b"\x1b[Jend") if progress else shown == b"end"


@pytest.fixture
def split(tmp_path):
    """Several batches, each more than a pipe holds."""
    tables.write(tmp_path, pa.table({"id": np.arange(200_000)}), 4)
    (split,) = lancebeam.plan_splits(tmp_path)
    return split


def test_splits_pickle_and_give_the_rows_of_a_scan(tmp_path):
    dataset = tables.write(tmp_path, tables.rows(1000), 3)
    dataset.delete("id % 7 = 0")
    splits = lancebeam.plan_splits(dataset, ["key", "id"], "key > 5", max_row_count=500)
    assert len(splits) == 2 and pickle.loads(pickle.dumps(splits)) == splits
    readers = [lancebeam.read_split(splits[0]), lancebeam.read_split(splits[1].json)]
    assert all(isinstance(reader, pa.RecordBatchReader) for reader in readers)
    assert pa.concat_tables(r.read_all() for r in readers) == dataset.to_table(
        ["key", "id"], filter="key > 5"
    )
    assert not children(os.getpid()) and list(readers[0]) == []
    dataset.delete("true")
    assert lancebeam.plan_splits(dataset) == []


def test_duckdb_reads_a_split(split):
    assert duckdb.from_arrow(lancebeam.read_split(split)).sum("id").fetchall() == [(sum(range(200_000)),)]


def test_a_reader_raises_if_a_later_file_is_damaged(split, tmp_path):
    last = lance.dataset(tmp_path).get_fragments()[-1].data_files()[0].path
    (tmp_path / "data" / last).write_bytes(b"")
    reader = lancebeam.read_split(split, threads=1)
    assert reader.read_next_batch()["id"][0].as_py() == 0
    for _ in range(2):
        with pytest.raises(lancebeam.JobError, match=last):
            reader.read_all()


def test_a_reader_raises_if_its_process_is_killed(split):
    reader = lancebeam.read_split(split)
    reader.read_next_batch()
    (pid,) = children(os.getpid())
    os.kill(pid, signal.SIGKILL)
    with pytest.raises(lancebeam.JobError, match="SIGKILL"):
        reader.read_all()


def test_a_reader_that_is_closed_or_dropped_ends_its_process(split):
    with lancebeam.read_split(split) as reader:
        assert len(children(os.getpid())) == 1
    assert not children(os.getpid())
    with pytest.raises(lancebeam.JobError, match="closed"):
        reader.read_all()
    lancebeam.read_split(split).read_next_batch()
    assert not children(os.getpid())


def test_the_example_feeds_a_pool_of_workers(tmp_path):
    celsius = pa.array(np.arange(150_000) % 100, pa.float64(), mask=np.arange(150_000) % 9 == 0)
    tables.write(tmp_path, pa.table({"celsius": celsius}), 3)
    argv = [sys.executable, ROOT / "examples/worker_pool.py", tmp_path]
    assert subprocess.check_output(argv, env=ENVIRONMENT, text=True).startswith("2 splits")
    rows = lance.dataset(tmp_path).to_table()
    assert np.allclose(rows["fahrenheit"].to_numpy(), rows["celsius"].to_numpy() * 1.8 + 32, equal_nan=True)
