"""Starts Beam's job servers."""

import contextlib
import json
import os
import socket
import subprocess
import time
from dataclasses import dataclass

import pytest
from commands import ROOT

SCRIPTS = ROOT / "deploy" / "jobserver"


@dataclass
class Engine:
    name: str
    port: int
    server: subprocess.Popen

    def flags(self, command, **changed):
        """Sends a command's job here, with two workers in processes of their own."""
        return {
            "runner": self.name,
            "endpoint": f"localhost:{self.port}",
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


@contextlib.contextmanager
def job_server(name, port, folder, *flags):
    """Serves an engine, and keeps the files that jobs send in folder/artifacts."""
    argv = [SCRIPTS / "start.sh", name, f"--job-port={port}", "--artifact-port=0"]
    argv += [f"--artifacts-dir={folder}/artifacts", *flags]
    java = f"-Xmx2g -XX:TieredStopAtLevel=1 -Djava.io.tmpdir={folder} -Dspark.ui.enabled=false"
    env = {**os.environ, "JAVA_OPTS": java, "SPARK_LOCAL_IP": "127.0.0.1"}
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen(argv, env=env, stdout=log, stderr=log, cwd=folder)
    try:
        wait_until(lambda: listens(port), server, folder / "server.log")
        yield Engine(name, port, server)
    finally:
        server.terminate()
        server.wait(60)


def listens(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def wait_until(ready, process, log):
    for _ in range(600):
        assert process.poll() is None, log.read_text()
        if ready():
            return
        time.sleep(0.2)
    pytest.fail(f"gave up waiting: see {log}")
