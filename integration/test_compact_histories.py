"""Compaction and clean-up of random tables, against stock Lance. LANCEBEAM_SEEDS sets how many."""

import datetime
import os
import shutil

import lance
import pytest
from histories import History, assert_indexes_agree, contents, coverage

SEEDS = range(int(os.environ.get("LANCEBEAM_SEEDS", "18")))


@pytest.mark.parametrize("seed", SEEDS)
def test_compaction_changes_no_row_and_no_answer(seed, buildindex, compact, tmp_path):
    h = History(tmp_path / "t.lance", seed, buildindex)
    h.index()
    for _ in range(3):
        h.change(5)
        rows, covered = contents(h.dataset), coverage(h.dataset)
        options = {"target_rows_per_fragment": h.rng.choice([100, 300, 5000])}
        options |= h.rng.choice([{}, {"compaction_mode": "try_binary_copy"}])
        groups = compact.json(dataset=h.path, explain=True, **options)["groups"]
        fragments = {f.fragment_id: f.to_table(["id"])["id"].to_pylist() for f in h.dataset.get_fragments()}
        moved = [i for group in groups for f in group["fragments"] for i in fragments[f]]

        summary = compact.json(dataset=h.path, **options)

        after = h.dataset
        after.validate()
        assert (summary["committed"], summary["rows"]) == (bool(groups), len(moved))
        assert "warnings" not in summary
        assert contents(after) == rows
        assert after.to_table(["id"])["id"].to_pylist()[len(rows) - len(moved) :] == moved
        assert coverage(after) == covered
        assert_indexes_agree(after)
        for name in covered:
            buildindex("verify", dataset=h.path, name=name)

    h.append()
    h.update()
    rows = contents(h.dataset)
    h.dataset.optimize.optimize_indices()
    # Stock Lance itself cannot remap at once while the table has a fragment-reuse index.
    deferred = any(index["name"] == "__lance_frag_reuse" for index in h.dataset.list_indices())
    h.dataset.optimize.compact_files(defer_index_remap=deferred)
    assert contents(h.dataset) == rows
    assert_indexes_agree(h.dataset)


def versions_of(path):
    return [version["version"] for version in lance.dataset(path).versions()]


def names_in(path):
    return {str(p.relative_to(path)) for p in path.rglob("*") if p.is_file() and "hint" not in p.name}


@pytest.mark.parametrize("seed", SEEDS)
def test_clean_up_keeps_what_stock_keeps(seed, buildindex, compact, cleanup, tmp_path):
    ours, aside = tmp_path / "t.lance", tmp_path / "aside"
    h = History(ours, seed, buildindex)
    h.change(6)
    branch, branch_name = None, h.rng.choice(["side", "team/side"])
    if h.rng.random() < 0.5:
        h.dataset.tags.create("kept", h.rng.choice(versions_of(ours)))
    if h.rng.random() < 0.5:
        branch = h.dataset.create_branch(branch_name)
        branch.delete("id < 9")
    compact(dataset=ours, target_rows_per_fragment=300)
    h.change(3)
    rows = {version: contents(lance.dataset(ours, version=version)) for version in versions_of(ours)}
    branch_rows = branch and contents(branch)
    retain = h.rng.choice([1, 2, 5])

    # A branch names its table by path, so stock Lance takes its turn in the same place.
    shutil.copytree(ours, aside)
    h.dataset.cleanup_old_versions(datetime.timedelta(0), retain, error_if_tagged_old_versions=False)
    stock_versions, stock_names = versions_of(ours), names_in(ours)
    shutil.rmtree(ours)
    shutil.copytree(aside, ours)
    preview = cleanup.json(dataset=ours, older_than="0s", retain_versions=retain, explain=True)
    assert names_in(ours) == names_in(aside)
    summary = cleanup.json(dataset=ours, older_than="0s", retain_versions=retain)

    assert versions_of(ours) == stock_versions
    assert names_in(ours) == stock_names or (branch and names_in(ours) > stock_names)
    gone = names_in(aside) - names_in(ours)
    assert {file["path"] for file in preview.get("files", [])} == gone
    assert summary["bytes_removed"] == sum((aside / name).stat().st_size for name in gone)
    for version in stock_versions:
        kept = lance.dataset(ours, version=version)
        kept.validate()
        assert contents(kept) == rows[version]
        assert_indexes_agree(kept)
    if branch:
        assert contents(h.dataset.checkout_version((branch_name, None))) == branch_rows
