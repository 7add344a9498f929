"""lancebeam compact: its plan, its options and the columns that it rewrites."""

import json
import random
import shutil

import lance
import numpy as np
import pyarrow as pa
import pytest
import tables
from commands import ROOT, files_of
from histories import BLOB, COLUMNS, PACKED, assert_indexes_agree, contents, coverage
from judge import assert_agrees, coverage_of, segments_of
from lance.file import LanceFileReader
from lance.optimize import Compaction
from releases import stock


def sizes_of(path):
    return [fragment.count_rows() for fragment in lance.dataset(path).get_fragments()]


def write_sizes(path, sizes, **options):
    for i, size in enumerate(sizes):
        data = tables.rows(size, sum(sizes[:i]))
        dataset = lance.write_dataset(data, path, mode="append" if i else "create", **options)
    return dataset


def compact_and_compare(compact, path, **flags):
    before = contents(lance.dataset(path))
    summary = compact.json(dataset=path, **flags)
    after = lance.dataset(path)
    after.validate()
    assert summary["committed"] and contents(after) == before
    return summary


@pytest.mark.parametrize("seed", range(8))
def test_it_plans_as_stock_does(seed, compact, tmp_path):
    rng = np.random.default_rng(seed)
    dataset = write_sizes(tmp_path, rng.choice([5, 40, 99, 100, 260], 14).tolist())
    dataset.delete(f"id % {rng.integers(7, 14)} = 0 AND id > 500")
    options = {"target_rows_per_fragment": 100, "materialize_deletions_threshold": 0.1}
    options |= [{}, {"excluded_fragment_ids": [3]}, {"max_source_fragments": 5}][seed % 3]
    theirs = [[f.id for f in task.fragments] for task in Compaction.plan(dataset, options).tasks]
    before = files_of(tmp_path)
    ours = compact.json(dataset=tmp_path, explain=True, **options)
    assert files_of(tmp_path) == before
    assert [group["fragments"] for group in ours["groups"]] == theirs != []


def test_the_tables_config_gives_the_defaults(compact, tmp_path):
    dataset = write_sizes(tmp_path, [10] * 6)
    dataset.update_config({"lance.compaction.target_rows_per_fragment": "20"})
    assert len(compact.json(dataset=tmp_path, explain=True, target_rows_per_fragment=30)["groups"]) == 2
    compact(dataset=tmp_path)
    assert sizes_of(tmp_path) == [20, 20, 20]
    before = files_of(tmp_path)
    assert "Nothing to compact" in compact(dataset=tmp_path)
    assert files_of(tmp_path) == before
    lance.dataset(tmp_path).update_config({"lance.compaction.materialize_deletions": "perhaps"})
    assert "lance.compaction.materialize_deletions" in compact.fails(dataset=tmp_path)


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        ({"materialize_deletions_threshold": 10}, 2, "from 0 to 1"),
        ({"materialize_deletions_threshold": "NaN"}, 2, "from 0 to 1"),
        ({"target_rows_per_fragment": 0}, 2, "1 or more"),
        ({"target_rows_per_fragment": 1 << 40}, 2, "at most"),
        ({"compaction_mode": "fast"}, 2, "try_binary_copy"),
        ({"compaction_mode": "force_binary_copy"}, 1, "deleted rows"),
        ({"data_storage_version": "3.0"}, 2, "2.2"),
        ({"data_storage_version": "2.0"}, 1, "cannot go back"),
        ({"data_storage_version": "2.2", "excluded_fragment_ids": 0}, 1, "all 2 fragments"),
        ({"min_bytes_per_file": "2GiB", "max_bytes_per_file": "1GiB"}, 2, "above"),
    ],
)
def test_a_refusal_leaves_the_table_as_it_was(flags, code, cause, compact, tmp_path):
    write_sizes(tmp_path, [10, 10], data_storage_version="2.1").delete("id = 1")
    before = files_of(tmp_path)
    assert cause in compact.fails(dataset=tmp_path, code=code, **flags)
    assert files_of(tmp_path) == before


