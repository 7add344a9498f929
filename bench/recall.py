"""Recall of each vector kind and metric beside pylance's own, both searched by pylance.

Builds differ by chance, so each figure is the mean of one build for each run.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

from bench import embeddings
from bench.embeddings import Vectors
from bench.harness import Bench, measure, ours

ROWS, QUERIES = 12_000, 1000
PARTITIONS, NPROBES = 32, 4
KINDS = ["ivf_pq", "ivf_sq", "ivf_flat", "ivf_rq", "ivf_hnsw_sq", "ivf_hnsw_pq", "ivf_hnsw_flat"]
TENTH = "_rowid % 10 = 0"

# A judge returns some recalls of a table's index.
Judge = Callable[[lance.LanceDataset], Sequence[float]]


def compare(bench: Bench, table: Path, kind: str, metric: str, judge: Judge, **settings: object) -> None:
    # One partition is the default for a graph, and leaves its recall to the graph alone.
    settings |= {"metric": metric, "num_partitions": 1 if "hnsw" in kind else PARTITIONS}
    flags = [f"--{name}={value}" for name, value in settings.items()]
    recalls = []
    for seed in range(bench.runs):
        mine, stock = bench.copy(table, "lancebeam"), bench.copy(table, "pylance")
        measure(ours("buildindex", "--column=v", "--type", kind, "--seed", seed, *flags)(mine))
        lance.dataset(stock).create_index("v", kind.upper(), **settings)
        recalls.append([judge(lance.dataset(path)) for path in (mine, stock)])
    figures = "".join(
        f"  {own:.3f} / {theirs:.3f} {own - theirs:+.3f}" for own, theirs in np.mean(recalls, 0).T
    )
    bench.note(f"{kind:<14}{metric:<8}{figures}")


def compare_floats(bench: Bench, name: str, x: Vectors, queries: Vectors, kind: str, metric: str) -> None:
    table = bench.cached(f"{name}.lance", lambda path: embeddings.write(path, x))
    truth = embeddings.true_neighbours(x, queries, metric)
    kept = [{10 * row for row in rows} for rows in embeddings.true_neighbours(x[::10], queries, metric)]

    def judge(dataset: lance.LanceDataset) -> list[float]:
        return [
            embeddings.recall(embeddings.search(dataset, queries, NPROBES), truth),
            embeddings.recall(embeddings.search(dataset, queries, NPROBES, TENTH), kept),
        ]

    settings = {"num_sub_vectors": x.shape[1] // 8} if kind.endswith("pq") else {}
    compare(bench, table, kind, metric, judge, **settings)


def against_flat_search(table: Path, queries: Sequence[object], metric: str) -> Judge:
    """Counts a row that is as near as the tenth nearest, since hamming distances are often equal."""

    def find(dataset: lance.LanceDataset, query: object, where: str | None, k: int) -> pa.Table:
        nearest = {"column": "v", "q": query, "k": k, "nprobes": NPROBES, "metric": metric}
        return dataset.to_table(
            ["_distance"], filter=where, nearest=nearest, prefilter=True, with_row_id=True
        )

    def near_enough(query: object, where: str | None) -> set[int]:
        rows = find(lance.dataset(table), query, where, 100).to_pydict()
        pairs = zip(rows["_rowid"], rows["_distance"], strict=True)
        return {row for row, distance in pairs if distance <= rows["_distance"][9]}

    truths = {where: [near_enough(query, where) for query in queries] for where in (None, TENTH)}
    return lambda dataset: [
        embeddings.recall([find(dataset, query, where, 10)["_rowid"].to_pylist() for query in queries], truth)
        for where, truth in truths.items()
    ]


def compare_bits(bench: Bench, name: str, x: Vectors, queries: Vectors) -> None:
    def signs(vectors: Vectors) -> pa.Array:
        bits = np.packbits(vectors > 0, axis=1)
        return pa.FixedSizeListArray.from_arrays(bits.ravel(), bits.shape[1])

    table = bench.cached(f"{name}-bits.lance", lambda p: lance.write_dataset(pa.table({"v": signs(x)}), p))
    judge = against_flat_search(table, [query.values for query in signs(queries[:500])], "hamming")
    for kind in ["ivf_flat", "ivf_hnsw_flat"]:
        compare(bench, table, kind, "hamming", judge)


def compare_lists(bench: Bench, name: str, x: Vectors, queries: Vectors) -> None:
    vectors = pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1])
    rows = pa.table({"v": pa.ListArray.from_arrays(np.arange(0, len(x) + 1, 4, dtype=np.int32), vectors)})
    table = bench.cached(f"{name}-lists.lance", lambda path: lance.write_dataset(rows, path))
    judge = against_flat_search(table, list(queries[:600].reshape(-1, 2, x.shape[1])), "cosine")
    for kind in ["ivf_flat", "ivf_rq", "ivf_hnsw_sq"]:
        compare(bench, table, kind, "cosine", judge)


def varied(rows: int) -> Vectors:
    """Lengths vary, so that the three metrics have different answers."""
    lengths = np.exp(np.random.default_rng(0).normal(0, 0.3, (rows, 1)))
    return np.asarray(embeddings.synthetic(rows, 64) * lengths, np.float32)


def compare_all(bench: Bench, title: str, name: str, make: Callable[[int], Vectors]) -> None:
    def vectors() -> tuple[Vectors, Vectors]:
        # With fewer rows, pylance would make fewer partitions than it is asked for.
        queries = QUERIES // 5 if bench.quick else QUERIES
        path = bench.cached(f"{name}-all.lance", lambda p: embeddings.write(p, make(ROWS + queries)))
        every = embeddings.read(path)
        return every[queries:], every[:queries]

    title = f"Recall@10 (ours / pylance's, then with a prefilter of a tenth) on {title}"
    for kind in KINDS:
        if bench.case(f"{title}: {kind}"):
            for metric in ["l2", "cosine", "dot"]:
                compare_floats(bench, name, *vectors(), kind, metric)
    if bench.case(f"{title}: their signs, by hamming"):
        compare_bits(bench, name, *vectors())
    if bench.case(f"{title}: multivector, four to a row"):
        compare_lists(bench, name, *vectors())


def run(bench: Bench) -> None:
    compare_all(bench, "synthetic vectors", "varied", varied)
    compare_all(bench, "all-MiniLM-L6-v2 embeddings", "minilm", embeddings.real)
