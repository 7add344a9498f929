"""The main job, on real data."""

import shutil

import lance
import lancedb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import splitting
import tables
from judge import KINDS, assert_agrees
from lancedb.index import BTree

COLUMNS = ["flight", "dep_delay", "tailnum", "time_hour"]


@pytest.fixture(scope="module")
def flights(tmp_path_factory):
    path = tmp_path_factory.mktemp("flights") / "flights.lance"
    dataset = tables.write(path, tables.flights(), fragments=12)
    dataset.delete("day = 13 OR dest = 'MIA'")
    assert len(dataset.get_fragments()) == 12
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_indexes_agree_and_survive_stock_maintenance(buildindex, flights, tmp_path, kind):
    path = shutil.copytree(flights, tmp_path / "flights.lance")
    for column in COLUMNS:
        summary = buildindex.json(dataset=path, column=column, type=kind)
        assert summary["rows"] == lance.dataset(path).count_rows()
    assert sorted(p.name for p in path.iterdir()) == sorted(
        [p.name for p in flights.iterdir()] + ["_indices"]
    )

    def check(must_use=True):
        for column in COLUMNS:
            assert_agrees(path, column, must_use=must_use)

    check()
    tables.append(path, tables.flights().slice(1000, 5000))
    lance.dataset(path).delete("month = 3 OR carrier = 'AA'")
    check()
    lance.dataset(path).optimize.compact_files(target_rows_per_fragment=100_000)
    check(must_use=kind != "zonemap")  # stock Lance cannot remap a zone map
    lance.dataset(path).optimize.optimize_indices()
    check()
    for column in COLUMNS:
        buildindex("verify", dataset=path, name=f"{column}_idx")


class Writers:
    """pylance and LanceDB take turns to append, upsert, delete, index and optimise."""

    def __init__(self, path, spare):
        self.path, self.spare, self.turn = path, spare, 0

    def rows(self, start, count):
        rows, schema = self.spare.slice(start, count), lance.dataset(self.path).schema
        for field in list(schema)[rows.num_columns :]:
            rows = rows.append_column(field, pa.nulls(count, field.type))
        return rows

    def __call__(self):
        self.turn += 1
        new = self.rows(self.turn * 1000, 500)
        changed = self.rows(self.turn * 1000 + 400, 300)
        delay = changed.schema.get_field_index("dep_delay")
        changed = changed.set_column(delay, "dep_delay", pc.add(changed["dep_delay"], 0.5))
        gone = f"id % 97 = {self.turn}"
        if self.turn % 2:
            dataset = tables.append(self.path, new)
            dataset.merge_insert("id").when_matched_update_all().when_not_matched_insert_all().execute(
                changed
            )
            dataset.delete(gone)
            dataset.create_scalar_index("origin", "BITMAP")
            dataset.optimize.compact_files(target_rows_per_fragment=30_000)
            dataset.optimize.optimize_indices()
        else:
            table = lancedb.connect(self.path.parent).open_table(self.path.stem)
            table.add(new)
            table.merge_insert("id").when_matched_update_all().when_not_matched_insert_all().execute(changed)
            table.delete(gone)
            table.create_index("dest", config=BTree())
            table.optimize()
        tables.append(self.path, self.rows(self.turn * 1000 + 800, 100))  # for the next step to find


@pytest.mark.parametrize("stable", [False, True])
def test_every_job_between_stock_writers(buildindex, plansplits, mergecolumns, tmp_path, stable):
    path, data = tmp_path / "flights.lance", tables.flights()
    data = data.append_column("id", pa.array(range(len(data))))
    tables.write(path, data[:-10_000], 12, enable_stable_row_ids=stable)
    writers = Writers(path, data[-10_000:])
    kinds = {"flight": "btree", "dep_delay": "zonemap", "tailnum": "bitmap"}

    def check():
        for column in [*kinds, "origin"]:
            assert_agrees(path, column)

    writers()
    for column, kind in kinds.items():
        buildindex(dataset=path, column=column, type=kind, num_segments=2)
    check()
    writers()
    for column in [*kinds, "origin"]:
        assert buildindex.json(dataset=path, column=column, incremental=True)["rows_read"] >= 100
    check()
    writers()
    for column in [*kinds, "origin"]:
        assert buildindex.json("verify", dataset=path, name=f"{column}_idx")["ok"]
    writers()
    condition = "flight < 100 AND dep_delay > 30 AND origin = 'JFK'"
    got = splitting.read(plansplits, splitting.plan(plansplits, path, filter=condition))
    assert got.sort_by("id") == lance.dataset(path).to_table(
        filter=condition, use_scalar_index=False
    ).sort_by("id")
    assert len(plansplits.json(dataset=path, filter=condition, explain=True)["indexes"]) == 3
    writers()
    pq.write_table(pa.table({"id": data["id"], "twice": pc.multiply(data["id"], 2)}), tmp_path / "in.parquet")
    merged = mergecolumns.json(dataset=path, input=tmp_path / "in.parquet", on="id")
    assert (
        lance.dataset(path).count_rows("twice = id * 2")
        == merged["rows_matched"]
        == lance.dataset(path).count_rows()
    )
    writers()
    check()
    assert lance.dataset(path).count_rows("twice IS NULL") < 1000