def every_column(version, count=700):
    rng = random.Random(0)
    chosen = [(field, make) for field, make, since in COLUMNS if since <= version]
    arrays = [pa.array([make(rng) for _ in range(count)], field.type) for field, make in chosen]
    return pa.table([range(count), *arrays], pa.schema([("id", pa.int64()), *(field for field, _ in chosen)]))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2.0", "2.0"),
        ("2.1", "2.1"),
        ("2.2", "2.2"),
        ("2.0", "2.1"),
        ("2.1", "2.2"),
        ("0.1", "2.0"),
        ("0.1", "2.2"),
    ],
)
def test_every_type_of_column(old, new, compact, tmp_path):
    data = every_column(old)
    if (old, new) == ("2.1", "2.2"):
        tables.write(tmp_path / "blobs", data, 2, data_storage_version=old)
        assert '"blob"' in compact.fails(dataset=tmp_path / "blobs", data_storage_version=new)
        data = data.drop_columns("blob")
    path = tmp_path / "t"
    tables.write(path, data, 5, data_storage_version=old).delete("id % 7 = 0")
    if old == "0.1":
        assert "--data_storage_version" in compact.fails(dataset=path)
    compact_and_compare(compact, path, data_storage_version=new)
    dataset = lance.dataset(path)
    assert (dataset.data_storage_version, sizes_of(path)) == (new, [600])
    assert (
        dataset.take([5, 0], ["id", "text"]).to_pylist()
        == data.select(["id", "text"]).take([6, 1]).to_pylist()
    )
    before = contents(tables.append(path, data.slice(0, 1)))
    lance.dataset(path).optimize.compact_files()
    assert contents(lance.dataset(path)) == before


def test_packed_structs_of_any_members(compact, tmp_path):
    kind = pa.struct([("n", pa.int32()), ("v", pa.list_(pa.float32(), 2)), ("s", pa.string())])
    values = [None if i % 5 == 0 else {"n": i, "v": [i, 1], "s": "x" * (i % 9)} for i in range(300)]
    schema = pa.schema([("id", pa.int64()), pa.field("p", kind, metadata=PACKED)])
    tables.write(tmp_path, pa.table([range(300), values], schema), 3, data_storage_version="2.2")
    compact_and_compare(compact, tmp_path)


@pytest.mark.parametrize(
    ("version", "scheme"), [("2.0", "zstd"), ("2.1", "zstd"), ("2.1", "lz4"), ("2.2", "zstd")]
)
def test_compression_settings_are_kept(version, scheme, compact, tmp_path):
    asked = {"lance-encoding:compression": scheme, "lance-encoding:compression-level": "9"}
    short, long = ([f"{i} {'ab' * n}".encode() for i in range(3000)] for n in (40, 3000))
    schema = pa.schema([("id", pa.int64()), *(pa.field(name, pa.binary(), metadata=asked) for name in "ab")])
    data = pa.table([range(3000), short, long], schema)
    tables.write(tmp_path, data, 3, data_storage_version=version)
    compact_and_compare(compact, tmp_path, compaction_mode="reencode")
    (file,) = lance.dataset(tmp_path).get_fragments()[0].data_files()
    for column in LanceFileReader(str(tmp_path / "data" / file.path)).metadata().columns[1:]:
        assert all(scheme in page.encoding.lower() for page in column.pages)
    assert file.file_size_bytes < data.nbytes / 20


@pytest.mark.parametrize("version", ["2.0", "2.1", "2.2"])
def test_null_and_empty_blobs(version, compact, tmp_path):
    schema = pa.schema([("id", pa.int64()), pa.field("b", pa.large_binary(), metadata=BLOB)])
    data = pa.table([range(6), [b"one", None, b"", b"four", None, b"six"]], schema)
    tables.write(tmp_path, data, 3, data_storage_version=version).delete("id = 4")
    compact(dataset=tmp_path)
    blobs = lance.dataset(tmp_path).to_table(blob_handling="all_binary")["b"]
    assert blobs.to_pylist() == [b"one", None, b"", b"four", b"six"]


def test_blobs_in_sidecars_and_outside(compact, cleanup, tmp_path):
    path, outside = tmp_path / "t", tmp_path / "outside.bin"
    outside.write_bytes(b"outside")
    blobs = [b"inline", None, b"p" * 100_000, b"d" * 5_000_000, lance.Blob.from_uri(outside.as_uri())] * 3
    blobs[7:9] = [b"secret" * 20_000, b"secret" * 1_000_000]
    field, array = lance.blob_field("b"), lance.blob_array(blobs)
    schema = pa.schema([("id", pa.int64()), field, ("s", pa.struct([field]))])
    data = pa.table([range(15), array, pa.StructArray.from_arrays([array], fields=[field])], schema)
    options = {"data_storage_version": "2.2", "allow_external_blob_outside_bases": True}
    tables.write(path, data, 3, **options).delete("id IN (7, 8)")
    before = contents(lance.dataset(path))
    kinds = [row["b"] and row["b"]["kind"] for row in lance.dataset(path).to_table().to_pylist()]

    compact(dataset=path)
    cleanup(dataset=path, older_than="0s")

    dataset = lance.dataset(path)
    assert contents(dataset) == before
    for row, kind in zip(dataset.to_table().to_pylist(), kinds, strict=True):
        assert (row["b"] and row["b"]["kind"]) == (row["s"]["b"] and row["s"]["b"]["kind"]) == kind
    assert dataset.take_blobs("b", indices=[3])[0].read() == blobs[3]
    assert not any(b"secret" in file.read_bytes() for file in path.glob("data/**/*") if file.is_file())
    assert len(list((path / "data").iterdir())) == 2


