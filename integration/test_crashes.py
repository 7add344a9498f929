"""Real processes are killed, interrupted and run side by side."""

import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import time

import judge
import lance
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tables
import vectors
from commands import Command, files_of
from soaking import LONG, SEED, count

ROWS, FRAGMENTS = 400_000, 8
JOBS = ["btree", "ivf_pq", "mergecolumns"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    data = tables.rows(ROWS).append_column("v", vectors.rows_of(vectors.clustered(ROWS, dim=8))["v"])
    tables.write(folder / "t.lance", data, FRAGMENTS)
    pq.write_table(pa.table({"id": data["id"], "copy": data["key"]}), folder / "input.parquet")
    return folder


class Job:
    """One command on a table of its own."""

    def __init__(self, kind, original, table, **flags):
        self.kind, self.original, self.table = kind, original, table
        self.command = Command("mergecolumns" if kind == "mergecolumns" else "buildindex")
        own = {
            "mergecolumns": {"input": original / "input.parquet", "on": "id"},
            "ivf_pq": {"column": "v", "type": kind, "num_partitions": 8, "num_sub_vectors": 4},
        }.get(kind, {"column": "key", "type": kind})
        self.flags = {"dataset": table, "threads": 1} | own | flags
        self.work = flags.get("work_dir", table / "_lancebeam")
        self.reset()

    def reset(self):
        shutil.rmtree(self.table, ignore_errors=True)
        shutil.copytree(self.original / "t.lance", self.table, copy_function=os.link)

    def run(self, **flags):
        return self.command.json(**self.flags | flags)

    @contextlib.contextmanager
    def started(self):
        argv = self.command.argv(**self.flags)
        with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.kill()

    def finished_parts(self):
        """The checkpoints of steps that made rows of the result."""
        found = []
        for path in self.work.glob("*/done/*"):
            with contextlib.suppress(OSError, ValueError):
                result = json.loads(path.read_text())["result"]
                found += [path] if self.kind != "mergecolumns" or isinstance(result, list) else []
        return found

    @contextlib.contextmanager
    def paused(self):
        """Yields the job's process, stopped after it has finished some parts and before its commit."""
        # A vector index's samples and model come first.
        wanted = len(self.finished_parts()) + (FRAGMENTS + 3 if self.kind == "ivf_pq" else 3)
        for _ in range(10):
            with self.started() as process:
                while process.poll() is None:
                    process.send_signal(signal.SIGCONT)
                    time.sleep(0.001)
                    process.send_signal(signal.SIGSTOP)
                    if len(self.finished_parts()) >= wanted:
                        break
                if (
                    process.poll() is None
                    and self.version() == 1
                    and not list(self.work.glob("*/*/*/outputs"))
                ):
                    yield process
                    return
            self.reset()
        pytest.fail("the job was never caught midway")

    def crash(self):
        with self.paused() as process:
            process.kill()

    def version(self):
        return lance.dataset(self.table).version

    def assert_right(self):
        dataset = lance.dataset(self.table)
        dataset.validate()
        if self.kind == "mergecolumns":
            both = dataset.to_table(["key", "copy"])
            assert both["copy"].equals(both["key"])
        elif self.kind == "ivf_pq":
            for row in (0, ROWS // 2, ROWS - 1):
                query = dataset.take([row], ["v"])["v"][0].as_py()
                assert vectors.search(dataset, query, refine_factor=50)[0] == row
            assert self.command.json("verify", dataset=self.table, name="v_idx")["ok"]
        else:
            judge.assert_agrees(dataset, "key", judge.filters_on("key", 0, 7, 49))

    def assert_tidy(self):
        outputs = [*self.table.glob("data/*"), *self.table.glob("_indices/*")]
        assert len(outputs) == FRAGMENTS + (FRAGMENTS if self.kind == "mergecolumns" else self.version() - 1)
        assert not list(self.work.glob("job-*"))


@pytest.fixture
def job(request, original, tmp_path):
    return Job(getattr(request, "param", "btree"), original, tmp_path / "t.lance")


@pytest.mark.parametrize("job", JOBS, indirect=True)
def test_killed_at_random_moments(job, buildindex):
    chance, began, kills = random.Random(SEED), time.monotonic(), 0
    job.run()
    duration = time.monotonic() - began
    while kills < (40 if LONG else 3):
        job.reset()
        delay = chance.uniform(0, duration)
        print(f"seed {SEED}, killed after {delay:.3f} s")
        with job.started() as process:
            time.sleep(delay)
        if process.returncode == 0:
            duration *= 0.9
            continue
        assert process.returncode == -signal.SIGKILL
        kills += 1
        if chance.random() < 0.3:
            buildindex("clean", dataset=job.table, remove=True)
        if job.version() == 1:
            assert lance.dataset(job.table).count_rows("id >= 0") == ROWS
            job.run()
        buildindex("clean", dataset=job.table, remove=True)
        assert job.version() == 2 and not any(files_of(job.work).values())
        job.assert_right()
    count("kills", kills)


@pytest.mark.parametrize("job", [*JOBS, "bitmap", "zonemap"], indirect=True)
def test_a_rerun_reuses_finished_parts(job):
    job.crash()
    # A vector part counts only under the very model that encoded it.
    assert job.run()["rows_resumed"] > 0
    job.assert_right()
    job.assert_tidy()


@pytest.mark.parametrize("job", JOBS, indirect=True)
def test_damaged_parts_are_made_again(job):
    job.crash()
    for path in job.work.glob("*/files/*"):
        data = bytearray(path.read_bytes() or b"0")
        data[len(data) // 2] ^= 1
        path.write_bytes(data)
    assert job.run()["rows_resumed"] == 0
    job.assert_right()


def test_parts_of_changed_rows_are_made_again(job):
    job.crash()
    changed = pa.table({"id": np.arange(0, ROWS, 1000), "key": np.full(ROWS // 1000, 7)})
    update = lance.dataset(job.table).merge_insert("id").when_matched_update_all()
    update.write_mode("rewrite_columns").execute(changed)
    assert job.run()["rows_resumed"] == 0
    job.assert_right()


def test_parts_of_another_model_are_made_again(original, tmp_path):
    job = Job("ivf_pq", original, tmp_path / "t.lance")
    job.crash()
    assert job.run(num_partitions=4)["rows_resumed"] == 0
    job.assert_right()


@pytest.mark.parametrize("job", JOBS, indirect=True)
def test_ctrl_c_says_how_to_resume(job):
    # So small a job may reach its commit before it hears the signal.
    for _ in range(10):
        job.reset()
        with job.paused() as process:
            process.send_signal(signal.SIGINT)
            process.send_signal(signal.SIGCONT)
            message = process.communicate(timeout=30)[1]
        if process.returncode != 0:
            break
    assert process.returncode != 0 and job.version() == 1
    assert "interrupted" in message and "Run the same command again to resume" in message
    assert job.run()["rows_resumed"] > 0
    job.assert_tidy()


@pytest.mark.parametrize("job", JOBS, indirect=True)
def test_a_twin_overtakes(job, buildindex):
    with job.paused() as first:
        assert job.run()["rows_resumed"] == 0
        first.send_signal(signal.SIGCONT)
        message = first.communicate(timeout=60)[1]
    assert job.version() == (3 if first.returncode == 0 else 2), message
    job.assert_right()
    buildindex("clean", dataset=job.table, remove=True)
    job.assert_tidy()


@pytest.mark.parametrize("job", ["btree", "mergecolumns"], indirect=True)
def test_twins_side_by_side(job):
    with job.started() as first, job.started() as second:
        messages = [process.communicate(timeout=60)[1] for process in (first, second)]
    assert job.version() - 1 == [first.returncode, second.returncode].count(0) > 0, messages
    job.assert_right()


@pytest.mark.parametrize("shared", [False, True])
def test_clean(buildindex, original, tmp_path, shared):
    where = {"work_dir": tmp_path / "work"} if shared else {}
    job = Job("btree", original, tmp_path / "t.lance", **where)

    def clean(**flags):
        return [found["state"] for found in buildindex.json("clean", dataset=job.table, **where, **flags)]

    if shared:
        Job("btree", original, tmp_path / "other.lance", **where).crash()
    for name in (
        job.work / "notes.txt",
        job.work / "job-mine" / "owner-1",
        job.table / "data" / "mine.lance",
    ):
        name.parent.mkdir(exist_ok=True)
        name.write_text("not the job's")
    before = files_of(tmp_path)

    with job.paused():
        assert clean(remove=True) == ["running"]
    (folder,) = {
        path.parent.parent for path in job.finished_parts() if str(path.relative_to(tmp_path)) not in before
    }
    planted = folder / "runs" / "stray" / "outputs" / "data" / "mine.lance"
    planted.parent.mkdir(parents=True)
    planted.touch()
    crashed = files_of(tmp_path)
    assert clean() == ["dead"] and files_of(tmp_path) == crashed
    assert clean(remove=True) == ["removed"] and files_of(tmp_path) == before
    assert clean() == []


def test_names_cannot_lead_outside_the_table(buildindex, mergecolumns, tmp_path):
    table, outside = tmp_path / "t.lance", tmp_path / "outside"
    tables.write(table, tables.rows(100), 1)
    (data,), (manifest,) = table.glob("data/*"), table.glob("_versions/*.manifest")
    victim = outside / data.name[len("../../outside/") :]
    outside.mkdir()
    shutil.copy(data, victim)
    pq.write_table(tables.rows(100), outside / "input.parquet")
    before = files_of(outside)

    segment = json.loads(buildindex(dataset=table, column="key", type="btree", uncommitted=True))
    segment["files"].append({"name": f"../../../outside/{victim.name}", "size": victim.stat().st_size})
    for call in (["commit", "--name", "key_idx"], ["merge"]):
        assert "outside" in buildindex.fails(*call, "-", dataset=table, stdin=json.dumps(segment))

    manifest.write_bytes(
        manifest.read_bytes().replace(data.name.encode(), f"../../outside/{victim.name}".encode())
    )
    assert "leads outside" in buildindex.fails(dataset=table, column="key", type="btree")
    update = {"input": outside / "input.parquet", "on": "id", "update": True}
    assert "leads outside" in mergecolumns.fails(dataset=table, **update)
    buildindex("clean", dataset=table, remove=True)
    assert files_of(outside) == before and victim.read_bytes() == data.read_bytes()
