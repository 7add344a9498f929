"""Stock Lance searches and maintains our vector indexes."""

import lance
import lancedb
import numpy as np
import pyarrow as pa
import pytest
from vectors import (
    GRAPHS,
    KINDS,
    METRICS,
    clustered,
    exact,
    indexed_ids,
    live_ids,
    recall,
    rows_of,
    search,
    segments_of,
    shape,
    write,
)


@pytest.fixture
def table(tmp_path):
    return tmp_path / "t.lance"


@pytest.mark.parametrize(
    ("kind", "metric", "element", "bits"),
    [(kind, metric, "f4", 8) for kind in KINDS for metric in METRICS]
    + [(kind, METRICS[(i + j) % 3], e, 8) for i, kind in enumerate(KINDS) for j, e in enumerate(["f2", "f8"])]
    + [("ivf_pq", metric, "f4", 4) for metric in METRICS]
    + [(kind, metric, "f4", 8) for kind in GRAPHS for metric in METRICS]
    + [("ivf_hnsw_flat", "l2", "f2", 8), ("ivf_hnsw_sq", "dot", "f8", 8), ("ivf_hnsw_pq", "cosine", "f4", 4)]
    + [("ivf_rq", METRICS[bits % 3], "f4", bits) for bits in range(1, 10)]
    + [("ivf_rq", "dot", "f2", 1), ("ivf_rq", "l2", "f8", 5)],
)
def test_recall_is_that_of_stock(buildindex, tmp_path, kind, metric, element, bits):
    # Stock's rotation is random, and with so few bits forty queries leave too much to chance.
    count = 300 if kind == "ivf_rq" and bits <= 2 else 40
    x, queries = clustered(3000), clustered(count, seed=1).astype(element)
    if metric != "l2":
        x *= 10 ** np.random.default_rng(2).uniform(-1, 1, (len(x), 1))
    x = x.astype(element)
    ours, stock = write(tmp_path / "ours", x), write(tmp_path / "stock", x)
    settings = shape(kind) | {"metric": metric} | ({"num_bits": bits} if kind.endswith(("pq", "rq")) else {})
    buildindex(dataset=ours, column="v", type=kind, **settings)
    lance.dataset(stock).create_index("v", kind.upper(), **settings)

    found = recall(ours, x, queries, metric, nprobes=5)
    assert found > recall(stock, x, queries, metric, nprobes=5) - 0.08
    mine, theirs = (lance.dataset(path).describe_indices()[0] for path in (ours, stock))
    assert (mine.index_type, mine.num_rows_indexed) == (theirs.index_type, 3000)
    for key in ["metric_type", "compression", "hnsw"]:
        assert mine.details.get(key) == theirs.details.get(key)

    report = buildindex.json("verify", dataset=ours, name="v_idx")["quality"]
    assert report["nprobes"] == [1, 5, 8]
    assert report["recall_at_10"][1] == pytest.approx(found, abs=0.12)
    sizes = sorted(p["size"] for p in segments_of(ours)[0]["partitions"])
    assert (report["smallest_partition"], report["largest_partition"]) == (sizes[0], sizes[-1])
    assert buildindex.json("verify", dataset=stock, name="v_idx")["ok"]


LIVES = [(False, 1, "2.0"), (True, 3, "2.1"), (False, 3, "2.2")]


@pytest.mark.parametrize(
    ("kind", "stable", "segments", "version"),
    [(kind, *life) for kind in [*KINDS, "ivf_rq", "ivf_hnsw_sq"] for life in LIVES]
    + [("ivf_hnsw_pq", *LIVES[1]), ("ivf_hnsw_flat", *LIVES[2])],
)
def test_life_of_a_table(buildindex, table, kind, stable, segments, version):
    x = clustered(3000)
    write(table, x[:2400], fragments=6, enable_stable_row_ids=stable, data_storage_version=version)
    lance.dataset(table).update({"id": "id"}, where="id % 50 = 1")
    lance.dataset(table).delete("id % 7 = 0 OR (id >= 400 AND id < 800)")
    summary = buildindex.json(dataset=table, column="v", type=kind, num_segments=segments, **shape(kind))
    assert len(summary["segments"]) == segments

    def check():
        live = np.array(live_ids(table))
        assert indexed_ids(table) == list(live)
        even = live[live % 2 == 0]
        want = list(even[exact(x[even], x[5])[:10]])
        assert search(lance.dataset(table), x[5], filter="id % 2 = 0", refine_factor=20) == want
        query = (
            lancedb.connect(table.parent).open_table("t").search(x[5]).where("id % 2 = 0").refine_factor(20)
        )
        assert "ANNSubIndex" in query.explain_plan()
        assert query.limit(10).to_arrow()["id"].to_pylist() == want
        assert buildindex.json("verify", dataset=table, name="v_idx")["ok"]

    check()
    lance.dataset(table).delete("id % 11 = 0")
    write(table, x[2400:], first=2400, mode="append")
    lance.dataset(table).optimize.compact_files()
    check()
    lance.dataset(table).optimize.optimize_indices()
    lancedb.connect(table.parent).open_table("t").optimize()
    lance.dataset(table).cleanup_old_versions(retain_versions=1)
    check()


