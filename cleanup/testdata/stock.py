"""Usage: stock.py create TABLE, stock.py restore TABLE, or stock.py judge TABLE..."""

import sys

import lance
import pyarrow as pa


def create(path):
    dataset = lance.write_dataset(pa.table({"id": range(100)}), path, max_rows_per_file=50)
    dataset.delete("id < 10")
    dataset.create_scalar_index("id", "BTREE")
    dataset.optimize.compact_files()
    dataset.tags.create("kept", 2)


def restore(path):
    lance.dataset(path, version=3).restore()


def judge(*paths):
    for path in paths:
        for version in lance.dataset(path).versions():
            dataset = lance.dataset(path, version=version["version"])
            assert dataset.to_table(filter="id >= 10")["id"].to_pylist() == list(range(10, 100)), path


globals()[sys.argv[1]](*sys.argv[2:])
