"""Input just past a limit is refused by name, in a process that has too little memory to take it in."""

import os
import subprocess

import lance
import pyarrow as pa
import pytest
import tables
import vectors

GIB = 1 << 30


def refusal(command, *args, **flags):
    argv = ["sh", "-c", 'ulimit -d 786432; exec "$@"', "sh", *command.argv(*args, **flags)]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode in (1, 2) and "goroutine" not in done.stderr, done.stderr
    return done.stderr


def sparse(path, size):
    path.touch()
    os.truncate(path, size)
    return path


def test_a_deletion_file(buildindex, tmp_path):
    tables.write(tmp_path, tables.rows(10), 1).delete("id = 1")
    sparse(*tmp_path.glob("_deletions/*"), GIB + 1)
    assert f"the limit is {GIB}" in refusal(buildindex, dataset=tmp_path, column="id", type="btree")


def test_a_file_of_splits_or_segments(buildindex, plansplits, tmp_path):
    tables.write(tmp_path, tables.rows(10), 1)
    file = sparse(tmp_path / "lines", GIB + 1)
    assert "limit of 1.0 GiB" in refusal(plansplits, "read", file)
    assert "limit of 1.0 GiB" in refusal(buildindex, "merge", file, dataset=tmp_path)


def test_settings_and_a_model_file(buildindex, tmp_path):
    vectors.write(tmp_path, vectors.clustered(300))
    flat = {"dataset": tmp_path, "column": "v", "type": "ivf_flat"}
    assert "from 1 to 1048576" in refusal(buildindex, **flat, num_partitions=(1 << 20) + 1)
    assert f"limit is {2 * GIB}" in refusal(buildindex, **flat, model=sparse(tmp_path / "model", 2 * GIB + 1))
    btree = {"dataset": tmp_path, "column": "id", "type": "btree"}
    assert "from 1 to 16777216" in refusal(buildindex, **btree, page_size=(1 << 24) + 1)


@pytest.mark.parametrize(("items", "cause"), [(16_385, "limit is 16384"), (2**26 + 1, "limit of 268435456")])
def test_the_size_of_a_vector(buildindex, plansplits, tmp_path, items, cause):
    tables.write(tmp_path, tables.rows(10), 1).add_columns(pa.field("v", pa.list_(pa.float32(), items)))
    if items < 2**26:
        assert cause in refusal(buildindex, dataset=tmp_path, column="v", type="ivf_flat")
    else:
        assert cause in refusal(plansplits, dataset=tmp_path)
    assert lance.dataset(tmp_path).version == 2