@pytest.mark.parametrize(("kind", "metric"), list(zip(KINDS, ["cosine", "l2", "cosine"], strict=True)))
def test_unusable_vectors_are_left_out(buildindex, table, kind, metric):
    """The first segment has no usable vector at all."""
    x, nulls = clustered(2000), np.arange(2000) < 500
    x[600, 3], x[601, 0], x[602, 15], x[700:705] = np.nan, np.inf, -np.inf, 0
    write(table, x, nulls=nulls)
    summary = buildindex.json(
        dataset=table, column="v", type=kind, metric=metric, num_segments=4, **shape(kind)
    )
    zeros = {"zero vector, which has no cosine": 5} if metric == "cosine" else {}
    assert summary["skipped"] == {"null vector": 500, "NaN or infinite component": 3} | zeros
    usable = sorted(set(range(500, 2000)) - {600, 601, 602} - set(range(700, 705) if zeros else []))
    assert indexed_ids(table) == usable
    assert buildindex.json("verify", dataset=table, name="v_idx")["quality"]["recall_at_10"][-1] > 0.7
    lance.dataset(table).delete("id IN (1, 1999)")
    lance.dataset(table).optimize.compact_files(materialize_deletions_threshold=0)
    lance.dataset(table).optimize.optimize_indices(num_indices_to_merge=4)
    assert indexed_ids(table) == usable[:-1]


def test_a_column_that_is_nearly_all_null(buildindex, table):
    write(table, clustered(100_000, dim=4), nulls=np.arange(100_000) % 2500 != 7)
    buildindex(dataset=table, column="v", type="ivf_flat", num_partitions=10)
    assert indexed_ids(table) == list(range(7, 100_000, 2500))


@pytest.mark.parametrize(
    ("element", "offset", "scale"),
    [("f4", 1e4, 1), ("f4", 0, 1e30), ("f4", 0, 1e-30), ("f8", 1e12, 1), ("f2", 0, 1e4)],
)
def test_magnitude_does_not_matter(buildindex, table, element, offset, scale):
    write(table, (clustered(2000).astype("f8") * scale + offset).astype(element))
    buildindex(dataset=table, column="v", type="ivf_pq", **shape("ivf_pq"))
    assert buildindex.json("verify", dataset=table, name="v_idx")["quality"]["recall_at_10"][1] > 0.8


@pytest.mark.parametrize(("dim", "sub_vectors"), [(1, 1), (7, 1), (17, 17), (100, 10), (8192, 512)])
def test_any_dimension(buildindex, table, dim, sub_vectors):
    x = clustered(300, dim)
    buildindex(dataset=write(table, x), column="v", type="ivf_pq")
    dataset = lance.dataset(table)
    assert dataset.describe_indices()[0].details["compression"]["num_sub_vectors"] == sub_vectors
    assert search(dataset, x[9], refine_factor=5) == list(exact(x, x[9])[:10])


@pytest.mark.parametrize("kind", [*KINDS, *GRAPHS, "ivf_rq"])
def test_identical_vectors(buildindex, table, kind):
    buildindex(dataset=write(table, np.ones((400, 16), "f4")), column="v", type=kind, **shape(kind))
    assert indexed_ids(table) == list(range(400))


def test_thousands_of_partitions(buildindex, table):
    x = clustered(15_000, dim=8)
    buildindex(dataset=write(table, x), column="v", type="ivf_flat", num_partitions=5000)
    assert recall(table, x, x[:20], nprobes=40) > 0.95
    assert buildindex.json("verify", dataset=table, name="v_idx")["quality"]["empty_partitions"] < 50


