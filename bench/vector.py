"""Vector index builds beside pylance's and faiss-cpu's, with the recall of each."""

import dataclasses
import os
import statistics
import sys
import time
from pathlib import Path

import faiss
import lance
import numpy as np
import pyarrow as pa

from bench import embeddings
from bench.harness import PLAIN_BLAS, Bench, Contender, Result, measure, on_one_core, pylance
from bench.scalar import build

NPROBES = 20
PARTITION_ROWS = 8192  # the default for IVF_PQ
QUERIES, BATCH = 1000, 50

EFS = [15, 30, 60, 120, 240]

FAISS = """
dim = ds.schema.field('v').type.list_size
x = ds.to_table()['v'].combine_chunks().flatten().to_numpy().reshape(-1, dim)
index = faiss.index_factory(dim, '{factory}')
{settings}
index.train(x)
index.add(x)
faiss.write_index(index, sys.argv[1] + '/index.faiss')
"""

MULTIPLY = """
import json, timeit, numpy
a = numpy.ones((2048, 2048), 'f4')
print(json.dumps({'flops': 2 * 2048**3 / min(timeit.repeat(lambda: a @ a, number=1, repeat=5))}))
"""


def peer(call: str, setup: str = "") -> Contender:
    return lambda table: [*PLAIN_BLAS, *pylance(call, setup)(table)]


def faiss_peer(factory: str, settings: str = "") -> Contender:
    return peer(FAISS.format(factory=factory, settings=settings), "import faiss")


def floor(bench: Bench, rows: int, dim: int, partitions: int) -> None:
    flops = measure([*PLAIN_BLAS, sys.executable, "-c", MULTIPLY]).report["flops"]
    seconds = 2 * rows * dim * (partitions + 256) / flops
    bench.note(f"floor: {seconds:.2f} s to assign and encode, without training, at {flops / 1e9:.0f} GFLOPS")


def write_in_batches(path: Path, rows: int, dim: int) -> None:
    """Making all rows at once would take three times their size. Seed 1 is that of the queries."""
    schema, step = pa.schema({"v": pa.list_(pa.float32(), dim)}), 10_000
    batches = (embeddings.synthetic(min(step, rows - at), dim, seed=2 + at) for at in range(0, rows, step))
    columns = (pa.FixedSizeListArray.from_arrays(batch.ravel(), dim) for batch in batches)
    lance.write_dataset((pa.record_batch([column], schema=schema) for column in columns), path, schema)


def read(table: Path, dim: int) -> embeddings.Vectors:
    """Holds the vectors only once."""
    dataset, at = lance.dataset(table), 0
    vectors = np.empty((dataset.count_rows(), dim), np.float32)
    for batch in dataset.to_batches():
        vectors[at : at + len(batch)] = batch["v"].flatten().to_numpy().reshape(-1, dim)
        at += len(batch)
    return vectors


def compare_queries(bench: Bench, results: dict[str, Result], table: Path, dim: int) -> None:
    queries = embeddings.synthetic(bench.rows(QUERIES), dim, seed=1)
    truth = embeddings.true_neighbours(read(table, dim), queries, "l2")
    datasets = {name: lance.dataset(results[name].table) for name in ["lancebeam", "pylance"]}
    found: dict[str, list[list[int]]] = {name: [] for name in datasets}
    seconds: dict[str, list[float]] = {name: [] for name in datasets}
    for turn, query in enumerate(queries):
        for name in sorted(datasets, reverse=turn % 2 == 0):
            start = time.perf_counter()
            found[name] += embeddings.search(datasets[name], query[None], NPROBES)
            seconds[name].append(time.perf_counter() - start)
    if "faiss-cpu" in results:
        index = faiss.read_index(os.fspath(results["faiss-cpu"].table / "index.faiss"))
        faiss.extract_index_ivf(index).nprobe = NPROBES
        found["faiss-cpu"] = index.search(queries, 10)[1].tolist()

    recalls = ", ".join(f"{name} {embeddings.recall(ids, truth):.3f}" for name, ids in found.items())
    bench.note(f"recall@10 at {NPROBES} probes: {recalls}")
    ours_ms, stock_ms = (1000 * statistics.median(each) for each in seconds.values())
    bench.note(f"pylance's queries on our index and on its own: {ours_ms:.2f} ms against {stock_ms:.2f} ms")


def ivf_pq(bench: Bench, rows: int, dim: int, partitions: int, sub_vectors: int) -> None:
    table = embeddings.synthetic_table(bench, rows, dim)
    flags = ["--num_partitions", partitions, "--num_sub_vectors", sub_vectors]
    contenders = {
        "lancebeam": build("ivf_pq", *flags, column="v"),
        "lancebeam, 256 MiB": build("ivf_pq", *flags, "--memory", "256MiB", column="v"),
        "lancebeam, one core": on_one_core(build("ivf_pq", *flags, column="v")),
        "pylance": peer(
            f"ds.create_index('v', 'IVF_PQ', num_partitions={partitions}, num_sub_vectors={sub_vectors})"
        ),
        "faiss-cpu": faiss_peer(f"IVF{partitions},PQ{sub_vectors}np"),
    }
    results = bench.compare(table, contenders)
    floor(bench, rows, dim, partitions)
    compare_queries(bench, results, table, dim)


