"""Tables with features that stock Lance turns on by itself, or when asked to."""

import uuid

import lance
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import splitting
import tables
import vectors
from commands import files_of
from judge import KINDS, assert_agrees, json_lines, segments_of
from lance.mem_wal import CompactedSsTable


def merge(mergecolumns, table, data, **flags):
    pq.write_table(pa.table(data), table.parent / "input.parquet")
    return mergecolumns.run(dataset=table, input=table.parent / "input.parquet", on="id", **flags)


def planned_ids(plansplits, table, condition):
    splits = splitting.plan(plansplits, table, filter=condition, columns="id")
    return sorted(splitting.read(plansplits, splits)["id"].to_pylist()) if splits else []


def assert_plans(plansplits, table, condition, index=None):
    want = lance.dataset(table).to_table(["id"], filter=condition, use_scalar_index=False)["id"]
    assert planned_ids(plansplits, table, condition) == sorted(want.to_pylist()), condition
    if index:
        plan = plansplits.json(dataset=table, filter=condition, explain=True)
        assert ([used["name"] for used in plan["indexes"]], plan["ignored_indexes"]) == ([index], [])


@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_stock_index_is_planned_with_refreshed_merged_and_dropped(
    buildindex, plansplits, mergecolumns, tmp_path, kind, stable
):
    table = tmp_path / "t"
    tables.write(table, tables.rows(2000), 4, enable_stable_row_ids=stable).delete("id % 9 = 0")
    lance.dataset(table).create_scalar_index("key", kind.upper())
    tables.append(table, tables.rows(500, first=2000))
    assert_plans(plansplits, table, "key = 7", "key_idx")
    assert buildindex.json(dataset=table, name="key_idx", incremental=True)["rows_read"] == 500
    assert len({segment.index_version for segment in segments_of(table, "key_idx")}) == 1
    assert_agrees(table, "key")
    lines = buildindex("list", dataset=table, name="key_idx", segments=True)
    buildindex(
        "commit",
        "-",
        dataset=table,
        name="key_idx",
        stdin=buildindex("merge", "-", dataset=table, stdin=lines),
    )
    assert merge(mergecolumns, table, {"id": [1], "score": [2]}).returncode == 0
    assert_agrees(table, "key")
    lance.dataset(table).optimize.compact_files()
    lance.dataset(table).optimize.optimize_indices()
    assert_agrees(table, "key")
    buildindex("verify", dataset=table, name="key_idx")
    buildindex("drop", dataset=table, name="key_idx")
    assert tables.append(table, tables.rows(1)).describe_indices() == []


@pytest.mark.parametrize("first", [14, 15])
def test_zone_maps_of_both_versions_with_every_nan(buildindex, plansplits, tmp_path, first):
    nan = np.float64("nan")
    zones = [[1, 2], [nan, nan], [-nan, -nan], [-nan, 5], [nan, 5], [None, -nan], [-0.0, 0.0], [nan, -nan]]
    values = [value for zone in zones for value in zone] * 2
    tables.write(tmp_path, pa.table({"id": range(32), "f": pa.array(values, pa.float64())}), 2)
    common = {"dataset": tmp_path, "column": "f", "type": "zonemap", "rows_per_zone": 2, "uncommitted": True}
    lines = buildindex(fragments=0, lance_version=first, **common) + buildindex(fragments=1, **common)
    conditions = [
        "f > 100",
        "f < -100",
        "f = 5",
        "f <= 0",
        "f >= 1",
        "f IS NULL",
        "f = CAST('NaN' AS double)",
    ]
    for segments in [lines, buildindex("merge", "-", dataset=tmp_path, stdin=lines)]:
        buildindex("commit", "-", dataset=tmp_path, name="f_idx", stdin=segments)
        assert min(segment.index_version for segment in segments_of(tmp_path, "f_idx")) == first - 14
        assert_agrees(tmp_path, "f", conditions)
        buildindex("verify", dataset=tmp_path, name="f_idx")
        for condition in conditions:
            assert_plans(plansplits, tmp_path, condition)