@pytest.mark.parametrize("kind", ["ivf_pq", "ivf_flat", "ivf_rq"])
def test_a_partition_larger_than_the_budget_allows(buildindex, table, kind):
    x = clustered(200_000, dim=64)
    settings = {"num_sub_vectors": 64, "num_bits": 4} if kind == "ivf_pq" else {}
    small = {"dataset": write(table, x), "memory": "160MiB"}
    buildindex(column="v", type=kind, num_partitions=1, **settings, **small)
    assert recall(table, x, x[::40_000], refine_factor=20) > 0.9
    assert buildindex.json("verify", name="v_idx", **small)["quality"]["recall_at_10"][0] > 0.3


def test_prism(buildindex, table):
    buildindex(
        dataset=write(table, clustered(1000)), column="v", type="ivf_pq", num_segments=2, runner="prism"
    )
    assert indexed_ids(table) == list(range(1000))


@pytest.mark.parametrize(
    ("rows", "flags", "code", "words"),
    [
        (100, {}, 1, ["at least 256 vectors", "has 100", "IVF_FLAT"]),
        (0, {"type": "ivf_flat"}, 1, ["at least 1 vector"]),
        (300, {"num_sub_vectors": 5}, 1, ["one of 1, 2, 4, 8, 16"]),
        (300, {"num_sub_vectors": 1, "num_bits": 4}, 1, ["one of 2, 4, 8, 16"]),
        (300, {"num_partitions": 301}, 1, ["301 partitions"]),
        (300, {"num_partitions": 1_000_000, "memory": "128MiB"}, 1, ["partitions"]),
        (300, {"column": "id"}, 1, ["int64", "fixed-size list"]),
        (300, {"metric": "manhattan"}, 2, ["l2, cosine, dot, hamming"]),
        (300, {"metric": "hamming"}, 1, ["uint8", "float32"]),
        (300, {"type": "ivf_rq", "num_bits": 10}, 2, ["10 bits"]),
        (300, {"type": "ivf_hnsw_sq", "m": 3}, 2, ["m must be from 4"]),
        (300, {"type": "ivf_hnsw_sq", "m": 30, "ef_construction": 20}, 2, ["ef_construction", "30"]),
        (300, {"type": "ivf_sq", "m": 8}, 2, ["only for ivf_hnsw_sq"]),
        (300, {"type": "ivf_hnsw_rq"}, 2, ["stock Lance"]),
        (300, {"num_bits": 5}, 2, ["5 bits"]),
        (300, {"type": "ivf_sq", "num_sub_vectors": 4}, 2, ["only for ivf_pq"]),
    ],
)
def test_refusals(buildindex, table, rows, flags, code, words):
    write(table, clustered(rows))
    error = buildindex.fails(code=code, **({"dataset": table, "column": "v", "type": "ivf_pq"} | flags))
    assert all(word in error for word in words), error
    assert lance.dataset(table).version == 1


def test_too_few_usable_vectors(buildindex, table):
    values = [[1.0, float(i)] for i in range(100)] + [[1.0, None], None] * 200
    lance.write_dataset(pa.table({"v": pa.array(values, pa.list_(pa.float32(), 2))}), table)
    assert "has 100: use IVF_FLAT" in buildindex.fails(dataset=table, column="v", type="ivf_pq")
    summary = buildindex.json(dataset=table, column="v", type="ivf_flat")
    assert summary["skipped"] == {"null vector": 200, "null component": 200}


def test_in_a_bucket(buildindex, s3):
    uri, x = "s3://tables/vectors.lance", clustered(1000)
    write(uri, x, storage_options=s3)
    flags = {"dataset": uri, "storage_option": [f"{key}={value}" for key, value in s3.items()]}
    buildindex(column="v", type="ivf_pq", num_segments=2, **shape("ivf_pq"), **flags)
    assert search(lance.dataset(uri, storage_options=s3), x[5], refine_factor=5)[0] == 5


def test_a_vector_inside_a_struct(buildindex, tmp_path):
    x, nulls = clustered(1000), np.arange(1000) % 10 == 0
    nested = pa.StructArray.from_arrays([rows_of(x)["v"].chunk(0)], ["v"], mask=pa.array(nulls))
    lance.write_dataset(pa.table({"id": range(1000), "s": nested}), tmp_path, max_rows_per_file=300)
    buildindex(dataset=tmp_path, column="s.v", type="ivf_sq")
    assert sorted(search(lance.dataset(tmp_path), x[5], k=2000, column="s.v")) == list(np.flatnonzero(~nulls))
