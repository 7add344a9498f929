"""Parquet with more columns than a small budget can have open together."""

import datetime
import decimal
import os
import subprocess
import uuid

import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 700
SMALL = {"memory": "128MiB", "threads": 2}


@pytest.fixture(scope="module")
def rows():
    def column(value, of=None):
        return pa.array([value(i) if i % 11 else None for i in range(ROWS)], of)

    kinds = [
        column(lambda i: i * 7919),
        column(lambda i: f"text {i % 50}"),
        column(lambda i: i % 3 == 0),
        column(lambda i: list(range(i % 4))),
        column(lambda i: {"a": i, "b": [str(i)]}),
        column(lambda i: datetime.timedelta(seconds=i)),
        column(lambda i: decimal.Decimal(i) / 4, pa.decimal128(9, 2)),
        column(lambda i: uuid.UUID(int=i).bytes, pa.uuid()),
        column(lambda i: f"label {i % 5}").dictionary_encode(),
    ]
    # Each copy starts at another row, so that columns which change places are noticed.
    copies = {f"c{i}": kinds[i % len(kinds)].take([(r + i) % ROWS for r in range(ROWS)]) for i in range(450)}
    return pa.table({"id": range(ROWS), **copies})


def assert_same(got, rows):
    assert got.column_names == rows.column_names
    for name in rows.column_names:
        want = rows[name]
        plain = want.type.value_type if pa.types.is_dictionary(want.type) else want.type
        assert got[name].cast(plain).equals(want.cast(plain)), name


@pytest.mark.parametrize("temporary", ["exists", "missing"])
def test_loading(load, rows, tmp_path, temporary):
    source, table = tmp_path / "in.parquet", tmp_path / "t.lance"
    pq.write_table(rows, source, row_group_size=400)
    (tmp_path / "exists").mkdir()
    env = os.environ | {"TMPDIR": str(tmp_path / temporary)}
    subprocess.run(load.argv(dataset=table, input=source, **SMALL), env=env, check=True)
    assert_same(lance.dataset(table).to_table(), rows)
    assert not list((tmp_path / "exists").iterdir())


def test_exporting(plansplits, rows, tmp_path):
    table = lance.write_dataset(rows, tmp_path / "t.lance").uri
    plansplits(
        "read", "-", stdin=plansplits(dataset=table), format="parquet", output=tmp_path / "out", **SMALL
    )
    assert_same(pq.read_table(tmp_path / "out"), rows)