@pytest.mark.parametrize("mode", ["reencode", "force_binary_copy"])
@pytest.mark.parametrize("version", ["2.0", "2.1", "2.2"])
def test_files_whose_columns_are_not_in_schema_order(mode, version, compact, tmp_path):
    data = every_column(version).drop_columns(["blob", "packed", "colour"])
    tables.write(tmp_path, data.slice(0, 300), 2, data_storage_version=version, enable_stable_row_ids=True)
    tables.append(tmp_path, data.slice(300).select(data.column_names[::-1]))
    summary = compact_and_compare(compact, tmp_path, compaction_mode=mode)
    assert summary["rows_copied"] == (700 if mode == "force_binary_copy" else 0)
    new, old = (lance.dataset(tmp_path, version=v).take([699, 150]).to_pylist() for v in [None, 2])
    assert new == old


def test_only_large_pages_are_copied(compact, tmp_path):
    vectors = pa.FixedSizeListArray.from_arrays(np.random.default_rng(0).random(4020 * 512, "f4"), 512)
    data = pa.table({"id": range(4020), "v": vectors})
    lance.write_dataset(data, tmp_path, max_rows_per_file=2000)
    assert compact.json(dataset=tmp_path)["rows_copied"] == 4000
    assert lance.dataset(tmp_path).to_table().equals(data)


def test_a_large_fragment_is_not_rewritten_for_one_more_row(compact, tmp_path):
    def rows(count):
        return pa.table({"b": [np.random.default_rng(i).bytes(1_500_000) for i in range(count)]})

    tables.write(tmp_path, rows(200), 4)
    compact(dataset=tmp_path, memory="256MiB", compaction_mode="reencode")
    tables.append(tmp_path, rows(1))
    assert not compact.json(dataset=tmp_path)["committed"]
    assert sizes_of(tmp_path) == [200, 1]


def test_max_bytes_per_file_is_met_once_and_for_all(compact, tmp_path):
    tables.write(tmp_path, pa.table({"b": [np.random.default_rng(i).bytes(1000) for i in range(1000)]}), 50)
    compact(dataset=tmp_path, max_bytes_per_file="300kB")
    assert sizes_of(tmp_path) == [250] * 4
    assert not compact.json(dataset=tmp_path, max_bytes_per_file="300kB")["committed"]


@pytest.mark.parametrize("stable", [False, True])
def test_segments_are_merged_so_that_fragments_can_join(stable, buildindex, compact, tmp_path):
    write_sizes(tmp_path, [50] * 6, enable_stable_row_ids=stable)
    buildindex(dataset=tmp_path, column="key", type="btree", num_segments=3, lance_version=13)
    buildindex(dataset=tmp_path, column="id", type="zonemap", num_segments=2, rows_per_zone=120)
    tables.append(tmp_path, tables.rows(5, 300))
    summary = compact_and_compare(compact, tmp_path)
    assert [(i["segments_removed"], i["segments_added"]) for i in summary["indexes"]] == [(2, 1), (3, 1)]
    assert sizes_of(tmp_path) == [5, 300], "rows that no index covers stay apart"
    for column in ["key", "id"]:
        assert coverage_of(tmp_path, f"{column}_idx") == [[7]]
        assert_agrees(tmp_path, column)


@pytest.mark.parametrize("stable", [False, True])
def test_an_index_that_cannot_be_remapped_stays_right(stable, compact, tmp_path):
    def rows(first):
        return pa.table({"id": range(first, first + 40), "text": [f"word{i % 4} x" for i in range(40)]})

    dataset = tables.write(tmp_path, rows(0), 4, enable_stable_row_ids=stable)
    dataset.create_scalar_index("text", "INVERTED", block_size=256)
    dataset.delete("id = 1")
    files = [segment.uuid for segment in segments_of(tmp_path, "text_idx")]
    for first in [40, 80]:
        tables.append(tmp_path, rows(first))
    covered = coverage(lance.dataset(tmp_path))

    summary = compact_and_compare(compact, tmp_path)

    dataset = lance.dataset(tmp_path)
    assert coverage(dataset) == covered and [s.uuid for s in segments_of(tmp_path, "text_idx")] == files
    assert sorted(dataset.to_table(["id"], full_text_query="word1")["id"].to_pylist()) == list(
        range(5, 120, 4)
    )
    if stable:
        assert sizes_of(tmp_path) == [39, 80] and "warnings" not in summary
    else:
        assert sizes_of(tmp_path) == [9, 10, 10, 10, 80]
        assert 'fragments 0-3 are left alone, because index "text_idx"' in summary["warnings"][0]


