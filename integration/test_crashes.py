"""Real processes are killed, interrupted and run side by side."""

import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import time
import uuid

import judge
import lance
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tables
import vectors
from commands import Command, files_of
from gate import Gate, is_checkpoint
from soaking import KILLS, SEED, count

# Each fragment is large enough to be a part of its own.
ROWS, FRAGMENTS = 280_000, 8
JOBS = ["btree", "ivf_pq", "mergecolumns"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    data = tables.rows(ROWS).append_column("v", vectors.rows_of(vectors.clustered(ROWS, dim=8))["v"])
    data = data.append_column("text", data["key"].cast(pa.string()))
    tables.write(folder / "t.lance", data, FRAGMENTS)
    pq.write_table(pa.table({"id": data["id"], "copy": data["key"]}), folder / "input.parquet")
    return folder


class Job:
    """One command on a table of its own, which it reaches through a gate unless it is `on_disk`."""

    def __init__(self, kind, original, table, **flags):
        self.kind, self.original, self.table = kind, original, table
        self.command = Command("mergecolumns" if kind == "mergecolumns" else "buildindex")
        own = {
            "mergecolumns": {"input": original / "input.parquet", "on": "id"},
            "ivf_pq": {"column": "v", "type": kind, "num_partitions": 8, "num_sub_vectors": 4},
            "inverted": {"column": "text", "type": kind},
        }.get(kind, {"column": "key", "type": kind})
        if kind in ("ivf_flat", "ivf_sq", "ivf_rq", "ivf_hnsw_sq"):
            own |= {"column": "v", "num_partitions": 8}
        self.on_disk = False
        self.flags = {"dataset": table, "threads": 1} | own | flags
        self.work = flags.get("work_dir", table / "_lancebeam")
        self.reset()

    def reset(self):
        shutil.rmtree(self.table, ignore_errors=True)
        shutil.copytree(self.original / "t.lance", self.table, copy_function=os.link)

    def call(self, command, *args, **flags):
        if self.on_disk:
            return command.json(*args, **flags)
        with Gate(self.table.parent) as gate:
            return command.json(*args, **gate.flags(**flags))

    def run(self, **flags):
        return self.call(self.command, **self.flags | flags)

    def clean(self, **flags):
        where = {name: self.flags[name] for name in ("dataset", "work_dir") if name in self.flags}
        return [found["state"] for found in self.call(Command("buildindex"), "clean", **where, **flags)]

    @contextlib.contextmanager
    def started(self):
        argv = self.command.argv(**self.flags)
        with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.kill()

    def is_part(self, key, body):
        """Whether a write is the checkpoint of a step that made rows of the result."""
        return is_checkpoint(key, body) and (
            self.kind != "mergecolumns" or isinstance(json.loads(body)["result"], list)
        )

    @contextlib.contextmanager
    def paused(self, parts=3):
        """Yields the job's process, held with that many parts finished. self.gate lets it go on."""
        # A vector index's samples and model come first.
        before = FRAGMENTS + 1 if self.kind.startswith("ivf") else 0
        with Gate(self.table.parent, self.is_part, before + parts) as self.gate:
            with self.gate.holding(self.command.argv(**self.gate.flags(**self.flags))) as process:
                yield process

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
        elif self.kind.startswith("ivf"):
            for row in (0, ROWS // 2, ROWS - 1):
                query = dataset.to_table(["v"], filter=f"id = {row}")["v"][0].as_py()
                assert vectors.search(dataset, query, refine_factor=50)[0] == row
            assert self.command.json("verify", dataset=self.table, name="v_idx")["ok"]
        elif self.kind == "inverted":
            found = dataset.to_table(["id", "_score"], full_text_query="7")["id"].sort()
            assert len(found) > 0 and found.equals(dataset.to_table(["id"], filter="key = 7")["id"])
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
def test_killed_at_random_moments(job):
    """The clock only chooses the moments: all that is asserted holds for any."""
    job.on_disk = True
    chance, began, kills = random.Random(SEED), time.monotonic(), 0
    job.run()
    duration = time.monotonic() - began
    while kills < KILLS:
        job.reset()
        delay = chance.uniform(0, duration)
        print(f"seed {SEED}, killed after {delay:.3f} s")
        with job.started() as process:
            time.sleep(delay)
        if process.returncode == 0:
            duration *= 0.8
            continue
        assert process.returncode == -signal.SIGKILL
        kills += 1
        if chance.random() < 0.3:
            job.clean(remove=True)
        if job.version() == 1:
            assert lance.dataset(job.table).count_rows("id >= 0") == ROWS
            job.run()
        job.clean(remove=True)
        assert job.version() == 2 and not any(files_of(job.work).values())
        job.assert_right()
    count("kills", kills)


@pytest.mark.parametrize(
    "job",
    [*JOBS, "bitmap", "zonemap", "inverted", "ivf_flat", "ivf_sq", "ivf_rq", "ivf_hnsw_sq"],
    indirect=True,
)
def test_a_rerun_reuses_finished_parts(job):
    job.crash()
    # A vector part counts only under the very model that encoded it.
    resumed = job.run()["rows_resumed"]
    assert resumed > 0 if job.kind == "mergecolumns" else resumed == 3 * ROWS // FRAGMENTS
    job.assert_right()
    job.assert_tidy()


def test_a_rerun_of_train_reads_no_rows(original, tmp_path):
    job = Job("ivf_pq", original, tmp_path / "t.lance", model=tmp_path / "model")
    with Gate(tmp_path, lambda key, _: key == "model") as gate:
        with gate.holding(job.command.argv("train", **gate.flags(**job.flags))):
            assert any("/data/" in key for key in gate.read)
    (trained,) = [path.read_bytes() for path in job.work.glob("*/files/*.model")]
    with Gate(tmp_path) as gate:
        job.command("train", **gate.flags(**job.flags))
    assert not any("/data/" in key for key in gate.read)
    assert (tmp_path / "model").read_bytes() == trained and not job.work.exists()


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
    with job.paused() as process:
        process.send_signal(signal.SIGINT)
        message = process.communicate(timeout=300)[1]
    assert process.returncode != 0 and job.version() == 1
    assert "interrupted" in message and "Run the same command again to resume" in message
    assert job.run()["rows_resumed"] > 0
    job.assert_tidy()


@pytest.mark.parametrize("job", JOBS, indirect=True)
def test_a_twin_overtakes(job):
    with job.paused() as first:
        assert job.run()["rows_resumed"] == 0
        job.gate.open()
        message = first.communicate(timeout=300)[1]
    assert job.version() == (3 if first.returncode == 0 else 2), message
    job.assert_right()
    job.clean(remove=True)
    job.assert_tidy()


@pytest.mark.parametrize("job", ["btree", "mergecolumns"], indirect=True)
def test_twins_side_by_side(job):
    with job.started() as first, job.started() as second:
        messages = [process.communicate(timeout=300)[1] for process in (first, second)]
    assert job.version() - 1 == [first.returncode, second.returncode].count(0) > 0, messages
    job.assert_right()


@pytest.mark.parametrize("shared", [False, True])
def test_clean(original, tmp_path, shared):
    where = {"work_dir": tmp_path / "work"} if shared else {}
    job = Job("btree", original, tmp_path / "t.lance", **where)
    clean = job.clean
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
    (folder,) = {path for path in job.work.iterdir() if str(path.relative_to(tmp_path)) not in before}
    planted = folder / "runs" / "stray" / "outputs" / "data" / "mine.lance"
    planted.parent.mkdir(parents=True)
    planted.touch()
    crashed = files_of(tmp_path)
    assert clean() == ["dead"] and files_of(tmp_path) == crashed
    assert clean(remove=True) == ["removed"] and files_of(tmp_path) == before
    assert clean() == []


@pytest.mark.parametrize("job", ["btree", "mergecolumns"], indirect=True)
def test_killed_after_each_write_of_the_commit_and_the_tidying(job, buildindex, tmp_path_factory):
    """Each state that the bucket passes through is what a kill at that moment would leave."""
    states = []

    def save():
        if any(job.work.glob("*/runs/*/verdict")) or states:
            states.append(tmp_path_factory.mktemp("state") / "t.lance")
            shutil.copytree(job.table, states[-1], copy_function=os.link)

    with Gate(job.table.parent, on_change=save) as gate:
        job.command(**gate.flags(**job.flags))
    committed = {name for name in files_of(job.table) if name.startswith(("data/", "_indices/"))}
    before = {name for name in files_of(job.original / "t.lance") if name.startswith("data/")}
    versions = set()
    for state in states:
        buildindex("clean", dataset=state, remove=True)
        left = {name for name in files_of(state) if name.startswith(("data/", "_indices/"))}
        versions.add(version := lance.dataset(state).version)
        assert left == (committed if version == 2 else before), state
        assert not any(files_of(state / "_lancebeam").values())
    assert versions == {1, 2}
    job.assert_right()
    count("states after a kill", len(states))


def test_a_commit_that_a_bucket_may_yet_carry_out_keeps_its_files(job):
    for minutes, removed in [(0, False), (31, True)]:
        job.reset()
        with Gate(job.table.parent, lambda key, _: key.endswith(".manifest")) as gate:
            with gate.holding(job.command.argv(**gate.flags(**job.flags))):
                pass
        os.utime(*job.work.glob("*/runs/*/verdict"), (0, time.time() - 60 * minutes))
        assert job.clean(remove=True) == ["removed"]
        assert any(job.table.glob("_indices/*/*")) != removed


@pytest.mark.parametrize("job", ["btree", "ivf_pq"], indirect=True)
def test_a_compaction_costs_only_the_parts_of_the_moved_fragments(job):
    last, job.flags["json"] = ROWS - ROWS // FRAGMENTS, True
    with job.paused() as process:
        with job.gate.lock:
            lance.dataset(job.table).delete(f"id BETWEEN {last + 1} AND {last + 4000}")
            lance.dataset(job.table).optimize.compact_files(target_rows_per_fragment=ROWS // FRAGMENTS)
        job.gate.open()
        out, message = process.communicate(timeout=300)
    assert process.returncode == 0 and "planning again" in message and "compacted fragment 7" in message
    summary = json.loads(out)
    assert (summary["rows_resumed"], summary["rows_read"]) == (last, ROWS - last - 4000)
    job.assert_right()


def test_a_rerun_removes_what_a_killed_export_left(plansplits, tmp_path):
    tables.write(tmp_path / "t.lance", tables.rows(100), 2)
    out, splits = tmp_path / "out", plansplits(dataset=tmp_path / "t.lance", max_row_count=50)
    first, second = plansplits.json("read", "-", stdin=splits, format="csv", output=out)["files"]
    (out / second).rename(out / f".partial-{uuid.uuid4()}-{second}")
    others = [".partial-mine", f".partial-{uuid.uuid4()}-part-of-another-export.csv"]
    for name in others:
        (out / name).touch()
    assert plansplits.json("read", "-", stdin=splits, format="csv", output=out)["reused"] == 1
    assert set(files_of(out)) == {first, second, *others}
