"""A Flink cluster of two pods, each a task manager with EXTERNAL workers, of which one is cut off.

The pods have one network to the bucket and one to Flink. Their only common folder holds the worker binary.
"""

import contextlib
import json
import subprocess
import threading
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import lance
import pytest
import tables
from engines import SCRIPTS, Engine, job_server, wait_until
from gate import Gate, is_checkpoint
from judge import assert_agrees
from pods import EXTERNAL, Network, Pod

FLINK, BUCKET = "192.0.2", "198.51.100"
REST_PORT = 8181

# One pod has the slots for a whole job, and a job starts on both.
FLINK_CONFIG = f"""\
jobmanager.rpc.address: {FLINK}.1
rest.address: {FLINK}.1
rest.port: {REST_PORT}
taskmanager.numberOfTaskSlots: 2
taskmanager.load-balance.mode: SLOTS
taskmanager.registration.timeout: 1h
pekko.startup-timeout: 2min
heartbeat.interval: 1s
heartbeat.timeout: 20s
jobmanager.execution.failover-strategy: full
restart-strategy.type: fixed-delay
restart-strategy.fixed-delay.attempts: 10
restart-strategy.fixed-delay.delay: 2s
taskmanager.cpu.cores: 2
taskmanager.memory.task.heap.size: 512m
taskmanager.memory.task.off-heap.size: 256m
taskmanager.memory.managed.size: 128m
taskmanager.memory.network.min: 256m
taskmanager.memory.network.max: 256m
taskmanager.memory.framework.heap.size: 128m
taskmanager.memory.framework.off-heap.size: 128m
taskmanager.memory.jvm-metaspace.size: 256m
taskmanager.memory.jvm-overhead.min: 192m
taskmanager.memory.jvm-overhead.max: 192m
"""


@dataclass
class Cluster:
    engine: Engine
    flink: Network
    bucket: Network


def flink_says(path):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://{FLINK}.1:{REST_PORT}/{path}"
    ) as reply:
        return json.load(reply)


def is_whole():
    with contextlib.suppress(OSError):  # Flink refuses, and then answers 503, while it starts
        return flink_says("overview")["slots-available"] == 4


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    config, artifacts = folder / "conf", folder / "artifacts"
    config.mkdir()
    artifacts.mkdir()
    (config / "flink-conf.yaml").write_text(FLINK_CONFIG)
    jars = Path(subprocess.check_output([SCRIPTS / "fetch.sh", "flink"], text=True).strip()).resolve()

    def java(main):
        options = ["-Xmx1g", "-XX:TieredStopAtLevel=1", "-cp", f"{jars}/*"]
        options += [f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ["lang", "util"]]
        return ["java", *options, f"org.apache.flink.runtime.{main}", "--configDir", config]

    with contextlib.ExitStack() as stack:
        flink = stack.enter_context(Network("flink", FLINK))
        bucket = stack.enter_context(Network("bucket", BUCKET))
        manager = stack.enter_context(Pod(folder / "manager", [jars, config])).start(
            "flink", *java("entrypoint.StandaloneSessionClusterEntrypoint")
        )
        for name in ["one", "two"]:
            pod = stack.enter_context(Pod(folder / name, [jars, config, artifacts], own_network=True))
            flink.join(pod)
            bucket.join(pod)
            pod.start(
                "flink", *java("taskexecutor.TaskManagerRunner"), f"-Dtaskmanager.host={flink.address(pod)}"
            )
            pod.start_worker_pool(flink.address(pod))
        master = f"--flink-master={FLINK}.1:{REST_PORT}"
        yield Cluster(stack.enter_context(job_server("flink", 8299, folder, master)), flink, bucket), manager


@pytest.fixture
def cluster(running_cluster):
    cluster, manager = running_cluster
    for network in [cluster.flink, cluster.bucket]:
        for pod in network.members:
            network.connect(pod)
    wait_until(is_whole, *manager)
    return cluster


class Trap(Gate):
    """Holds one write: the first that `wanted` picks once both pods have written."""

    host = f"{BUCKET}.1"

    def __init__(self, root, wanted):
        self.wanted, self.sender, self.writers, self.victim = wanted, threading.local(), set(), None
        super().__init__(root, self.springs)

    def finish_request(self, request, client_address):
        self.sender.address = client_address[0]
        super().finish_request(request, client_address)

    def springs(self, key, body):
        if self.sender.address == self.host or self.victim:
            return False
        self.writers.add(self.sender.address)
        if len(self.writers) == 2 and self.wanted(key, body):
            self.victim = self.sender.address
        return bool(self.victim)


def is_commit(key, _body):
    return "/_versions/" in key and key.endswith(".manifest")


def run_with_a_cut(cluster, command, table, moment, keeps_bucket, **flags):
    """Cuts off the pod that makes a write, and returns the job's summary.

    A pod that keeps the bucket goes on working, unknown to Flink. Otherwise its write lands after the job.
    """
    with Trap(table.parent, moment) as gate:
        flags = gate.flags(credentials=False, dataset=table, json=True, **flags)
        flags |= cluster.engine.flags(command, **EXTERNAL)
        with gate.holding(command.argv(**flags)) as process:
            (pod,) = [pod for pod in cluster.bucket.members if cluster.bucket.address(pod) == gate.victim]
            cluster.flink.cut(pod)
            if keeps_bucket:
                gate.open()
            else:
                cluster.bucket.cut(pod)
            out, errors = process.communicate(timeout=300)
        assert process.returncode == 0, errors
        assert flink_says("overview")["taskmanagers"] == 1
        cluster.bucket.connect(pod)
        gate.open()
    return json.loads(out)


@pytest.fixture
def table(tmp_path):
    tables.write(tmp_path / "t.lance", tables.rows(600_000), 12).delete("id % 10 = 0")
    return tmp_path / "t.lance"


cuts = pytest.mark.parametrize(
    "moment, keeps_bucket",
    [(is_checkpoint, False), (is_commit, False), (is_commit, True)],
    ids=["in_a_part", "before_its_commit_lands", "and_commits_unheard"],
)


@cuts
def test_a_build_commits_once(buildindex, cluster, table, moment, keeps_bucket):
    summary = run_with_a_cut(cluster, buildindex, table, moment, keeps_bucket, column="id", type="btree")
    buildindex("clean", dataset=table, remove=True)  # of what the pod wrote after the job's end
    assert summary["version"] == lance.dataset(table).version == 3
    assert_agrees(table, "id")
    assert len(list(table.glob("_indices/*"))) == 1 and not (table / "_lancebeam").exists()


@cuts
def test_a_compaction_commits_once(buildindex, compact, cluster, table, moment, keeps_bucket):
    lance.dataset(table).create_scalar_index("id", "BTREE")
    rows = lance.dataset(table).to_table()
    summary = run_with_a_cut(cluster, compact, table, moment, keeps_bucket, target_rows_per_fragment=90_000)
    buildindex("clean", dataset=table, remove=True)
    dataset = lance.dataset(table)
    # Version 4 only reserves the ids of the new fragments.
    assert (
        summary["version"] == dataset.version == 5 and len(dataset.checkout_version(4).get_fragments()) == 12
    )
    assert (summary["fragments_removed"], summary["fragments_added"]) == (12, len(dataset.get_fragments()))
    dataset.validate()
    assert dataset.to_table().equals(rows)
    assert_agrees(table, "id")
    assert len(list(table.glob("data/*"))) == 12 + summary["fragments_added"]
    assert len(list(table.glob("_indices/*"))) == 2 and not (table / "_lancebeam").exists()
