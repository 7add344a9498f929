"""Tables with a history, before and after the build."""

import datetime

import lance
import pyarrow as pa
import pytest
import tables
from judge import KINDS, assert_agrees, coverage_of, segments_of

pytestmark = pytest.mark.parametrize("kind", KINDS)
stable_or_not = pytest.mark.parametrize("stable", [False, True], ids=["addresses", "stable ids"])


def maintain(path):
    lance.dataset(path).optimize.compact_files(target_rows_per_fragment=100_000)
    assert_agrees(path, "key", must_use=False)
    lance.dataset(path).optimize.optimize_indices()
    lance.dataset(path).cleanup_old_versions(datetime.timedelta(0), delete_unverified=True)
    assert_agrees(path, "key")


def test_deleted_rows_and_a_gap_in_fragment_ids(buildindex, tmp_path, kind):
    dataset = tables.write(tmp_path, tables.rows(6000), 6)
    dataset.delete("id < 70 OR id BETWEEN 400 AND 650 OR id BETWEEN 990 AND 999 OR id BETWEEN 2000 AND 2999")
    for column in ["id", "key"]:
        buildindex(dataset=tmp_path, column=column, type=kind, rows_per_zone=100)
        assert_agrees(tmp_path, column)
    assert coverage_of(tmp_path, "id_idx") == [[0, 1, 3, 4, 5]]
    assert_agrees(tmp_path, "id", [f"id = {i}" for i in (69, 70, 399, 651, 699, 700, 989, 1000, 3000)])


def test_stable_row_ids_after_updates_and_compaction(buildindex, tmp_path, kind):
    dataset = tables.write(tmp_path, tables.rows(6000), 6, enable_stable_row_ids=True)
    dataset.update({"key": "key + 100"}, "id % 7 = 0")
    dataset.delete("id % 11 = 0")
    dataset.optimize.compact_files(target_rows_per_fragment=2500)
    dataset.update({"key": "3"}, "id % 13 = 0")
    buildindex(dataset=tmp_path, column="key", type=kind)
    assert_agrees(tmp_path, "key")

    dataset = lance.dataset(tmp_path)
    dataset.create_scalar_index("key", kind.upper(), name="stock")
    assert (
        segments_of(tmp_path, "key_idx")[0].index_version == segments_of(tmp_path, "stock")[0].index_version
    )
    buildindex("verify", dataset=tmp_path, name="stock")


@stable_or_not
@pytest.mark.parametrize("segments", [1, 3, 12])
def test_segments_survive_stock_maintenance(buildindex, tmp_path, kind, segments, stable):
    tables.write(tmp_path, tables.rows(12_000), 12, enable_stable_row_ids=stable)
    buildindex(dataset=tmp_path, column="key", type=kind, num_segments=segments)
    each = 12 // segments
    assert coverage_of(tmp_path, "key_idx") == [list(range(i, i + each)) for i in range(0, 12, each)]
    assert_agrees(tmp_path, "key")
    lance.dataset(tmp_path).delete("id % 5 = 0 OR id BETWEEN 5000 AND 5999")
    maintain(tmp_path)
    if segments == 3:
        assert len(lance.dataset(tmp_path).get_fragments()) <= 3
    buildindex("verify", dataset=tmp_path, name="key_idx")


def test_stock_lance_describes_the_index(buildindex, tmp_path, kind):
    tables.write(tmp_path, tables.rows(6000), 6)
    summary = buildindex.json(dataset=tmp_path, column="key", type=kind, num_segments=2)
    dataset = tables.append(tmp_path, tables.rows(500, 6000))
    (index,) = dataset.describe_indices()
    assert (index.index_type.lower(), index.field_names, index.num_rows_indexed) == (kind, ["key"], 6000)
    assert index.total_size_bytes == summary["bytes"]
    stats = dataset.stats.index_stats("key_idx")
    assert (stats["index_type"].lower(), stats["num_indexed_rows"], stats["num_unindexed_rows"]) == (
        kind,
        6000,
        500,
    )


@pytest.mark.parametrize("runner", ["direct", "prism"])
def test_an_empty_table_gets_one_commit(buildindex, tmp_path, kind, runner):
    tables.write(tmp_path, tables.rows(0), 1)
    buildindex(dataset=tmp_path, column="key", type=kind, runner=runner)
    assert lance.dataset(tmp_path).version == 2
    assert lance.dataset(tmp_path).count_rows("key = 1") == 0
    buildindex("verify", dataset=tmp_path, name="key_idx")
    tables.append(tmp_path, tables.rows(1000))
    buildindex(dataset=tmp_path, name="key_idx", incremental=True)
    assert coverage_of(tmp_path, "key_idx") == [[0]]
    assert_agrees(tmp_path, "key")


@pytest.mark.parametrize("version", ["legacy", "2.0", "2.1"])
def test_older_file_versions(buildindex, tmp_path, kind, version):
    tables.write(tmp_path, pa.table({"key": [i % 70 for i in range(6000)]}), 3, data_storage_version=version)
    buildindex(dataset=tmp_path, column="key", type=kind)
    assert_agrees(tmp_path, "key")
    maintain(tmp_path)


def test_after_a_compaction_that_put_off_remapping(buildindex, tmp_path, kind):
    tables.write(tmp_path, tables.rows(8000), 8)
    buildindex(dataset=tmp_path, column="key", type=kind, num_segments=2, rows_per_zone=300)
    lance.dataset(tmp_path).delete("id % 9 = 0")
    lance.dataset(tmp_path).optimize.compact_files(target_rows_per_fragment=2000, defer_index_remap=True)
    buildindex("verify", dataset=tmp_path, name="key_idx")

    listed = buildindex("list", dataset=tmp_path, segments=True)
    merged = buildindex("merge", "-", dataset=tmp_path, stdin=listed)
    buildindex("commit", "-", dataset=tmp_path, name="key_idx", stdin=merged)
    buildindex(dataset=tmp_path, column="id", type=kind)
    for column in ["key", "id"]:
        assert_agrees(tmp_path, column)
        buildindex("verify", dataset=tmp_path, name=f"{column}_idx")


def test_a_branch_and_a_tag(buildindex, tmp_path, kind):
    dataset = tables.write(tmp_path, tables.rows(3000), 3)
    dataset.tags.create("first", 1)
    dataset.create_branch("trial")
    tables.append(tmp_path, tables.rows(1000, 3000))

    buildindex(dataset=tmp_path, branch="trial", column="key", type=kind)
    assert_agrees(lance.dataset(tmp_path).checkout_version(("trial", None)), "key")
    assert lance.dataset(tmp_path).describe_indices() == []

    buildindex(dataset=tmp_path, dataset_version="first", column="key", type=kind)
    assert coverage_of(tmp_path, "key_idx") == [[0, 1, 2]]
    assert_agrees(tmp_path, "key")


def test_on_s3(buildindex, s3, kind):
    uri, options = f"s3://tables/{kind}.lance", [f"{key}={value}" for key, value in s3.items()]
    tables.write(uri, tables.rows(200_000), 4, storage_options=s3).delete("id % 10 = 0")
    done = buildindex.run(
        dataset=uri, storage_option=options, column="key", type=kind, json=True, verbose=True
    )
    assert done.returncode == 0, done.stderr
    assert s3["aws_secret_access_key"] not in done.stdout + done.stderr
    assert_agrees(lance.dataset(uri, storage_options=s3), "key")
    buildindex("verify", dataset=uri, storage_option=options, name="key_idx")
    assert buildindex.json("clean", dataset=uri, storage_option=options) == []
