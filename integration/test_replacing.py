"""Which index a build takes the place of, and what it keeps of that one."""

import lance
import pyarrow as pa
import pytest
import tables
import vectors
from commands import files_of
from judge import assert_agrees


def indexes(table):
    return {index.name: index.index_type for index in lance.dataset(table).describe_indices()}


@pytest.mark.parametrize("other", ["INVERTED", "NGRAM"])
def test_an_index_for_other_queries_stays(buildindex, tmp_path, other):
    dataset = tables.write(tmp_path, pa.table({"title": ["red fox", "blue hen", None]}), 1)
    dataset.create_scalar_index("title", other)
    theirs = indexes(tmp_path)
    for kind, name in [("btree", "BTree"), ("bitmap", "Bitmap")]:
        assert buildindex.json(dataset=tmp_path, column="title", type=kind)["name"] == "title_idx_2"
        assert indexes(tmp_path) == theirs | {"title_idx_2": name}
    assert_agrees(tmp_path, "title", name="title_idx_2")
    assert buildindex.json(dataset=tmp_path, column="title", incremental=True)["name"] == "title_idx_2"

    segment = buildindex(dataset=tmp_path, column="title", type="btree", uncommitted=True)
    before = files_of(tmp_path)
    assert "different queries" in buildindex.fails(
        dataset=tmp_path, column="title", type="btree", name="title_idx"
    )
    assert "different queries" in buildindex.fails(
        "commit", "-", dataset=tmp_path, name="title_idx", stdin=segment
    )
    assert files_of(tmp_path) == before


def test_a_build_names_the_settings_that_it_loses(buildindex, tmp_path):
    dataset = tables.write(tmp_path, pa.table({"title": ["red fox", "fox red"]}), 1)
    build = {"dataset": tmp_path, "column": "title", "type": "inverted"}
    dataset.create_scalar_index("title", "INVERTED")
    assert buildindex.run(**build).stderr == ""

    lance.dataset(tmp_path).create_scalar_index("title", "INVERTED", with_position=True, stem=False)
    [warning] = buildindex.json(**build)["warnings"]
    assert warning.endswith("again with --with_position=true --stem=false")
    assert buildindex.run(*warning.split()[-2:], **build).stderr == ""
    assert lance.dataset(tmp_path).to_table(full_text_query='"red fox"')["title"].to_pylist() == ["red fox"]
    assert buildindex.run("--with_position=false", "--stem", **build).stderr == ""


def test_an_index_on_another_column_stays(buildindex, tmp_path):
    tables.write(tmp_path, tables.rows(10), 1).create_scalar_index("id", "BTREE", name="key_idx")
    assert buildindex.json(dataset=tmp_path, column="key", type="btree")["name"] == "key_idx_2"
    assert_agrees(tmp_path, "id", name="key_idx")


@pytest.mark.parametrize("old", ["IVF_FLAT", "IVF_HNSW_SQ"])
def test_a_rebuild_keeps_the_metric(buildindex, tmp_path, old):
    vectors.write(tmp_path, vectors.clustered(500))
    lance.dataset(tmp_path).create_index("v", old, metric="cosine", num_partitions=2)
    common = {"dataset": tmp_path, "column": "v", "type": "ivf_sq"}
    summary = buildindex.json(**common)
    assert (summary["metric"], summary["replaced_metric"], summary["replaced"]) == ("cosine", "cosine", 1)
    assert vectors.segments_of(tmp_path)[0]["metric_type"] == "cosine"
    assert "replaced 1 segment of type ivf_sq with metric cosine" in buildindex(metric="dot", **common)
    assert vectors.segments_of(tmp_path)[0]["metric_type"] == "dot"


def test_a_commit_warns_of_another_metric(buildindex, tmp_path):
    vectors.write(tmp_path, vectors.clustered(500))
    common = {"dataset": tmp_path, "column": "v", "type": "ivf_flat"}
    buildindex(name="mine", metric="cosine", **common)
    for flags, warning in [({"name": "mine"}, ""), ({}, "had the metric cosine, and now has l2")]:
        segment = buildindex(uncommitted=True, **flags, **common)
        done = buildindex.run("commit", "-", dataset=tmp_path, name="mine", stdin=segment)
        assert done.returncode == 0 and warning in done.stderr and bool(warning) == bool(done.stderr)
