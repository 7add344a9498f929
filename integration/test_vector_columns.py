"""Columns of bytes, of several vectors a row, and of the sizes that RaBitQ treats apart."""

import lance
import lancedb
import numpy as np
import pyarrow as pa
import pytest
from vectors import clustered, recall, search, write


@pytest.fixture
def table(tmp_path):
    return tmp_path / "t.lance"


def nearest(dataset, query, k=10, **settings):
    """The ids and their distances."""
    scanner = dataset.scanner(["id", "_distance"], nearest={"column": "v", "q": query, "k": k} | settings)
    used = any(step in scanner.explain_plan() for step in ["ANNSubIndex", "Warp:"])
    assert used == settings.get("use_index", True)
    found = scanner.to_table()
    return found["id"].to_pylist(), found["_distance"].to_pylist()


@pytest.mark.parametrize("kind", ["ivf_flat", "ivf_hnsw_flat"])
def test_hamming_distances(buildindex, table, kind):
    write(table, np.array([[240, 15], [1, 2], [0, 7]], "u1"))
    buildindex(dataset=table, column="v", type=kind)
    assert nearest(lance.dataset(table), np.zeros(2, "u1")) == ([1, 2, 0], [2, 3, 8])


@pytest.mark.parametrize("kind", ["ivf_flat", "ivf_hnsw_flat"])
def test_hamming_recall_is_that_of_stock(buildindex, compact, tmp_path, kind):
    bits = np.packbits(clustered(4060, dim=128) > 0, axis=1)
    x, queries = bits[60:], bits[:60]
    ours, stock = write(tmp_path / "ours.lance", x[:3000]), write(tmp_path / "stock", x[:3000])
    buildindex(dataset=ours, column="v", type=kind, metric="hamming", num_partitions=12)
    lance.dataset(stock).create_index("v", kind.upper(), metric="hamming", num_partitions=12)

    def share_found(path):
        dataset, hits = lance.dataset(path), 0
        for query in queries:
            tenth = nearest(dataset, query, metric="hamming", use_index=False)[1][-1]
            hits += sum(distance <= tenth for distance in nearest(dataset, query, nprobes=2)[1])
        return hits / (10 * len(queries))

    wanted = share_found(stock) - 0.02
    assert share_found(ours) > wanted
    for path in (ours, stock):
        write(path, x[3000:], first=3000, mode="append")
        buildindex(dataset=path, name="v_idx", incremental=True)
        lance.dataset(path).delete("id % 4 = 0")
        compact(dataset=path)
        assert buildindex.json("verify", dataset=path, name="v_idx")["rows"] == 3000
    lancedb.connect(tmp_path).open_table("ours").optimize()
    assert share_found(ours) > wanted


def test_bytes_take_only_hamming(buildindex, table):
    common = {"dataset": write(table, np.zeros((300, 8), "u1")), "column": "v"}
    assert "only ivf_flat and ivf_hnsw_flat" in buildindex.fails(type="ivf_pq", **common)
    assert "only by hamming" in buildindex.fails(type="ivf_flat", metric="l2", **common)


def multivectors(counts, first=0):
    x = iter(clustered(sum(filter(None, counts)), seed=first).tolist())
    rows = [None if n is None else [next(x) for _ in range(n)] for n in counts]
    column = pa.array(rows, pa.list_(pa.list_(pa.float32(), 16)))
    return pa.table({"id": range(first, first + len(rows)), "v": column})


@pytest.mark.parametrize(
    ("kind", "stable"), [("ivf_flat", False), ("ivf_pq", True), ("ivf_rq", False), ("ivf_hnsw_sq", True)]
)
def test_multivector_rows(buildindex, compact, table, kind, stable):
    counts = [0, 1, 40, None, 3] * 12
    lance.write_dataset(multivectors(counts), table, max_rows_per_file=15, enable_stable_row_ids=stable)
    summary = buildindex.json(dataset=table, column="v", type=kind, num_segments=2, num_partitions=3)
    assert summary["skipped"] == {"null vector": 12, "empty list of vectors": 12}

    def check():
        dataset = lance.dataset(table)
        rows = dataset.to_table().to_pylist()
        usable = sorted(row["id"] for row in rows if row["v"])
        for query in [clustered(1, seed=7), clustered(3, seed=8), np.array(rows[2]["v"][:2], "f4")]:
            flat = nearest(dataset, query, k=5, metric="cosine", use_index=False)
            assert nearest(dataset, query, k=5, nprobes=3, refine_factor=200)[0] == flat[0]
            assert sorted(nearest(dataset, query, k=1000, nprobes=3)[0]) == usable
        assert buildindex.json("verify", dataset=table, name="v_idx")["quality"]["recall_at_10"][-1] > 0.6

    check()
    lance.write_dataset(multivectors(counts[:10], first=60), table, mode="append")
    assert buildindex.json(dataset=table, name="v_idx", incremental=True)["rows_read"] == 10
    lance.dataset(table).delete("id % 7 = 6")
    compact(dataset=table)
    check()
    lance.write_dataset(multivectors(counts[:10], first=70), table, mode="append")
    lance.dataset(table).optimize.compact_files()
    lance.dataset(table).optimize.optimize_indices()
    check()


def test_multivectors_take_only_cosine(buildindex, table):
    lance.write_dataset(multivectors([2] * 10), table)
    assert "only by cosine" in buildindex.fails(dataset=table, column="v", type="ivf_flat", metric="l2")


@pytest.mark.parametrize(("dim", "bits"), [(8, 5), (72, 3), (768, 7), (4096, 1), (4096, 5)])
def test_rabitq_at_any_dimension(buildindex, tmp_path, dim, bits):
    x, queries = clustered(700, dim), clustered(150 if dim < 100 else 30, dim, seed=1)
    ours, stock = write(tmp_path / "ours", x), write(tmp_path / "stock", x)
    buildindex(dataset=ours, column="v", type="ivf_rq", num_partitions=2, num_bits=bits)
    lance.dataset(stock).create_index("v", "IVF_RQ", num_partitions=2, num_bits=bits)
    assert recall(ours, x, queries) > recall(stock, x, queries) - 0.04

    def error(path):
        ids, distances = nearest(lance.dataset(path), queries[0], k=700, nprobes=2)
        return np.abs(distances - ((x[ids] - queries[0]) ** 2).sum(axis=1)).mean()

    assert error(ours) < 1.5 * error(stock)
    assert search(lance.dataset(ours), x[5])[0] == 5


def test_rabitq_needs_whole_bytes(buildindex, table):
    write(table, clustered(300, dim=100))
    assert "divisible by 8, not 100" in buildindex.fails(dataset=table, column="v", type="ivf_rq")
