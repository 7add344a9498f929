"""Recall of each vector kind and metric beside pylance's own, both searched by pylance.

Builds differ by chance, so each figure is the mean of five.
"""

import statistics
from collections.abc import Callable
from pathlib import Path

import lance
import numpy as np

from bench import embeddings
from bench.embeddings import Vectors
from bench.harness import Bench, measure, ours

ROWS, QUERIES, BUILDS = 12_000, 1000, 5
PARTITIONS, NPROBES = 32, 4


def compare(bench: Bench, table: Path, queries: Vectors, kind: str, metric: str) -> None:
    truth = embeddings.true_neighbours(embeddings.read(table), queries, metric)
    settings: dict[str, object] = {"metric": metric, "num_partitions": PARTITIONS}
    if kind == "ivf_pq":
        settings["num_sub_vectors"] = queries.shape[1] // 8
    flags = [f"--{name}={value}" for name, value in settings.items()]
    recalls: list[list[float]] = [[], []]
    for seed in range(1 if bench.quick else BUILDS):
        mine, stock = bench.copy(table, "lancebeam"), bench.copy(table, "pylance")
        measure(ours("buildindex", "--column=v", "--type", kind, "--seed", seed, *flags)(mine))
        lance.dataset(stock).create_index("v", kind.upper(), **settings)
        for each, path in zip(recalls, (mine, stock), strict=True):
            each.append(embeddings.recall(embeddings.search(lance.dataset(path), queries, NPROBES), truth))
    own, theirs = map(statistics.mean, recalls)
    bench.note(f"{kind:<9}{metric:<7} lancebeam {own:.3f}  pylance {theirs:.3f}  {own - theirs:+.3f}")


def varied(rows: int) -> Vectors:
    """Lengths vary, so that the three metrics have different answers."""
    lengths = np.exp(np.random.default_rng(0).normal(0, 0.3, (rows, 1)))
    return np.asarray(embeddings.synthetic(rows, 64) * lengths, np.float32)


def compare_all(bench: Bench, name: str, make: Callable[[int], Vectors]) -> None:
    # With fewer rows, pylance would make fewer partitions than it is asked for.
    queries = QUERIES // 5 if bench.quick else QUERIES
    every = embeddings.read(
        bench.cached(f"{name}-all.lance", lambda p: embeddings.write(p, make(ROWS + queries)))
    )
    table = bench.cached(f"{name}.lance", lambda p: embeddings.write(p, every[queries:]))
    for kind in ["ivf_pq", "ivf_sq", "ivf_flat"]:
        for metric in ["l2", "cosine", "dot"]:
            compare(bench, table, every[:queries], kind, metric)


def run(bench: Bench) -> None:
    probed = f"{NPROBES} of {PARTITIONS} partitions probed"
    if bench.case(f"Recall@10 on synthetic vectors, {probed}"):
        compare_all(bench, "varied", varied)
    if bench.case(f"Recall@10 on all-MiniLM-L6-v2 embeddings, {probed}"):
        compare_all(bench, "minilm", embeddings.real)
