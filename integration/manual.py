"""Runs the commands that the docs show."""

import functools
import os
import re
import subprocess
import textwrap

import numpy as np
import pyarrow as pa
import tables
from commands import ROOT, Command

PROGRAMS = sorted(path.name for path in (ROOT / "internal" / "cli").iterdir() if path.is_dir())
ENVIRONMENT = {**os.environ, "PATH": f"{ROOT / 'bin'}:{os.environ['PATH']}"}


def program_named(name):
    return Command(name) if (ROOT / "cmd" / name).exists() else Command("lancebeam", name)


@functools.cache
def help_of(program, *command):
    return program_named(program)(*command, "--help")


def commands_of(program):
    """The words that pick each of a program's commands: none for the first."""
    others = help_of(program).partition("\nAvailable Commands:\n")[2].partition("\n\n")[0]
    names = [line.split()[0] for line in others.splitlines()]
    return [(), *((name,) for name in names if name not in ["help", "completion"])]


def flags_of(program, *command):
    return set(re.findall(r"^ {2,6}(?:-\w, )?(--\w+)", help_of(program, *command), re.MULTILINE))


def write_readings(uri):
    """A smaller table of the shape that examples/sampletable writes."""
    rows = np.arange(8000)
    columns = {
        "taken_at": pa.array(1_767_225_600 + rows, pa.timestamp("s")),
        "sensor": [f"sensor-{i % 500:05}" for i in rows],
        "celsius": rows % 400 / 10,
    }
    tables.write(uri, pa.table(columns), 8)


def blocks_of(page):
    """Each fenced block, as the words after its fence and its text."""
    found = re.findall(r"^( *)```(.*?)\n(.*?)^\1```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    return [(label.strip(), textwrap.dedent(text)) for _, label, text in found]


def shell_blocks(page):
    return [text for label, text in blocks_of(page) if label.startswith("sh")]


def run_block(block, folder):
    env = {**os.environ, "PATH": ENVIRONMENT["PATH"]}
    argv = ["bash", "-e", "-o", "pipefail", "-c", block]
    done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, block + done.stderr
    return done.stdout
