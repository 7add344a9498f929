"""What each runner adds to a build. The job servers run in a network namespace of their own."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench import tables
from bench.harness import ROOT, Bench, Contender
from bench.scalar import build

PORT = 8099


def compare(bench: Bench, contenders: dict[str, Contender]) -> None:
    for rows in [2000, tables.ROWS]:
        bench.note(f"{bench.rows(rows):,} rows:")
        bench.compare(tables.keys(bench, tables.random_ints, rows), contenders)


def on_engine(bench: Bench, engine: str, folder: str) -> None:
    argv = [
        str(ROOT / "deploy/jobserver/start.sh"),
        engine,
        f"--job-port={PORT}",
        f"--artifacts-dir={folder}",
    ]
    argv += ["--spark-master-url=local[2]"] if engine == "spark" else []
    env = {**os.environ, "SPARK_LOCAL_IP": "127.0.0.1"}
    with subprocess.Popen(argv, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", PORT)) != 0:
                time.sleep(0.2)
            worker = json.dumps({"command": str(ROOT / "bin" / "buildindex")})
            flags = ["--runner", engine, "--endpoint", f"localhost:{PORT}", "--parallelism", "2"]
            flags += ["--shared_filesystem", "--environment_type", "PROCESS", "--environment_config", worker]
            compare(bench, {engine: build("btree", *flags)})
        finally:
            server.terminate()


def run(bench: Bench) -> None:
    if bench.case("Runners: a BTREE on int64"):
        compare(bench, {"direct": build("btree"), "prism": build("btree", "--runner", "prism")})
        for engine in ["flink", "spark"]:
            subprocess.run(
                [ROOT / "deploy/jobserver/fetch.sh", engine], check=True, stdout=subprocess.DEVNULL
            )
            arguments = [engine, str(bench.data), str(bench.runs), "quick" * bench.quick]
            isolated = [str(ROOT / "scripts/private-network.sh"), sys.executable, "-m", "bench.runners"]
            subprocess.run([*isolated, *arguments], cwd=ROOT, check=True)


if __name__ == "__main__":
    name, data, runs, quick = sys.argv[1:]
    with tempfile.TemporaryDirectory() as artifacts:
        on_engine(Bench(Path(data), bool(quick), int(runs)), name, artifacts)
