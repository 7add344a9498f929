"""A short cycle with each release of Lance: it writes, we work, and it queries, writes and optimises."""

import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from judge import KINDS, segments_of
from releases import RELEASES, stock


def write(release, path, stable):
    options = f"max_rows_per_file=500, enable_stable_row_ids={stable}"
    stock(release, path, f"lance.write_dataset(rows(0, 2000), path, {options}).delete('id % 7 = 0')")


def versions(path, kind):
    return {segment.index_version for segment in segments_of(path, f"{kind}_idx")}


CHANGE = """
check({kinds})
assert lance.dataset(path).to_table(filter="score IS NOT NULL")["id"].to_pylist() == [1, 600]
lance.write_dataset(rows(2000, 500), path, mode="append")
lance.dataset(path).delete("id % 13 = 0")
check({kinds})
"""

OPTIMISE = """
check({kinds})
lance.dataset(path).optimize.optimize_indices(num_indices_to_merge=10)
lance.dataset(path).optimize.compact_files(target_rows_per_fragment=5000)
check({kinds}, optional=["zonemap"])
# With stable row ids, Lance 8 fails here on a vector index of its own too.
names = [f"{{kind}}_idx" for kind in {kinds}] + ["v_idx"] * (release != "8")
lance.dataset(path).optimize.optimize_indices(index_names=names)
check({kinds})
"""


@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize("release", RELEASES)
def test_cycle(buildindex, mergecolumns, compact, cleanup, tmp_path, release, stable):
    path = tmp_path / "t.lance"
    write(release, path, stable)
    kinds = [kind for kind in KINDS if (release, stable, kind) != ("8", True, "zonemap")]
    for kind in kinds:
        assert "warnings" not in buildindex.json(dataset=path, column=kind, type=kind)
    buildindex(dataset=path, column="v", type="ivf_flat", num_partitions=4)
    pq.write_table(pa.table({"id": [1, 600], "score": [0.5, 1.5]}), tmp_path / "scores.parquet")
    mergecolumns(dataset=path, input=tmp_path / "scores.parquet", on="id")
    stock(release, path, CHANGE.format(kinds=kinds))
    for column in [*kinds, "v"]:
        assert buildindex.json(dataset=path, name=f"{column}_idx", incremental=True)["rows_read"] > 0
    assert compact.json(dataset=path, target_rows_per_fragment=900)["fragments_added"] == 2
    cleanup(dataset=path, older_than="0s")
    stock(release, path, f"check({kinds})")
    stock(release, path, OPTIMISE.format(kinds=kinds))
    for column in [*kinds, "v"]:
        buildindex("verify", dataset=path, name=f"{column}_idx")


@pytest.mark.parametrize(("release", "want"), [("judge", [1, 1, 1]), ("14", [1, 0, 0]), ("8", [0, 0, 0])])
def test_index_versions_suit_the_writer_or_the_flag(buildindex, tmp_path, release, want):
    write(release, tmp_path, stable=True)
    for kind, version in zip(KINDS, want, strict=True):
        summary = buildindex.json(dataset=tmp_path, column=kind, type=kind)
        assert versions(tmp_path, kind) == {version}
        warns = (release, kind) == ("8", "zonemap")
        assert (
            any("Lance 8" in text and "loses rows" in text for text in summary.get("warnings", [])) == warns
        )
        for asked, version in [(13, 0), (15, 1)]:
            buildindex(dataset=tmp_path, column=kind, type=kind, lance_version=asked)
            assert versions(tmp_path, kind) == {version}
    lance.write_dataset(lance.dataset(tmp_path).head(5), tmp_path, mode="append")
    error = buildindex.fails(dataset=tmp_path, name="btree_idx", incremental=True, lance_version=13)
    assert "index version 1, which Lance 13 cannot use" in error


@pytest.mark.parametrize("kind", KINDS)
def test_an_older_writer_does_no_harm_to_a_newer_index(buildindex, tmp_path, kind):
    write("judge", tmp_path, stable=True)
    buildindex(dataset=tmp_path, column=kind, type=kind)
    compact = """
try:
    lance.dataset(path).optimize.compact_files(target_rows_per_fragment=5000)
except (OSError, ValueError, NotImplementedError):
    pass  # refusing is harmless too
"""
    stock("14", tmp_path, compact)
    check = f"""
if lance.dataset(path).describe_indices():
    judge.assert_agrees(path, {kind!r}, must_use=False)
"""
    stock("judge", tmp_path, check)
