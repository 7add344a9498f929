"""Real Flink and Spark. They open ports on every interface, so `make test-runners` isolates them."""

import json
import os
import socket
import subprocess
import time
from dataclasses import dataclass

import pytest
from commands import ROOT

PORTS = {"flink": 8099, "spark": 8199}

FLINK_CONFIG = """\
restart-strategy.type: fixed-delay
restart-strategy.fixed-delay.attempts: 1
restart-strategy.fixed-delay.delay: 1s
"""


@dataclass
class Engine:
    name: str
    server: subprocess.Popen
    log: object

    def flags(self, command, **changed):
        """Sends a command's job here, with two workers in processes of their own."""
        return {
            "runner": self.name,
            "endpoint": f"localhost:{PORTS[self.name]}",
            "environment_type": "PROCESS",
            "environment_config": json.dumps({"command": str(command.path)}),
            "parallelism": 2,
            "runner_option": "sdk_worker_parallelism=2",
            **changed,
        }

    def workers(self):
        """The ids of the processes that this server has started."""
        children = []
        for task in os.scandir(f"/proc/{self.server.pid}/task"):
            try:
                with open(f"{task.path}/children") as file:
                    children += map(int, file.read().split())
            except FileNotFoundError:
                pass  # the thread has ended
        return children


@pytest.fixture(scope="session", autouse=True)
def private_network():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run these tests with `make test-runners`"


@pytest.fixture(scope="session", autouse=True)
def credentials(private_network, s3):
    """Workers get theirs from the environment, as users' do."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in s3.items():
            patch.setenv(name.upper() if name.startswith("aws") else f"AWS_{name.upper()}", value)
        yield


@pytest.fixture(scope="session", params=PORTS)
def engine(request, credentials, tmp_path_factory):
    name, folder = request.param, tmp_path_factory.mktemp(request.param)
    (folder / "flink-conf.yaml").write_text(FLINK_CONFIG)
    argv = [
        ROOT / "deploy" / "jobserver" / "start.sh",
        name,
        f"--job-port={PORTS[name]}",
        "--artifact-port=0",
    ]
    argv += [f"--artifacts-dir={folder}"]
    argv += [f"--flink-conf-dir={folder}"] if name == "flink" else ["--spark-master-url=local[2,2]"]
    java = f"-Xmx2g -XX:TieredStopAtLevel=1 -Djava.io.tmpdir={folder} -Dspark.ui.enabled=false"
    env = {**os.environ, "JAVA_OPTS": java, "SPARK_LOCAL_IP": "127.0.0.1"}
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen(argv, env=env, stdout=log, stderr=log, cwd=folder)
    engine = Engine(name, server, folder / "server.log")
    try:
        wait_for_port(engine)
        yield engine
    finally:
        server.terminate()
        server.wait(60)


def wait_for_port(engine):
    for _ in range(600):
        assert engine.server.poll() is None, engine.log.read_text()
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", PORTS[engine.name])) == 0:
                return
        time.sleep(0.2)
    pytest.fail(f"the job server did not start:\n{engine.log.read_text()}")
