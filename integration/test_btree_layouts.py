"""B-trees that earlier Lance releases built, and that the current one still reads."""

import json
import uuid

import lance
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import splitting
import tables
from judge import assert_agrees, filters_on
from lance.file import LanceFileWriter

PAGE = 100


def write_file(path, rows, **metadata):
    rows = rows.replace_schema_metadata(metadata)
    with LanceFileWriter(str(path), rows.schema) as writer:
        writer.write_batch(rows)


def add_btree(table, cuts):
    """Commits a version 0 index, which holds row ids. With cuts it has a file for each range."""
    dataset, name = lance.dataset(table), str(uuid.uuid4())
    folder = table / "_indices" / name
    entries = dataset.to_table(["key"], with_row_id=True).rename_columns(["values", "ids"])
    entries = pa.concat_tables(
        [entries.filter(pc.field("values").is_null()), entries.drop_null().sort_by("values")]
    )
    pages, parts = [], []
    for number, (start, end) in enumerate(zip([0, *cuts], [*cuts, len(entries)], strict=True)):
        part = entries[start:end]
        write_file(folder / (f"part_{number << 32}_" * bool(cuts) + "page_data.lance"), part)
        own = [part["values"][at : at + PAGE].to_pylist() for at in range(0, len(part), PAGE)]
        pages, parts = pages + own, [*parts, [number << 32, len(own)]]
    lookup = {
        "min": [page[0] for page in pages],
        "max": [page[-1] for page in pages],
        "null_count": pa.array([page.count(None) for page in pages], pa.uint32()),
        "page_idx": pa.array(range(len(pages)), pa.uint32()),
    }
    ranges = {"range_partitioned": "true", "page_num_per_range_partition": json.dumps(parts)} if cuts else {}
    write_file(folder / "page_lookup.lance", pa.table(lookup), batch_size=str(PAGE), **ranges)
    fragments = {fragment.fragment_id for fragment in dataset.get_fragments()}
    details = ("/lance.table.BTreeIndexDetails", b"")
    index = lance.Index(name, "key_idx", [1], dataset.version, fragments, 0, index_details=details)
    lance.LanceDataset.commit(table, lance.LanceOperation.CreateIndex([index], []), dataset.version)


@pytest.mark.parametrize(
    "stable, cuts", [(False, [150, 1234, 2000]), (True, [])], ids=["a file for each range", "stable row ids"]
)
def test_an_old_btree_is_searched_verified_and_refreshed(buildindex, plansplits, tmp_path, stable, cuts):
    tables.write(tmp_path, tables.rows(3000), 3, enable_stable_row_ids=stable)
    add_btree(tmp_path, cuts)
    lance.dataset(tmp_path).delete("id % 7 = 0")
    assert_agrees(tmp_path, "key")
    buildindex("verify", dataset=tmp_path, name="key_idx")
    for condition in filters_on("key", 0, 21, 49):
        wanted = lance.dataset(tmp_path).to_table(["id"], filter=condition, use_scalar_index=False)
        splits = splitting.plan(plansplits, tmp_path, filter=condition, columns="id")
        assert sum(split["rows"] for split in splits) == len(wanted), "the index alone should choose the rows"
        assert splitting.read(plansplits, splits)["id"].equals(wanted["id"])

    tables.append(tmp_path, tables.rows(500, first=3000))
    assert buildindex.json(dataset=tmp_path, column="key", type="btree", incremental=True)["rows_read"] == 500
    assert_agrees(tmp_path, "key")
    buildindex("verify", dataset=tmp_path, name="key_idx")
