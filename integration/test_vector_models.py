"""Stored and given models, merges, refreshes and damaged vector indexes."""

import lance
import numpy as np
import pyarrow as pa
import pytest
from lance.file import LanceFileReader
from vectors import GRAPHS, KINDS, clustered, indexed_ids, live_ids, recall, search, segments_of, shape, write

X = clustered(2000)


@pytest.fixture
def table(tmp_path):
    return write(tmp_path / "t.lance", X)


def merge_and_commit(buildindex, table, lines):
    merged = buildindex("merge", "-", dataset=table, stdin=lines)
    buildindex("commit", "-", dataset=table, name="v_idx", stdin=merged)
    assert len(segments_of(table)) == 1
    assert buildindex.json("verify", dataset=table, name="v_idx")["ok"]


def test_a_seed_gives_the_same_model_on_any_machine(buildindex, table, tmp_path):
    def train(**flags):
        buildindex(
            "train",
            dataset=table,
            column="v",
            type="ivf_pq",
            model=tmp_path / "m",
            **shape("ivf_pq"),
            **flags,
        )
        return (tmp_path / "m").read_bytes()

    assert train(threads=1, memory="128MiB") == train(threads=5) != train(seed=1)


@pytest.mark.parametrize("kind", [*KINDS, "ivf_rq", "ivf_hnsw_sq"])
def test_segments_of_one_model_merge(buildindex, table, tmp_path, kind):
    common = {"dataset": table, "column": "v", "type": kind, "model": tmp_path / "m"}
    buildindex("train", metric="cosine", **shape(kind), **common)
    buildindex(**common)
    whole = [search(lance.dataset(table), q, nprobes=2) for q in X[:5]]
    lines = "".join(buildindex(fragments=some, uncommitted=True, **common) for some in ["0", "1-3"])
    merge_and_commit(buildindex, table, lines)
    assert [search(lance.dataset(table), q, nprobes=2) for q in X[:5]] == whole


def test_rotations_must_be_the_same_to_merge(buildindex, table, tmp_path):
    np.save(tmp_path / "c.npy", X[:4])
    common = {"dataset": table, "column": "v", "type": "ivf_rq", "centroids": tmp_path / "c.npy"}
    first = buildindex(fragments="0-1", uncommitted=True, **common)
    other = buildindex(fragments="2-3", uncommitted=True, seed=1, **common)
    assert "has model" in buildindex.fails("merge", "-", dataset=table, stdin=first + other)
    merge_and_commit(buildindex, table, first + buildindex(fragments="2-3", uncommitted=True, **common))
    assert recall(table, X, X[:20]) > 0.9


def test_segments_of_different_models_only_commit_together(buildindex, table):
    common = {"dataset": table, "column": "v", "type": "ivf_pq", "uncommitted": True}
    first = buildindex(fragments="0-1", num_partitions=3, **common)
    lines = first + buildindex(fragments="2-3", num_partitions=5, **common)
    error = buildindex.fails("merge", "-", dataset=table, stdin=lines)
    assert "has model" in error and "commit them together" in error
    mixed = first + buildindex(fragments="2-3", metric="dot", **common)
    assert "metric dot" in buildindex.fails("commit", "-", dataset=table, name="v_idx", stdin=mixed)
    buildindex("commit", "-", dataset=table, name="v_idx", stdin=lines)
    assert indexed_ids(table) == list(range(2000))
    assert buildindex.json("verify", dataset=table, name="v_idx")["quality"]["partitions"] == 8


@pytest.mark.parametrize("kind", [*KINDS, *GRAPHS, "ivf_rq"])
@pytest.mark.parametrize("builder", ["stock", "ours"])
def test_refresh_and_merge(buildindex, tmp_path, kind, builder):
    table = write(tmp_path / "t", X, enable_stable_row_ids=kind != "ivf_sq")
    if builder == "stock":
        lance.dataset(table).create_index("v", kind.upper(), **shape(kind))
    else:
        buildindex(dataset=table, column="v", type=kind, **shape(kind))
    new = clustered(200, seed=3)
    write(table, new, first=2000, mode="append")
    refresh = {"dataset": table, "name": "v_idx", "incremental": True}
    assert "is l2 in the index" in buildindex.fails(metric="dot", **refresh)
    summary = buildindex.json(**refresh)
    assert (summary["rows_read"], summary.get("warnings")) == (200, None)
    old, fresh = segments_of(table)
    assert old["centroids"] == fresh["centroids"]
    assert recall(table, np.vstack([X, new]), new[:10]) > 0.75

    for first in (2200, 2400):
        write(table, new + 3, first=first, mode="append")
        assert "fit the index's model badly" in buildindex.json(**refresh)["warnings"][0]
    lance.dataset(table).delete("id % 9 = 0")
    lance.dataset(table).update({"v": str([0.5] * 16)}, where="id = 5")
    buildindex(**refresh)
    before = [search(lance.dataset(table), q, ef=500) for q in X[:8]]
    merge_and_commit(buildindex, table, buildindex("list", dataset=table, segments=True))
    assert [set(search(lance.dataset(table), q, ef=500)) for q in X[:8]] == [set(ids) for ids in before]
    assert 5 not in before[5]
    assert indexed_ids(table) == live_ids(table)


