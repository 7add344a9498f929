"""When maintain trains a vector index again, and verify's --min_recall."""

import json

import lance
import numpy as np
import pyarrow as pa
import pytest
import tables
import vectors


def training_reasons(result):
    return [step["reason"] for step in result["steps"] if step["action"] == "train"]


def assert_healthy(status, table):
    assert vectors.indexed_ids(table) == vectors.live_ids(table)
    assert lance.dataset(table).stats.index_stats("v_idx")["num_unindexed_rows"] == 0
    status(dataset=table, check=True)


def test_an_untrained_index_waits_for_rows_and_is_then_trained(maintain, status, tmp_path):
    x = vectors.clustered(2000)
    dataset = lance.write_dataset(vectors.rows_of(x[:20]), tmp_path)
    dataset.create_index("v", "IVF_PQ", train=False, metric="cosine", **vectors.shape("ivf_pq", 4))
    done = maintain.json(dataset=tmp_path)
    assert done["steps"] == [] and "cannot be trained yet" in done["warnings"][0]
    tables.append(tmp_path, vectors.rows_of(x[20:], 20))
    assert training_reasons(maintain.json(dataset=tmp_path)) == ["it has never been trained"]
    assert [segment["metric_type"] for segment in vectors.segments_of(tmp_path)] == ["cosine"]
    assert_healthy(status, tmp_path)


@pytest.mark.parametrize(("trained", "runner"), [(False, "direct"), (False, "prism"), (True, "direct")])
def test_a_column_of_nulls_fails_no_run(maintain, status, tmp_path, trained, runner):
    x = vectors.clustered(3000)
    dataset = lance.write_dataset(vectors.rows_of(x[:300]), tmp_path)
    dataset.create_index("v", "IVF_PQ", train=trained, **vectors.shape("ivf_pq", 1))
    dataset.delete("id >= 100")
    tables.append(tmp_path, vectors.rows_of(x[100:1000], 100, nulls=np.ones(900, bool)))
    done = maintain.json(dataset=tmp_path, older_than="0s", runner=runner)
    (warning,) = done["warnings"]
    assert "cannot be trained yet" in warning and "has 100" in warning
    assert len(lance.dataset(tmp_path).versions()) == 1
    if trained:
        assert done["after"]["coverage"] == 1 and vectors.indexed_ids(tmp_path) == list(range(100))

    tables.append(tmp_path, vectors.rows_of(x[1000:], 1000))
    maintain(dataset=tmp_path)
    status(dataset=tmp_path, check=True)
    assert vectors.indexed_ids(tmp_path) == [*range(100), *range(1000, 3000)]


