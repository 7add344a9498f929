"""The main job, on real data."""

import shutil

import lance
import pytest
import tables
from judge import KINDS, assert_agrees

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
