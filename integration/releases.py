"""Runs Python code with an older release of Lance."""

import os
import subprocess
import sys
from pathlib import Path

# `make venv` installs the releases in older-lance.txt beside the judge.
OLDER = Path(sys.prefix) / "releases"
RELEASES = ["judge", "14", "8"]

PRELUDE = """
import sys, lance, numpy as np, pyarrow as pa, judge, vectors
path, release = sys.argv[1:]
assert release in ("judge", lance.__version__.split(".")[0]), lance.__version__

def rows(first, count):
    ids = np.arange(first, first + count)
    table = vectors.rows_of(vectors.clustered(count, seed=first), first)
    for kind in judge.KINDS:
        table = table.append_column(kind, pa.array(ids % 50 / 2, mask=ids % 11 == 0))
    return table

def check(kinds, optional=()):
    for kind in kinds:
        judge.assert_agrees(path, kind, must_use=kind not in optional)
    assert vectors.indexed_ids(path) == vectors.live_ids(path)
"""


def stock(release, path, code):
    folders = [Path(__file__).parent] + ([] if release == "judge" else [OLDER / release])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    argv = [sys.executable, "-c", PRELUDE + code, path, release]
    done = subprocess.run(argv, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