@pytest.mark.parametrize(("metric", "bits"), [("l2", 8), ("cosine", 4), ("dot", 8)])
def test_given_centroids_and_codebook_encode_as_stock_does(buildindex, table, tmp_path, metric, bits):
    centroids = X[:6] / (np.linalg.norm(X[:6], axis=1, keepdims=True) if metric == "cosine" else 1)
    codebook = np.random.default_rng(0).standard_normal((4, 1 << bits, 4), "f4") / 2
    np.save(tmp_path / "c.npy", centroids.astype("f8"))
    np.save(tmp_path / "b.npy", codebook)
    given = {"centroids": tmp_path / "c.npy", "codebook": tmp_path / "b.npy"}
    buildindex(dataset=table, column="v", type="ivf_pq", metric=metric, **given)
    stock = write(tmp_path / "stock", X)
    settings = {"num_partitions": 6, "num_sub_vectors": 4, "num_bits": bits, "metric": metric}
    words = codebook if bits == 8 else pa.FixedSizeListArray.from_arrays(codebook.ravel(), 4)
    lance.dataset(stock).create_index("v", "IVF_PQ", ivf_centroids=centroids, pq_codebook=words, **settings)

    def entries(path):
        (file,) = path.glob("_indices/*/auxiliary.idx")
        rows, found, start = LanceFileReader(str(file)).read_all().to_table(), set(), 0
        for number, partition in enumerate(segments_of(path)[0]["partitions"]):
            some, start = rows.slice(start, partition["size"]), start + partition["size"]
            codes = np.array(some["__pq_code"].to_pylist(), "u1").reshape(bits // 2, -1).T
            found |= {
                (number, i, bytes(code)) for i, code in zip(some["_rowid"].to_pylist(), codes, strict=True)
            }
        return found

    assert len(entries(table) & entries(stock)) >= 1995


def test_unsuitable_models_are_refused(buildindex, table, tmp_path):
    common, model, npy = {"column": "v", "type": "ivf_sq"}, tmp_path / "m", tmp_path / "c.npy"
    buildindex("train", dataset=table, model=model, **common)
    narrow = write(tmp_path / "narrow", clustered(50, dim=8))
    assert "vectors of 16 float32" in buildindex.fails(dataset=narrow, model=model, **common)
    assert "for an ivf_sq" in buildindex.fails(dataset=table, model=model, column="v", type="ivf_flat")
    assert "is 1 in the model" in buildindex.fails(dataset=table, model=model, num_partitions=2, **common)
    assert "not a .npy" in buildindex.fails(dataset=table, centroids=model, **common)
    for array, words in [
        (X[:4, :8], "shape is [4 8]"),
        (X[:4].astype(int), "<i8"),
        (np.asfortranarray(X[:4]), "Fortran"),
        (X[:4] * np.nan, "NaN"),
    ]:
        np.save(npy, array)
        assert words in buildindex.fails(dataset=table, centroids=npy, **common)
    assert "not a model" in buildindex.fails(dataset=table, model=npy, **common)


def test_an_empty_table_takes_a_stored_model(buildindex, table, tmp_path):
    common = {"column": "v", "type": "ivf_pq", "model": tmp_path / "m"}
    buildindex("train", dataset=table, **common)
    empty = write(tmp_path / "empty", X[:0])
    buildindex(dataset=empty, **common)
    write(empty, X[:50], mode="append")
    buildindex(dataset=empty, name="v_idx", incremental=True)
    assert indexed_ids(empty) == list(range(50))


def test_other_vector_indexes_are_not_ours(buildindex, table):
    lance.dataset(table).create_index("v", "IVF_HNSW_RQ", num_partitions=1)
    assert "not supported" in buildindex.fails(dataset=table, name="v_idx", incremental=True)


def test_verify_finds_damage(buildindex, table):
    buildindex(dataset=table, column="v", type="ivf_flat", num_partitions=4)
    (file,) = table.glob("_indices/*/auxiliary.idx")
    good = file.read_bytes()
    for damaged, words in [
        (
            good.replace(X[507].tobytes(), X[508].tobytes()),
            "fragment 1, row 7: the index holds another value",
        ),
        (good.replace(b"storage_metadata", b"storage_metadatx"), "how its vectors are stored"),
        (good[:-100], "auxiliary.idx"),
    ]:
        file.write_bytes(damaged)
        assert words in buildindex.fails("verify", dataset=table, name="v_idx")


def test_verify_finds_missing_rows(buildindex, tmp_path):
    table = write(tmp_path / "t", X, data_storage_version="2.0")  # whose ids are stored plainly
    buildindex(dataset=table, column="v", type="ivf_pq")
    (file,) = table.glob("_indices/*/auxiliary.idx")
    seventh, eighth = (np.uint64(2 << 32 | row).tobytes() for row in (7, 8))
    file.write_bytes(file.read_bytes().replace(seventh, eighth))
    assert "fragment 2, row 7: the row is missing" in buildindex.fails("verify", dataset=table, name="v_idx")
