"""Stock Lance's part in the conformance suite.

stock.py create TABLE ROWS STABLE
stock.py change TABLE
stock.py compact TABLE
stock.py judge TABLE TYPE VERSION...
"""

import json
import sys

import lance
import numpy as np
import pyarrow as pa

EQUALITY = ["key = 'k7'", "key IS NULL", "key IN ('new', 'k11')"]
COMPARISONS = [*EQUALITY, "key > 'k3' AND key <= 'k5'"]
FILTERS = {
    "btree": COMPARISONS,
    "bitmap": COMPARISONS,
    "zonemap": COMPARISONS,
    "bloomfilter": EQUALITY,
    "ngram": ["contains(text, 'owl')", "contains(text, 'new')", "contains(text, 'fox w1')"],
    "label_list": [
        "array_has_any(tags, ['t1', 'new'])",
        "array_has_all(tags, ['t2', 't3'])",
        "NOT array_has_any(tags, ['t4'])",
    ],
    "json": ["json_get_int(doc, 'n') = 7", "json_get_int(doc, 'n') > 9"],
}
WORDS = ["fox", "owl", "hen", "elk", "the"]


def rows(first, count):
    ids = np.arange(first, first + count)
    points = np.random.default_rng(first).standard_normal(count * 8).astype("f4")
    keys = [None if i % 9 == 0 else f"k{i // 7 % 20}" for i in ids]
    texts = [None if i % 11 == 0 else " ".join([*sentence(i), f"w{i % 300}"][: i % 17]) for i in ids]
    tags = [None if i % 10 == 0 else [f"t{(i + j) % 7}" for j in range(i % 4)] for i in ids]
    docs = [None if i % 12 == 0 else json.dumps({"n": int(i % 20)} if i % 5 else {}) for i in ids]
    return pa.table(
        {
            "id": ids,
            "key": keys,
            "text": texts,
            "tags": tags,
            "doc": pa.array(docs, pa.json_()),
            "v": pa.FixedSizeListArray.from_arrays(points, 8),
        }
    )


def sentence(i):
    return [WORDS[(i // (j + 1) + j) % len(WORDS)] for j in range(i % 6)]


def create(path, count, stable):
    data = rows(0, int(count))
    lance.write_dataset(data, path, max_rows_per_file=int(count) // 4, enable_stable_row_ids=stable == "True")


def change(path):
    version = lance.dataset(path).version
    dataset = lance.write_dataset(rows(version * 1_000_000, 500), path, mode="append")
    dataset.delete(f"id % 13 = {version % 13}")
    dataset.update({"key": "'new'", "text": "'new hen'", "tags": "['new']"}, where="id % 50 = 2")


def compact(path):
    assert lance.dataset(path).optimize.compact_files().fragments_removed > 0


def ids(dataset, **query):
    return sorted(dataset.to_table(columns=["id"], **query)["id"].to_pylist())


def judge_filters(dataset, filters):
    for text in filters:
        assert "ScalarIndexQuery" in dataset.scanner(filter=text).explain_plan(), text
        assert ids(dataset, filter=text) == ids(dataset, filter=text, use_scalar_index=False), text


def judge_search(dataset):
    """With every partition and every row refined, an index must give the exact answer."""
    search = {"column": "v", "q": np.ones(8, "f4"), "k": 10}
    thorough = search | {"nprobes": 1000, "refine_factor": dataset.count_rows() // 5}
    assert "ANNSubIndex" in dataset.scanner(nearest=thorough).explain_plan()
    assert ids(dataset, nearest=thorough) == ids(dataset, nearest=search | {"use_index": False})


def judge_words(dataset):
    table = dataset.to_table(columns=["id", "text"]).to_pylist()
    for word in ["fox", "new", "w7"]:
        assert "FlatMatchQuery" not in dataset.scanner(full_text_query=word).explain_plan()
        wanted = sorted(row["id"] for row in table if word in (row["text"] or "").split())
        assert ids(dataset, full_text_query=word) == wanted, word


def judge(path, kind, *versions):
    for version in versions:
        print("version", version)
        dataset = lance.dataset(path, version=int(version))
        if kind in FILTERS:
            judge_filters(dataset, FILTERS[kind])
        elif kind == "inverted":
            judge_words(dataset)
        else:
            judge_search(dataset)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