def test_on_a_branch_and_in_a_bucket(buildindex, compact, cleanup, s3):
    uri, flags = "s3://tables/compact.lance", {"storage_option": [f"{k}={v}" for k, v in s3.items()]}
    dataset = tables.write(uri, tables.rows(900), 6, storage_options=s3)
    dataset.create_scalar_index("key", "BTREE")
    dataset.create_branch("side").delete("id % 3 = 0")
    rows = contents(dataset)
    for branch in [{"branch": "side"}, {"compaction_mode": "force_binary_copy"}]:
        assert compact.json(dataset=uri, **branch, **flags)["fragments_added"] == 1
    for branch in [{}, {"branch": "side"}]:
        assert cleanup.json(dataset=uri, older_than="0s", **branch, **flags)["versions_removed"]
    dataset = lance.dataset(uri, storage_options=s3)
    side = dataset.checkout_version(("side", None))
    assert contents(dataset) == rows and contents(side) == {i: row for i, row in rows.items() if i % 3}
    assert_indexes_agree(dataset)
    assert_indexes_agree(side)


OLD_TABLES = ROOT.parent / "shared" / "lance-testdata"


@pytest.mark.skipif(not OLD_TABLES.exists(), reason="no tables from old Lance releases beside the checkout")
def test_tables_of_old_releases_are_compacted_or_refused(compact, tmp_path):
    def rows(path):
        return sorted(json.dumps(row, default=repr) for row in lance.dataset(path).to_table().to_pylist())

    compacted = 0
    for number, versions in enumerate(sorted(OLD_TABLES.rglob("_versions"))):
        path = shutil.copytree(versions.parent, tmp_path / str(number), copy_function=shutil.copyfile)
        for folder in [path, *path.rglob("*/")]:
            folder.chmod(0o755)
        before = files_of(path)
        done = compact.run(dataset=path, data_storage_version="2.2")
        if done.returncode:
            assert files_of(path) == before and "internal error" not in done.stderr, versions
        elif "Compacted" in done.stdout:
            compacted += 1
            lance.dataset(path).validate()
            assert rows(path) == rows(versions.parent), versions
    assert compacted > 5


def write_categories(path, version, dictionaries, nest=False):
    for i, values in enumerate(dictionaries):
        keys = pa.array(np.arange(3000)[::-1] % len(values), pa.int8())
        column = pa.DictionaryArray.from_arrays(keys, values)
        column = pa.ListArray.from_arrays(range(3001), column) if nest else column
        data = pa.table({"id": range(3000 * i, 3000 * i + 3000), "c": column})
        lance.write_dataset(data, path, mode="append" if i else "create", data_storage_version=version)


@pytest.mark.parametrize(("version", "nest"), [("2.0", False), ("2.1", False), ("2.1", True), ("2.2", False)])
@pytest.mark.parametrize("mode", ["reencode", "try_binary_copy"])
def test_small_dictionary_keys_can_number_every_new_fragment(version, nest, mode, compact, tmp_path):
    write_categories(tmp_path, version, [[f"{i // 3}-{j}" for j in range(100)] for i in range(6)], nest)
    before = lance.dataset(tmp_path).to_table().to_pylist()
    assert "stay apart" in compact.json(dataset=tmp_path, compaction_mode=mode)["warnings"][0]
    assert sizes_of(tmp_path) == [9000, 9000]
    assert lance.dataset(tmp_path).to_table().to_pylist() == before
    stock("14", tmp_path, "assert len(lance.dataset(path).to_table()) == 18000")


def test_categories_keep_their_order(compact, tmp_path):
    write_categories(tmp_path, "2.1", [["low", "mid", "high"]] * 2)
    compact(dataset=tmp_path)
    assert lance.dataset(tmp_path).to_table()["c"].chunk(0).dictionary.to_pylist() == ["low", "mid", "high"]


@pytest.mark.parametrize(
    "setting",
    [
        "data_storage_version=stable",
        "materialize_deletions_threshold=.5",
        "materialize_deletions_threshold=1.5",
    ],
)
def test_config_that_stock_takes(setting, compact, tmp_path):
    write_sizes(tmp_path, [10, 10]).update_config(dict([f"lance.compaction.{setting}".split("=")]))
    compact_and_compare(compact, tmp_path)
