"""Stock Lance searches our HNSW graphs as well as its own."""

import json

import lance
import numpy as np
import pytest
from lance.file import LanceFileReader
from vectors import clustered, exact, search, segments_of, write


@pytest.fixture
def table(tmp_path):
    return tmp_path / "t.lance"


def graphs_of(path):
    """The entry point and the lowest level's edges, for each graph of the index."""
    for segment in lance.dataset(path).describe_indices()[0].segments:
        file = LanceFileReader(str(path / "_indices" / str(segment.uuid) / "index.idx"))
        edges = file.read_all().to_table()["__neighbors"].to_pylist()
        for text in filter(None, json.loads(file.metadata().schema.metadata[b"lance:hnsw"])):
            says = json.loads(text)
            yield says["entry_point"], edges[: says["level_offsets"][1]]
            edges = edges[says["level_offsets"][-1] :]


def reachable(path):
    total = 0
    for entry, edges in graphs_of(path):
        seen, todo = {entry}, [entry]
        while todo:
            fresh = set(edges[todo.pop()]) - seen
            seen |= fresh
            todo += fresh
        total += len(seen)
    return total


def recall(path, x, queries, live=None, **nearest):
    """A row counts if it is as near as the tenth nearest, since vectors may be equal."""
    dataset, hits = lance.dataset(path), 0
    live = np.arange(len(x)) if live is None else live
    for query in queries:
        distances = ((x - query) ** 2).sum(axis=1)
        tenth = distances[live[exact(x[live], query)[9]]]
        hits += (distances[search(dataset, query, **nearest)] <= tenth).sum()
    return hits / (10 * len(queries))


def test_many_equal_vectors_in_one_partition(buildindex, tmp_path):
    x, queries = clustered(10_000, dim=32), clustered(100, dim=32, seed=1)
    x[::4], x[1:3000:4] = x[0], x[1:3000:4][np.arange(750) % 50]
    ours, stock = write(tmp_path / "ours", x), write(tmp_path / "stock", x)
    buildindex(dataset=ours, column="v", type="ivf_hnsw_flat")
    lance.dataset(stock).create_index("v", "IVF_HNSW_FLAT", num_partitions=1)
    assert len(segments_of(ours)[0]["partitions"]) == 1
    assert reachable(ours) == len(x)
    for nearest in [{"ef": 15}, {"ef": 60}]:
        assert recall(ours, x, queries, **nearest) > recall(stock, x, queries, **nearest) - 0.015
    assert sorted(search(lance.dataset(ours), x[0], k=2500)) == list(range(0, 10_000, 4))


@pytest.mark.parametrize("stable", [False, True])
def test_recall_is_kept_through_upkeep(buildindex, compact, tmp_path, table, stable):
    x, queries = clustered(6000, dim=32), clustered(50, dim=32, seed=1)
    write(table, x, enable_stable_row_ids=stable)
    common = {"dataset": table, "column": "v", "type": "ivf_hnsw_sq", "m": 12, "ef_construction": 100}
    buildindex(num_segments=2, num_partitions=2, **common)
    live = np.arange(len(x))

    def check():
        assert recall(table, x, queries, live, ef=40) > 0.94
        assert recall(table, x, queries, live[live % 7 == 0], ef=40, filter="id % 7 = 0") > 0.94
        assert buildindex.json("verify", dataset=table, name="v_idx")["quality"]["recall_at_10"][-1] > 0.85
        settings = lance.dataset(table).describe_indices()[0].details["hnsw"]
        assert (settings["max_connections"], settings["construction_ef"]) == (12, 100)

    check()
    lance.dataset(table).delete("id % 3 = 0")
    live = live[live % 3 != 0]
    check()
    lines = buildindex("merge", "-", dataset=table, stdin=buildindex("list", dataset=table, segments=True))
    buildindex("commit", "-", dataset=table, name="v_idx", stdin=lines)
    assert reachable(table) == len(live)
    check()
    compact(dataset=table)
    check()
    lance.dataset(table).delete("id % 5 = 0")
    live = live[live % 5 != 0]
    lance.dataset(table).optimize.compact_files()
    lance.dataset(table).optimize.optimize_indices()
    check()


@pytest.mark.parametrize("rows", [1, 2, 21, 45])
def test_tiny_graphs(buildindex, table, rows):
    x = clustered(rows)
    buildindex(dataset=write(table, x), column="v", type="ivf_hnsw_flat")
    assert search(lance.dataset(table), x[0], k=50) == list(exact(x, x[0]))


def test_a_graph_must_fit_the_budget(buildindex, table):
    common = {"dataset": write(table, clustered(100_000)), "column": "v", "type": "ivf_hnsw_sq"}
    error = buildindex.fails(num_partitions=1, memory="128MiB", **common)
    assert "a partition has 100000 vectors" in error and "more partitions" in error
    assert lance.dataset(table).version == 1
    buildindex(memory="128MiB", **common)
    assert len(segments_of(table)[0]["partitions"]) > 1
    assert reachable(table) == 100_000


def test_verify_finds_a_damaged_graph(buildindex, table):
    write(table, clustered(1000), data_storage_version="2.0")  # whose edges are stored plainly
    buildindex(dataset=table, column="v", type="ivf_hnsw_sq")
    (file,) = table.glob("_indices/*/index.idx")
    good, ((_, edges),) = file.read_bytes(), graphs_of(table)
    some = np.array(edges[500], "u4")
    for damaged, words in [
        (good.replace(some.tobytes(), (some + 1000).tobytes()), "node 500 on level 0"),
        (good.replace(b"[0,1000,", b"[0,1001,"), "1000 entries, and its graph 1001 nodes"),
    ]:
        file.write_bytes(damaged)
        assert words in buildindex.fails("verify", dataset=table, name="v_idx")
