"""A build on an S3 server on loopback: SeaweedFS if LANCEBEAM_TEST_WEED names it, or else moto."""

import os
import subprocess

from bench import tables
from bench.harness import ROOT, Bench


def run(bench: Bench) -> None:
    if bench.case("BTREE, 20M random int64, on S3"):
        env = {**os.environ, "LANCEBEAM_BENCH_TABLE": str(tables.keys(bench, tables.random_ints))}
        command = [
            "go",
            "test",
            "./bench/bucket",
            "-bench=Latency",
            f"-benchtime={bench.runs}x",
            "-timeout=0",
        ]
        done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(done.stdout + done.stderr)
        print("\n".join(line for line in done.stdout.splitlines() if line.startswith("  ")))