@pytest.mark.parametrize(("rows", "cause"), [(2000, "only 400 of its 2,400 rows"), (17_000, "4 partitions")])
def test_an_outgrown_index_gets_a_new_model_and_keeps_its_settings(maintain, status, tmp_path, rows, cause):
    vectors.write(tmp_path, vectors.clustered(400), fragments=1)
    lance.dataset(tmp_path).create_index("v", "IVF_FLAT", metric="dot", num_partitions=1)
    tables.append(tmp_path, vectors.rows_of(vectors.clustered(rows, seed=1), 400))
    assert training_reasons(status.json(dataset=tmp_path, skip="retrain")) == []
    (reason,) = training_reasons(maintain.json(dataset=tmp_path))
    assert "outgrown" in reason and cause in reason
    (segment,) = vectors.segments_of(tmp_path)
    assert (segment["index_type"], segment["metric_type"]) == ("IVF_FLAT", "dot")
    assert segment["num_partitions"] == max(1, (400 + rows) // 4096)
    assert_healthy(status, tmp_path)


def test_graphs_that_outgrow_the_budget_get_more_partitions(maintain, status, buildindex, tmp_path):
    x, small = vectors.clustered(64_000), {"dataset": tmp_path, "memory": "128MiB"}
    vectors.write(tmp_path, x[:60_000], fragments=1)
    buildindex(dataset=tmp_path, column="v", type="ivf_hnsw_sq", num_partitions=1, ef_construction=40)
    assert maintain.json(**small)["steps"] == []

    # The compaction of these would build the large graph again.
    lance.dataset(tmp_path).delete("id >= 50000")
    tables.append(tmp_path, vectors.rows_of(x[50_000:], 50_000))
    assert training_reasons(maintain.json(dataset=tmp_path, memory="1GiB", explain=True)) == []
    foreseen = training_reasons(maintain.json(**small, explain=True))
    (reason,) = training_reasons(maintain.json(**small))
    assert foreseen == [reason] and "64,000 vectors" in reason and "128 MiB" in reason
    (segment,) = vectors.segments_of(tmp_path)
    assert segment["num_partitions"] > 1 and len(lance.dataset(tmp_path).get_fragments()) == 1
    assert vectors.recall(tmp_path, x, x[-20:], ef=100) > 0.9
    assert status.json(dataset=tmp_path, check=True)["indexes"][0]["settings"]["ef_construction"] == 40


@pytest.mark.parametrize(
    ("kind", "settings"), [("IVF_HNSW_PQ", {"m": 8, "num_sub_vectors": 4}), ("IVF_RQ", {"num_bits": 3})]
)
def test_a_new_model_keeps_the_settings_of_graphs_and_codes(maintain, status, tmp_path, kind, settings):
    x = vectors.clustered(2000)
    vectors.write(tmp_path, x[:400], fragments=1)
    lance.dataset(tmp_path).create_index("v", kind, num_partitions=1, **settings)
    tables.append(tmp_path, vectors.rows_of(x[400:], 400))
    assert len(training_reasons(maintain.json(dataset=tmp_path, verify=True))) == 1
    (index,) = status.json(dataset=tmp_path, check=True)["indexes"]
    assert index["settings"].items() >= settings.items()
    assert [segment["index_type"] for segment in vectors.segments_of(tmp_path)] == [kind]
    assert vectors.recall(tmp_path, x, x[-20:], refine_factor=10) > 0.9


def test_deleted_multivector_rows_do_not_pass_for_long_ones(maintain, buildindex, tmp_path):
    def rows(first):
        items = vectors.rows_of(vectors.clustered(4096, seed=first))["v"].chunk(0)
        return pa.table(
            {"id": range(first, first + 1024), "v": pa.ListArray.from_arrays(range(0, 4097, 4), items)}
        )

    lance.write_dataset(rows(0), tmp_path)
    buildindex(dataset=tmp_path, column="v", type="ivf_flat")
    lance.dataset(tmp_path).delete("id >= 10")
    tables.append(tmp_path, rows(1024))
    assert len(training_reasons(maintain.json(dataset=tmp_path, skip="compact"))) == 1
    assert vectors.segments_of(tmp_path)[0]["num_partitions"] <= 4


@pytest.mark.parametrize("shift", [0, 8])
def test_drift_is_told_from_growth(maintain, status, buildindex, tmp_path, shift):
    x = np.concatenate([vectors.clustered(3000), vectors.clustered(1500, seed=1) + shift])
    vectors.write(tmp_path, x[:3000])
    lance.dataset(tmp_path).create_index("v", "IVF_PQ", **vectors.shape("ivf_pq"))
    tables.append(tmp_path, vectors.rows_of(x[3000:], 3000))
    reasons = training_reasons(maintain.json(dataset=tmp_path))
    assert ["drifted" in reason for reason in reasons] == [True] * bool(shift)
    assert vectors.recall(tmp_path, x, x[-20:]) > 0.7
    assert_healthy(status, tmp_path)

    assert buildindex.json("verify", dataset=tmp_path, name="v_idx", min_recall=0.5)["status"] == "ok"
    done = buildindex.run("verify", dataset=tmp_path, name="v_idx", min_recall=0.999, json=True)
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "low_recall")