def ivf_pq_by_default(bench: Bench, rows: int, dim: int) -> None:
    """pylance takes minutes, so it runs once. It is given the sub-vectors that LanceDB would choose."""
    table = bench.cached(f"vectors-{rows}x{dim}.lance", lambda path: write_in_batches(path, rows, dim))
    results = bench.compare(table, {"lancebeam": build("ivf_pq", column="v")})
    stock = peer(f"ds.create_index('v', 'IVF_PQ', num_sub_vectors={dim // 16})")
    results |= dataclasses.replace(bench, runs=1).compare(table, {"pylance": stock})
    bench.record(results)
    ours, theirs = results.values()
    bench.note(f"pylance, run once, takes {theirs.seconds / ours.seconds:.2f}x our time")
    floor(bench, rows, dim, rows // PARTITION_ROWS)
    compare_queries(bench, results, table, dim)


def ivf_rq(bench: Bench, rows: int, dim: int, partitions: int) -> None:
    table = embeddings.synthetic_table(bench, rows, dim)
    contenders = {
        "lancebeam": build("ivf_rq", "--num_partitions", partitions, column="v"),
        "pylance": peer(f"ds.create_index('v', 'IVF_RQ', num_partitions={partitions})"),
        "faiss-cpu": faiss_peer(f"RR,IVF{partitions},RaBitQ5"),
    }
    compare_queries(bench, bench.compare(table, contenders), table, dim)


def compare_curves(bench: Bench, results: dict[str, Result], table: Path, dim: int, partitions: int) -> None:
    """Queries go in batches, so that the time is the search's and not the planner's."""
    queries = embeddings.synthetic(bench.rows(2 * QUERIES), dim, seed=1)
    truth = embeddings.true_neighbours(embeddings.read(table), queries, "l2")
    datasets = {name: lance.dataset(results[name].table) for name in ["lancebeam", "pylance"]}
    index = faiss.read_index(os.fspath(results["faiss-cpu"].table / "index.faiss"))
    for ef in EFS:
        found: dict[str, list[list[int]]] = {name: [] for name in datasets}
        seconds: dict[str, list[float]] = {name: [] for name in datasets}
        for turn, batch in enumerate(queries.reshape(-1, BATCH, dim)):
            for name in sorted(datasets, reverse=turn % 2 == 0):
                start = time.perf_counter()
                found[name] += embeddings.search(datasets[name], batch, partitions, ef=ef)
                seconds[name].append((time.perf_counter() - start) / BATCH)
        points = ", ".join(
            f"{name} {embeddings.recall(found[name], truth):.3f} in {1000 * statistics.median(each):.3f} ms"
            for name, each in seconds.items()
        )
        params = faiss.SearchParametersHNSW()
        params.efSearch = ef
        theirs = index.search(queries, 10, params=params)[1].tolist()
        bench.note(f"recall@10 at ef {ef}: {points}; faiss-cpu {embeddings.recall(theirs, truth):.3f}")


def ivf_hnsw_sq(bench: Bench, rows: int, dim: int, partitions: int) -> None:
    table = embeddings.synthetic_table(bench, rows, dim)
    contenders = {
        "lancebeam": build("ivf_hnsw_sq", "--num_partitions", partitions, column="v"),
        "lancebeam, one graph": build("ivf_hnsw_sq", "--num_partitions", 1, column="v"),
        "the same on one core": on_one_core(build("ivf_hnsw_sq", "--num_partitions", 1, column="v")),
        "lancebeam, 256 MiB": build("ivf_hnsw_sq", "--memory", "256MiB", column="v"),
        "pylance": peer(f"ds.create_index('v', 'IVF_HNSW_SQ', num_partitions={partitions})"),
        "faiss-cpu": faiss_peer("HNSW20,SQ8", "index.hnsw.efConstruction = 150"),
    }
    compare_curves(bench, bench.compare(table, contenders), table, dim, partitions)


def run(bench: Bench) -> None:
    if bench.case("IVF_PQ, 1M x 128, 256 partitions, 16 sub-vectors"):
        ivf_pq(bench, bench.rows(1_000_000), 128, 256, 16)
    if bench.case("IVF_PQ, 200k x 768, 128 partitions, 48 sub-vectors"):
        ivf_pq(bench, bench.rows(200_000), 768, 128, 48)
    if bench.case("IVF_PQ, 1M x 1,536, default settings"):
        ivf_pq_by_default(bench, bench.rows(1_000_000), 1536)
    if bench.case("IVF_RQ, 500k x 128, 128 partitions"):
        ivf_rq(bench, bench.rows(500_000), 128, 128)
    if bench.case("IVF_RQ, 200k x 768, 48 partitions"):
        ivf_rq(bench, bench.rows(200_000), 768, 48)
    if bench.case("IVF_HNSW_SQ, 500k x 128, 4 partitions"):
        ivf_hnsw_sq(bench, bench.rows(500_000), 128, 4)
    if bench.case("IVF_HNSW_SQ, 200k x 768, 2 partitions"):
        ivf_hnsw_sq(bench, bench.rows(200_000), 768, 2)
