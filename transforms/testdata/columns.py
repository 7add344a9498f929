"""Stock Lance's side of the races with a merge of columns.

Usage: columns.py FOLDER make|race|check. The folder gets a table for each race, and inputs.
"""

import datetime
import sys
from pathlib import Path

import lance
import pyarrow as pa
import pyarrow.parquet as pq

folder, step = Path(sys.argv[1]), sys.argv[2]


def rows(ids):
    return pa.table({"id": ids, "old": [0] * len(ids)})


def append(ds):
    ds.insert(rows([100]))


def clean_up(ds):
    append(ds)
    ds.insert(rows([101]))
    ds.cleanup_old_versions(datetime.timedelta(0))


def hidden_compaction(ds):
    ds.optimize.compact_files()
    clean_up(ds)


def rewrite(ds, column):
    fragment, fields = ds.get_fragment(0).update_columns(
        pa.table({"_rowid": pa.array([1], "uint64"), column: [77]})
    )
    change = lance.LanceOperation.Update(updated_fragments=[fragment], fields_modified=fields)
    lance.LanceDataset.commit(ds.uri, change, read_version=ds.version)


# The input sets the ids below 20, which are the first two fragments of three.
RACES = {
    "append": append,
    "delete": lambda ds: ds.delete("id = 3 OR id BETWEEN 10 AND 19"),
    "index": lambda ds: ds.create_scalar_index("old", "BTREE"),
    "clean-up": clean_up,
    "update of other rows": lambda ds: ds.update({"old": "0"}, "id = 25"),
    "update": lambda ds: ds.update({"old": "5"}, "id = 5"),
    "compaction": lambda ds: ds.optimize.compact_files(),
    "hidden compaction": hidden_compaction,
    "key rewritten": lambda ds: rewrite(ds, "id"),
    "old rewritten": lambda ds: rewrite(ds, "old"),
    "column added": lambda ds: ds.add_columns({"other": "id"}),
    "late writers": lambda ds: None,
}

for column in ["new", "old"]:
    if step == "make":
        pq.write_table(pa.table({"id": range(20), column: range(1000, 1020)}), folder / f"{column}.parquet")
    for name, race in RACES.items():
        path = folder / column / name
        if step == "make":
            lance.write_dataset(rows(range(30)), path, max_rows_per_file=10)
        elif step == "race":
            race(lance.dataset(path))
        else:
            if name == "late writers":
                append(lance.dataset(path, version=1))
                assert lance.dataset(path).count_rows() == 31
            ds = lance.dataset(path)
            ds.validate()
            if not (folder / column / f"{name}.merged").exists():
                assert "new" not in ds.schema.names and ds.count_rows("old >= 1000") == 0, name
                continue
            unmatched = None if column == "new" else 0
            for row in ds.to_table().to_pylist():
                assert row[column] == (1000 + row["id"] if row["id"] < 20 else unmatched), (name, row)
            assert ds.count_rows(f"{column} >= 1000") == {"delete": 9, "key rewritten": 19}.get(name, 20), (
                name
            )
