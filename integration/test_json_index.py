"""An index on a path of a JSON column."""

import json

import lance
import pyarrow as pa
import pytest
import tables
from commands import files_of
from judge import assert_agrees, coverage_of, json_lines, uses_index
from lance.indices import IndexConfig
from releases import stock

N = "json_get_int(doc, 'n')"
FILTERS = [f"{N} > 9", f"{N} = 7", f"{N} IN (1, 12)", f"{N} IS NULL"]
OTHERS = [None, {}, {"n": None}, [{"n": 1}], 7, {"N": 7, "a": {"n": 7}}]


def documents(values, first=0):
    texts = [None if value is None else json.dumps(value) for value in values]
    return pa.table({"id": range(first, first + len(texts)), "doc": pa.array(texts, pa.json_())})


def rows(count, first=0):
    ids = range(first, first + count)
    return documents([OTHERS[i // 4 % 6] if i % 4 == 0 else {"n": i % 20, "s": f"k{i}"} for i in ids], first)


def stock_index(dataset, inner="btree", path="n"):
    dataset.create_scalar_index("doc", IndexConfig("json", {"target_index_type": inner, "path": path}))


@pytest.fixture
def build(buildindex, tmp_path):
    return lambda **flags: buildindex.json(dataset=tmp_path, column="doc", type="json", **flags)


def test_segments_that_are_built_apart_choose_one_type(buildindex, tmp_path):
    tables.write(tmp_path, documents([{}, {"n": 9}, {"n": 10}, {"n": 100}]), 4)
    flags = {"dataset": tmp_path, "column": "doc", "type": "json", "path": "n", "uncommitted": True}
    segments = [buildindex(fragments=i, **flags) for i in range(4)]
    floats = buildindex(fragments=0, target_data_type="Float64", **flags)
    mixed = "".join([floats, *segments[1:]])
    assert "cannot mix" in buildindex.fails("commit", "-", dataset=tmp_path, name="doc_idx", stdin=mixed)
    buildindex("commit", "-", dataset=tmp_path, name="doc_idx", stdin="".join(segments))
    assert_agrees(tmp_path, "doc", FILTERS)
    assert lance.dataset(tmp_path).to_table(filter=f"{N} > 9")["id"].to_pylist() == [2, 3]
    assert "doc (n)" in buildindex("list", dataset=tmp_path)

    tables.append(tmp_path, rows(20, 4)).optimize.optimize_indices(num_indices_to_merge=4)
    assert coverage_of(tmp_path, "doc_idx") == [[0, 1, 2, 3, 4]]
    assert_agrees(tmp_path, "doc", FILTERS)


@pytest.mark.parametrize("inner", ["btree", "bitmap", "zonemap"])
def test_each_type_of_value_has_an_index_of_its_own(build, buildindex, tmp_path, inner):
    floats = [10, 2.5, -0.0, 0, 2**64 - 1, float("nan"), float("-inf"), None]
    values = [{"f": f, "b": i % 3 == 0, "s": "é" * i, "n": (-3) ** (5 * i)} for i, f in enumerate(floats)]
    tables.write(tmp_path, documents(values + OTHERS), 3)
    f, b, s = "json_get_float(doc, 'f')", "json_get_bool(doc, 'b')", "json_get_string(doc, 's')"
    filters = {
        "f": [f"{f} = 10.0", f"{f} = 0.0", f"{f} > 2.5", f"{f} < 0.0", f"{f} IS NULL"],
        "b": [f"{b} IS NULL"],
        "s": [f"{s} = ''", f"{s} >= 'éé'"],
        "n": [f"{N} = -243", f"{N} > 1", f"{N} < -1000000"],
    }
    names = [build(path=path, target_index_type=inner)["name"] for path in filters]
    assert names == ["doc_idx", "doc_idx_2", "doc_idx_3", "doc_idx_4"]
    for name, each in zip(names, filters.values(), strict=True):
        assert_agrees(tmp_path, "doc", each, name)
    assert_agrees(tmp_path, "doc", [b, f"NOT {b}", "json_get_float(doc, 'n') > 1.5"], must_use=False)
    buildindex("verify", dataset=tmp_path, name="doc_idx")


def test_an_index_replaces_only_one_on_its_path(build, buildindex, tmp_path):
    tables.write(tmp_path, rows(40), 2)
    stock_index(lance.dataset(tmp_path))
    flags = {"dataset": tmp_path, "column": "doc", "type": "json", "path": "s"}
    segment = buildindex(uncommitted=True, **flags)
    assert json_lines(segment)[0]["name"] == "doc_idx_2"
    assert 'on the path "n"' in buildindex.fails(
        "commit", "-", dataset=tmp_path, name="doc_idx", stdin=segment
    )
    assert 'on the path "n"' in buildindex.fails(name="doc_idx", **flags)
    assert [build(path=path)["name"] for path in "sns"] == ["doc_idx_2", "doc_idx", "doc_idx_2"]

    whole = buildindex.json(dataset=tmp_path, column="doc", type="btree")
    assert whole["name"] == "doc_idx_3"
    assert "no JSON filter will use" in whole["warnings"][0]
    tables.append(tmp_path, rows(20, 40))
    assert buildindex.json(dataset=tmp_path, column="doc", path="s", incremental=True)["name"] == "doc_idx_2"
    assert_agrees(tmp_path, "doc", ["json_get_string(doc, 's') = 'k41'"], "doc_idx_2")


@pytest.mark.parametrize("inner", ["btree", "bitmap", "zonemap"])
@pytest.mark.parametrize("stable", [False, True])
def test_stocks_segment_is_refreshed_and_compacted(buildindex, compact, tmp_path, inner, stable):
    stock_index(tables.write(tmp_path, rows(400), 4, enable_stable_row_ids=stable), inner)
    tables.append(tmp_path, rows(100, 400)).delete("id % 7 = 0")
    buildindex(dataset=tmp_path, name="doc_idx", incremental=True)
    assert_agrees(tmp_path, "doc", FILTERS)
    # Stock Lance can optimise any JSON index that is up to date.
    lance.dataset(tmp_path).optimize.optimize_indices()
    compact(dataset=tmp_path)
    assert coverage_of(tmp_path, "doc_idx") == [[5]]
    buildindex("verify", dataset=tmp_path, name="doc_idx")
    assert_agrees(tmp_path, "doc", FILTERS)


def test_with_lance_14(buildindex, compact, tmp_path):
    cases = [("plain", "btree"), ("plain", "zonemap"), ("stable", "bitmap"), ("stable", "zonemap")]
    paths = [tmp_path / "-".join(case) for case in cases]
    for path in paths:
        tables.write(path, rows(200), 2, enable_stable_row_ids="stable" in path.name)
    each = f"for table in {list(map(str, paths))}"
    config = "lance.indices.IndexConfig('json', {'target_index_type': table.split('-')[-1], 'path': 'n'})"
    stock(
        "14",
        tmp_path,
        f"{each}:\n"
        f"  lance.dataset(table).create_scalar_index('doc', {config})\n"
        "  lance.write_dataset(lance.dataset(table).to_table(), table, mode='append').delete('id = 7')",
    )
    *sound, lossy = paths
    assert "loses rows" in buildindex.fails(dataset=lossy, name="doc_idx", incremental=True)
    assert "cannot be remapped" in compact.json(dataset=lossy)["warnings"][0]
    flags = {"dataset": lossy, "column": "doc", "type": "json", "path": "n"}
    assert "loses rows" in buildindex.fails(target_index_type="zonemap", **flags)
    assert "cannot maintain" in buildindex.fails(**flags)
    assert (
        "any function but json_get_int" in buildindex.json(target_index_type="bitmap", **flags)["warnings"][1]
    )
    for path in sound:
        buildindex(dataset=path, name="doc_idx", incremental=True)
        compact(dataset=path)
        assert buildindex.json("verify", dataset=path, name="doc_idx")["uncovered_rows"] == 0
        assert_agrees(path, "doc", FILTERS)
    stock("14", tmp_path, f"{each}:\n  judge.assert_agrees(table, 'doc', {FILTERS})")

    buildindex(lance_version=15, **flags)
    with pytest.raises(AssertionError, match="cannot be written by this version"):
        stock("14", lossy, "lance.dataset(path).delete('id = 1')")


def test_a_path_that_no_filter_uses(build, buildindex, tmp_path):
    data = rows(50)
    data = data.append_column("outer", data.select(["doc"]).to_struct_array())
    stock_index(tables.write(tmp_path, data, 2), path="$.a.n")
    buildindex("verify", dataset=tmp_path, name="doc_idx")
    assert "no filter of Lance 15 will use" in build(path="$.a.n")["warnings"][0]
    assert build(path="$.n")["warnings"][0].endswith("give --path n")
    assert not build(path="n").get("warnings")
    assert_agrees(tmp_path, "doc", FILTERS, "doc_idx_3")
    nested = buildindex.json(dataset=tmp_path, column="outer.doc", type="json", path="n")
    assert "nested in another column" in nested["warnings"][0]
    assert not uses_index(lance.dataset(tmp_path), "json_get_int(`outer`.doc, 'n') = 1", nested["name"])


def test_bad_input_changes_nothing(buildindex, tmp_path):
    data = documents([{"n": 1, "mixed": 1, "list": [1], "price": 1}, {"mixed": "1", "price": 1.5}])
    tables.write(tmp_path, data.append_column("text", [[b'{"n": 1}'] * 2]), 2)
    before = files_of(tmp_path)
    for flags, code, cause in [
        ({}, 2, "give --path"),
        ({"path": "a[*]"}, 2, "is not supported"),
        ({"path": "n", "target_index_type": "ngram"}, 2, '"ngram" is not supported'),
        ({"path": "n", "target_data_type": "Int8"}, 2, '"Int8" is not supported'),
        ({"path": "n", "target_index_parameters": '{"rows_per_zone": 5}'}, 2, "no setting"),
        ({"path": "n", "column": "id"}, 1, "takes a JSON column"),
        ({"path": "n", "column": "text"}, 1, "not in the binary form"),
        ({"path": "typo"}, 1, "no row has a value"),
        ({"path": "list"}, 1, "an array or an object"),
        ({"path": "mixed"}, 1, "all must have one type"),
        ({"path": "price", "target_data_type": "Int64"}, 1, "--target_data_type Float64"),
    ]:
        flags = {"dataset": tmp_path, "column": "doc", "type": "json", "work_dir": tmp_path.parent} | flags
        assert cause in buildindex.fails(code=code, **flags)
    assert files_of(tmp_path) == before
