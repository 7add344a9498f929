"""Runs the commands that the docs show."""

import os
import re
import subprocess

import numpy as np
import pyarrow as pa
import tables
from commands import ROOT


def write_readings(uri):
    """A smaller table of the shape that examples/sampletable writes."""
    rows = np.arange(8000)
    columns = {
        "taken_at": pa.array(1_767_225_600 + rows, pa.timestamp("s")),
        "sensor": [f"sensor-{i % 500:05}" for i in rows],
        "celsius": rows % 400 / 10,
    }
    tables.write(uri, pa.table(columns), 8)


def shell_blocks(page):
    return re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def run_block(block, folder):
    env = {**os.environ, "PATH": f"{ROOT / 'bin'}:{os.environ['PATH']}"}
    argv = ["bash", "-e", "-o", "pipefail", "-c", block]
    done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, block + done.stderr
    return done.stdout
