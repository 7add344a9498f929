"""Stock Lance's part in the conformance suite.

stock.py create TABLE ROWS STABLE
stock.py change TABLE
stock.py compact TABLE
stock.py judge TABLE COLUMN VERSION...
"""

import sys

import lance
import numpy as np
import pyarrow as pa

FILTERS = ["key = 'k7'", "key > 'k3' AND key <= 'k5'", "key IS NULL", "key IN ('new', 'k11')"]


def rows(first, count):
    ids = np.arange(first, first + count)
    points = np.random.default_rng(first).standard_normal(count * 8).astype("f4")
    keys = [None if i % 9 == 0 else f"k{i // 7 % 20}" for i in ids]
    return pa.table({"id": ids, "key": keys, "v": pa.FixedSizeListArray.from_arrays(points, 8)})


def create(path, count, stable):
    data = rows(0, int(count))
    lance.write_dataset(data, path, max_rows_per_file=int(count) // 4, enable_stable_row_ids=stable == "True")


def change(path):
    version = lance.dataset(path).version
    dataset = lance.write_dataset(rows(version * 1_000_000, 500), path, mode="append")
    dataset.delete(f"id % 13 = {version % 13}")
    dataset.update({"key": "'new'"}, where="id % 50 = 2")


def compact(path):
    assert lance.dataset(path).optimize.compact_files().fragments_removed > 0


def ids(dataset, **query):
    return sorted(dataset.to_table(columns=["id"], **query)["id"].to_pylist())


def judge_filters(dataset):
    for text in FILTERS:
        assert "ScalarIndexQuery" in dataset.scanner(filter=text).explain_plan(), text
        assert ids(dataset, filter=text) == ids(dataset, filter=text, use_scalar_index=False), text


def judge_search(dataset):
    """With every partition and every row refined, an index must give the exact answer."""
    search = {"column": "v", "q": np.ones(8, "f4"), "k": 10}
    thorough = search | {"nprobes": 1000, "refine_factor": dataset.count_rows() // 5}
    assert "ANNSubIndex" in dataset.scanner(nearest=thorough).explain_plan()
    assert ids(dataset, nearest=thorough) == ids(dataset, nearest=search | {"use_index": False})


def judge(path, column, *versions):
    for version in versions:
        print("version", version)
        {"key": judge_filters, "v": judge_search}[column](lance.dataset(path, version=int(version)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
