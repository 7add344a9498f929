"""A LanceDB table that `maintain` keeps night after night, beside a twin that optimize() keeps."""

import datetime
import shutil

import lance
import numpy as np
import pyarrow.compute as pc
import pytest
from judge import assert_agrees
from soaking import LONG, count

from bench import items

# The short form changes more in a night, so that it gets as far as merging the first segments.
NIGHTS, ROWS, SHARE = (60, 20_000, 0.01) if LONG else (6, 3000, 0.1)
TARGETS = [2048, 1 << 20] if LONG else [1024]


def check_filters(dataset, night, first_new):
    changed = f"changed >= {night * 10**9}"
    updated = dataset.to_table(["id"], filter=f"{changed} AND id < {first_new}")["id"].to_pylist()
    some = ", ".join(map(str, updated))
    assert_agrees(dataset, "id", [f"id IN ({some})", f"id < {ROWS // 2}", f"id >= {ROWS // 2}"])
    assert_agrees(dataset, "kind", [f"kind = 'kind-{night % 50}'", "kind < 'kind-3'"])
    assert_agrees(dataset, "changed", [changed, f"changed < {10**9}", "changed IS NULL"])
    labels = [f"label-{i}" for i in range(night, night + 40)]
    assert_agrees(dataset, "labels", [f"array_has_any(labels, {labels})", "array_has(labels, 'label-7')"])


def check_text(dataset, rows, night):
    for word in ["w0x", f"w{night}x"]:
        found = dataset.to_table(["id", "_score"], full_text_query=word, fast_search=True)["id"]
        assert found.sort().equals(rows.filter(pc.match_substring(rows["text"], word))["id"]), word


def check_vectors(dataset, rows, night):
    def search(query, k):
        nearest = {"column": "vector", "q": query, "k": k, "nprobes": 1000}
        return dataset.to_table(["id", "_distance"], nearest=nearest, fast_search=True)["id"]

    assert search(np.zeros(items.DIMENSIONS), 2 * len(rows)).sort().equals(rows["id"])
    # An updated row is found by its new vector. The codes tell clusters apart, not the rows of one.
    two_clusters = 2 * len(rows) // len(items.CENTRES)
    for row in rows.filter(pc.field("changed") >= night * 10**9).slice(0, 3).to_pylist():
        assert row["id"] in search(row["vector"], two_clusters).to_pylist()


@pytest.mark.filterwarnings("ignore:optimize.cleanup_older_than")
@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize("target", TARGETS)
def test_nights(maintain, status, tmp_path, target, stable):
    ours, twin = tmp_path / "ours", tmp_path / "twin"
    table = ours / f"{items.NAME}.lance"
    items.create(ours, ROWS, stable)
    lance.dataset(table).update_config({"lance.compaction.target_rows_per_fragment": str(target)})
    assert lance.dataset(table).has_stable_row_ids == stable
    shutil.copytree(ours, twin)
    for night in range(1, NIGHTS + 1):
        first_new = pc.max(lance.dataset(table).to_table(["id"])["id"]).as_py() + 1
        for database in [ours, twin]:
            items.change(database, ROWS, night, SHARE)
        print(maintain(database=ours, older_than="0s"))
        items.open_table(twin).optimize(cleanup_older_than=datetime.timedelta(0))

        dataset = lance.dataset(table)
        dataset.validate()
        rows = dataset.to_table().sort_by("id")
        assert rows.equals(items.open_table(twin).to_arrow().sort_by("id"))
        indexes = dataset.describe_indices()
        assert [index.num_rows_indexed for index in indexes] == [len(rows)] * 6
        check_filters(dataset, night, first_new)
        check_text(dataset, rows, night)
        check_vectors(dataset, rows, night)
        assert sum(fragment.count_rows() < target // 2 for fragment in dataset.get_fragments()) <= 8
        assert max(len(index.segments) for index in indexes) <= 8
        assert len(dataset.versions()) == 1
        status(database=ours, check=True)
    maintain(database=ours, verify=True)
    items.open_table(ours).optimize()
    check_filters(lance.dataset(table), NIGHTS, first_new)
    count("nights maintained", NIGHTS)
