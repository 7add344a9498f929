"""Plans and reads splits with the built command."""

import json
import subprocess

import pyarrow as pa


def plan(plansplits, path, **flags):
    return [json.loads(line) for line in plansplits(dataset=path, **flags).splitlines()]


def lines_of(splits):
    return "".join(json.dumps(split) + "\n" for split in splits)


def read_bytes(plansplits, splits, **flags):
    argv = plansplits.argv("read", "-", **flags)
    done = subprocess.run(argv, input=lines_of(splits).encode(), capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def read(plansplits, splits, **flags):
    return pa.ipc.open_stream(read_bytes(plansplits, splits, format="arrow", **flags)).read_all()