@pytest.mark.parametrize("kind", vectors.KINDS)
def test_a_refresh_trains_an_untrained_index(buildindex, tmp_path, kind):
    x = vectors.clustered(1000)
    vectors.write(tmp_path, x[:0])
    lance.dataset(tmp_path).create_index(
        "v", kind.upper(), metric="cosine", train=False, **vectors.shape(kind)
    )
    refresh = {"dataset": tmp_path, "name": "v_idx", "incremental": True}
    assert buildindex.json(**refresh)["version"] == 2
    vectors.write(tmp_path, x, mode="append")
    buildindex("verify", dataset=tmp_path, name="v_idx")
    assert buildindex.json(**refresh)["metric"] == "cosine"
    assert vectors.indexed_ids(tmp_path) == list(range(1000))
    assert [segment["metric_type"] for segment in vectors.segments_of(tmp_path)] == ["cosine"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_refresh_fills_an_untrained_scalar_index(buildindex, tmp_path, kind):
    tables.write(tmp_path, tables.rows(1000), 2).create_scalar_index("key", kind.upper(), train=False)
    assert buildindex.json(dataset=tmp_path, name="key_idx", incremental=True)["rows_read"] == 1000
    assert_agrees(tmp_path, "key")


def test_inline_deletions(buildindex, plansplits, mergecolumns, tmp_path):
    table = tmp_path / "t"
    dataset = tables.write(table, tables.rows(2000), 4)
    dataset.update_config({"lance.deletions.inline_max_bytes": "4096"})
    dataset.delete("id % 100 = 0")
    assert not list(table.glob("_deletions/*"))
    assert buildindex.json(dataset=table, column="key", type="btree")["rows"] == 1980
    assert merge(mergecolumns, table, {"id": [0, 1], "score": [5, 6]}).returncode == 0
    assert lance.dataset(table).to_table(filter="score > 0")["id"].to_pylist() == [1]
    assert_plans(plansplits, table, "key < 25", "key_idx")
    lance.dataset(table).delete("id % 100 = 1")
    assert_agrees(table, "key")
    assert lance.dataset(table).count_rows() == 1960


def test_an_update_of_rows_with_spilled_lineage(mergecolumns, tmp_path):
    table = tmp_path / "t"
    dataset = tables.write(table, tables.rows(2000), 4, enable_stable_row_ids=True)
    dataset.update_config({"lance.row_lineage.spill": "true", "lance.row_lineage.inline_max_bytes": "1"})
    dataset.update({"key": "-1"}, "id % 3 = 0")
    dataset.optimize.compact_files()
    assert any(-5 in file.fields for f in lance.dataset(table).get_fragments() for file in f.data_files())
    columns = ["id", "key", "_rowid", "_row_created_at_version", "_row_last_updated_at_version"]
    want = lance.dataset(table).to_table(columns).sort_by("id").to_pylist()
    assert merge(mergecolumns, table, {"id": [3, 4], "key": [77, 78]}, update=True).returncode == 0
    for row, key in [(3, 77), (4, 78)]:
        want[row] |= {"key": key, "_row_last_updated_at_version": lance.dataset(table).version}
    assert lance.dataset(table).to_table(columns).sort_by("id").to_pylist() == want
    tables.append(table, tables.rows(1, first=2000)).optimize.compact_files()
    assert lance.dataset(table).to_table(columns).sort_by("id").to_pylist()[:2000] == want


def with_mem_wal(table):
    """An indexed table, into which the first generation of a shard's log has been compacted."""
    key = pa.field("id", pa.int64(), False, {"lance-schema:unenforced-primary-key": "true"})
    schema = pa.schema([key, ("key", pa.int64())])
    dataset = tables.write(table, tables.rows(1000).cast(schema), 2)
    dataset.create_scalar_index("key", "BTREE")
    dataset.initialize_mem_wal(maintained_indexes=["key_idx"], unsharded=True)
    upsert = dataset.merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
    compacted = [CompactedSsTable(str(uuid.UUID(int=1)), 1)]
    upsert.mark_sstables_as_compacted(compacted, dataset.mem_wal_index_details()["dir_id"] or "")
    upsert.execute(tables.rows(10, first=1000).cast(schema))
    return table


def caught_up(table):
    return lance.dataset(table).stats.index_stats("__lance_mem_wal")["num_index_catchup_entries"]


def test_a_mem_wal_refuses_a_new_column_and_takes_an_update(mergecolumns, tmp_path):
    table = with_mem_wal(tmp_path / "t")
    before = files_of(table)
    with pytest.raises(Exception, match="MemWAL"):
        lance.dataset(table).add_columns({"score": "id"})
    assert "has a MemWAL" in merge(mergecolumns, table, {"id": [1], "score": [2]}, explain=True).stderr
    assert "has a MemWAL" in merge(mergecolumns, table, {"id": [1], "score": [2]}).stderr
    assert files_of(table) == before
    assert merge(mergecolumns, table, {"id": [1], "key": [99]}, update=True).returncode == 0
    assert lance.dataset(table).to_table(filter="key = 99")["id"].to_pylist() == [1]


def test_an_index_that_a_mem_wal_maintains_keeps_its_type(buildindex, tmp_path):
    flags = {"dataset": with_mem_wal(tmp_path / "t"), "column": "key", "type": "bitmap"}
    assert buildindex.json(**flags)["name"] == "key_idx_2"
    assert "MemWAL maintains" in buildindex.fails(name="key_idx", **flags)
    lance.dataset(tmp_path / "t").mem_wal_writer(str(uuid.uuid4())).close()


def test_a_mem_wal_records_the_same_catch_up_as_with_stock(buildindex, tmp_path):
    ours, theirs = with_mem_wal(tmp_path / "ours"), with_mem_wal(tmp_path / "theirs")
    buildindex(dataset=ours, name="key_idx", incremental=True)
    lance.dataset(theirs).optimize.optimize_indices()
    assert caught_up(ours) == caught_up(theirs) == 1
    buildindex(dataset=ours, column="id", type="btree")
    lance.dataset(theirs).create_scalar_index("id", "BTREE")
    assert caught_up(ours) == caught_up(theirs) == 2
    buildindex("drop", dataset=ours, name="key_idx")
    lance.dataset(theirs).drop_index("key_idx")
    assert caught_up(ours) == caught_up(theirs) == 1
    assert lance.dataset(ours).mem_wal_index_details()["dir_id"]


@pytest.mark.parametrize("tag", ["été", "天气", "v1.0-rc_2"])
def test_a_tag_in_any_script(plansplits, tmp_path, tag):
    tables.write(tmp_path, tables.rows(10), 1).tags.create(tag, 1)
    tables.append(tmp_path, tables.rows(5))
    assert plansplits.json(dataset=tmp_path, dataset_version=tag, explain=True)["rows"] == 10


def test_an_unknown_index_version_names_its_writer(buildindex, plansplits, tmp_path):
    dataset = tables.write(tmp_path, tables.rows(100), 1)
    (ours,) = json_lines(buildindex(dataset=tmp_path, column="key", type="btree", uncommitted=True))
    future = lance.Index(ours["uuid"], "key_idx", [1], 1, {0}, 9, index_details=(ours["details_url"], b""))
    lance.LanceDataset.commit(tmp_path, lance.LanceOperation.CreateIndex([future], []), dataset.version)
    said = f"version 9 of btree, which is not supported: Lance {lance.__version__} wrote it"
    assert said in buildindex.fails(dataset=tmp_path, name="key_idx", incremental=True)
    assert said in buildindex.fails("verify", dataset=tmp_path, name="key_idx")
    assert said in plansplits.run(dataset=tmp_path, filter="key = 1").stderr
    (ignored,) = plansplits.json(dataset=tmp_path, filter="key = 1", explain=True)["ignored_indexes"]
    assert said in ignored["reason"]
    buildindex(dataset=tmp_path, column="key", type="btree")
    assert_agrees(tmp_path, "key")


@pytest.mark.parametrize("version", ["2.0", "2.1"])
def test_blobs_are_neither_indexed_nor_filtered(buildindex, plansplits, tmp_path, version):
    schema = pa.schema([pa.field("c", pa.large_binary(), metadata={"lance-encoding:blob": "true"})])
    tables.write(tmp_path, pa.table({"c": [b"a", b"b"]}, schema), 1, data_storage_version=version)
    for kind in KINDS:
        assert "holds blobs" in buildindex.fails(dataset=tmp_path, column="c", type=kind, code=2)
    done = plansplits.run(dataset=tmp_path, filter="c = X'61'")
    assert done.returncode != 0 and "blob" in done.stderr
