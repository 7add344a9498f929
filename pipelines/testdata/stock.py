"""Usage: stock.py create|append FOLDER, or stock.py judge JOB FOLDER...

A folder holds a table, an input for it, and whatever a job made of them.
"""

import sys
from pathlib import Path

import lance
import pyarrow as pa
import pyarrow.parquet as pq

sys.path.insert(0, str(Path(__file__).parents[2] / "integration"))
import judge  # noqa: E402
import tables  # noqa: E402
import vectors  # noqa: E402

COUNT = 400
POINTS = vectors.clustered(COUNT)
ROWS = tables.rows(COUNT).append_column("v", vectors.rows_of(POINTS)["v"])
LIVE = ROWS.slice(10)


def create(folder):
    dataset = tables.write(folder / "table", ROWS, 2)
    dataset.delete("id < 10")
    dataset.create_scalar_index("id", "BTREE")
    pq.write_table(pa.table({"id": ROWS["id"], "copy": ROWS["key"]}), folder / "input.parquet")
    (folder / "more").mkdir()
    for start in [0, 5]:
        pq.write_table(ROWS.slice(start, 5), folder / "more" / f"{start}.parquet")


def judge_new_version(job, dataset):
    if job == "mergecolumns":
        assert dataset.to_table(["copy"])["copy"].equals(LIVE["key"])
    elif job == "compact":
        judge.assert_agrees(dataset, "id")
    elif job == "ivf_pq":
        found = vectors.search(dataset, POINTS[20], k=COUNT, refine_factor=1)
        assert (found[0], sorted(found)) == (20, LIVE["id"].to_pylist())
    else:
        judge.assert_agrees(dataset, "key")


def append(folder):
    tables.append(folder / "table", ROWS.slice(0, 10))


def judge_maintained(folder):
    dataset = lance.dataset(folder / "table")
    dataset.validate()
    assert dataset.to_table().sort_by("id").equals(ROWS)
    judge.assert_agrees(dataset, "id")


def judge_folder(job, folder):
    if job == "maintain":
        return judge_maintained(folder)
    for version in range(3, lance.dataset(folder / "table").version + 1):
        dataset = lance.dataset(folder / "table", version=version)
        dataset.validate()
        loaded = job == "load" and version > 3
        assert dataset.to_table(ROWS.column_names).equals(
            pa.concat_tables([LIVE, ROWS.slice(0, 10 * loaded)])
        )
        if version > 3 and not loaded:
            judge_new_version(job, dataset)
    if job == "export":
        assert pq.read_table(folder / "out").to_pylist() == LIVE.to_pylist()


if sys.argv[1] == "create":
    create(Path(sys.argv[2]))
elif sys.argv[1] == "append":
    append(Path(sys.argv[2]))
else:
    for name in sys.argv[3:]:
        print(name, flush=True)
        judge_folder(sys.argv[2], Path(name))
