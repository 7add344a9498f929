"""Vector tables, and stock Lance's searches of them."""

import lance
import numpy as np
import pyarrow as pa

KINDS = ["ivf_pq", "ivf_sq", "ivf_flat"]
GRAPHS = ["ivf_hnsw_sq", "ivf_hnsw_pq", "ivf_hnsw_flat"]
METRICS = ["l2", "cosine", "dot"]


def clustered(rows, dim=16, seed=0):
    centres = np.random.default_rng(99).standard_normal((40, dim))
    random = np.random.default_rng(seed)
    return (centres[random.integers(40, size=rows)] + 0.6 * random.standard_normal((rows, dim))).astype("f4")


def rows_of(x, first=0, nulls=None):
    mask = None if nulls is None else pa.array(nulls)
    column = pa.FixedSizeListArray.from_arrays(pa.array(x.ravel()), x.shape[1], mask=mask)
    return pa.table({"id": np.arange(first, first + len(x)), "v": column})


def write(path, x, first=0, nulls=None, fragments=4, **options):
    lance.write_dataset(
        rows_of(x, first, nulls), path, max_rows_per_file=max(len(x) // fragments, 1), **options
    )
    return path


def shape(kind, partitions=8):
    """Settings that both builders take."""
    return {"num_partitions": partitions} | ({"num_sub_vectors": 8} if kind.endswith("_pq") else {})


def search(dataset, query, k=10, nprobes=1000, filter=None, **nearest):
    """Returns ids, and fails unless the index is used."""
    nearest = {"column": "v", "q": query, "k": k, "nprobes": nprobes} | nearest
    scanner = dataset.scanner(columns=["id", "_distance"], nearest=nearest, filter=filter, prefilter=True)
    assert "ANNSubIndex" in scanner.explain_plan()
    return scanner.to_table()["id"].to_pylist()


def exact(x, query, metric="l2"):
    """Row numbers, nearest first."""
    x, query = x.astype("f8"), query.astype("f8")
    if metric == "l2":
        return np.argsort(((x - query) ** 2).sum(axis=1))
    return np.argsort(-(x @ query) / (np.linalg.norm(x, axis=1) if metric == "cosine" else 1))


def recall(path, x, queries, metric="l2", **nearest):
    dataset = lance.dataset(path)
    hits = sum(len(set(search(dataset, q, **nearest)) & set(exact(x, q, metric)[:10])) for q in queries)
    return hits / (10 * len(queries))


def indexed_ids(path):
    """Every row that a search can return, with any repeats."""
    dataset = lance.dataset(path)
    query = np.ones(dataset.schema.field("v").type.list_size)
    return sorted(search(dataset, query, k=2 * dataset.count_rows() + 1, nprobes=100_000))


def live_ids(path):
    return sorted(lance.dataset(path).to_table(["id"])["id"].to_pylist())


def segments_of(path):
    return lance.dataset(path).stats.index_stats("v_idx")["indices"]
