"""Names and values from files reach neither a place outside the table nor a terminal as they are."""

import json
import shutil

import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tables
from commands import files_of

ODD = "a\x1b[2J\x07\r\x9b\u202eb"


@pytest.mark.parametrize("absolute", [False, True])
def test_names_cannot_lead_outside_the_table(buildindex, mergecolumns, plansplits, tmp_path, absolute):
    table, outside = tmp_path / "t.lance", tmp_path / "outside"
    dataset = tables.write(table, tables.rows(100), 1)
    outside.mkdir()
    victim = shutil.copy(*table.glob("data/*"), outside / "victim.lance")
    pq.write_table(tables.rows(100), outside / "input.parquet")
    before = files_of(outside)

    def way_out(folders):
        return str(outside) if absolute else "../" * folders + "outside"

    segment = json.loads(buildindex(dataset=table, column="key", type="btree", uncommitted=True))
    file = {"name": f"{way_out(3)}/victim.lance", "size": victim.stat().st_size}
    for edit, cause in [
        ({"files": [*segment["files"], file]}, "leads outside"),
        ({"uuid": way_out(2)}, "UUID"),
    ]:
        for call in (["commit", "--name", "key_idx"], ["merge"]):
            assert cause in buildindex.fails(*call, "-", dataset=table, stdin=json.dumps(segment | edit))

    fragment = dataset.get_fragment(0).metadata.to_json()
    fragment["files"][0]["path"] = f"{way_out(2)}/victim.lance"
    fragments = [lance.FragmentMetadata.from_json(json.dumps(fragment))]
    lance.LanceDataset.commit(table, lance.LanceOperation.Overwrite(dataset.schema, fragments), 1)
    assert "leads outside" in buildindex.fails(dataset=table, column="key", type="btree")
    assert "leads outside" in mergecolumns.fails(
        dataset=table, input=outside / "input.parquet", on="id", update=True
    )
    planned = plansplits.run(dataset=table, max_row_count=50)
    read = plansplits.run("read", "-", stdin=planned.stdout, format="csv", output=tmp_path / "rows")
    assert "leads outside" in planned.stderr + read.stderr
    buildindex("clean", dataset=table, remove=True)
    assert files_of(outside) == before


def test_control_characters_are_escaped(buildindex, mergecolumns, plansplits, tmp_path):
    table, source = tmp_path / "t.lance", tmp_path / ODD
    tables.write(table, pa.table({"id": [1, 2], ODD: [ODD, "x"], "s": [{ODD: [ODD]}] * 2}), 1)
    splits = plansplits(dataset=table)
    calls = [
        buildindex.run(dataset=table, column=ODD, type="bitmap", name=ODD),
        buildindex.run(dataset=table, column=ODD, type="btree", name=ODD),
        buildindex.run(dataset=table, column="s", type="btree"),
        buildindex.run("verify", dataset=table, name=ODD),
        buildindex.run("list", dataset=table),
        buildindex.run("list", dataset=table, json=True),
        buildindex.run("drop", dataset=table, name=ODD),
        plansplits.run(dataset=table),
        plansplits.run(dataset=table, filter=f"`{ODD}` = '{ODD}'", explain=True),
        plansplits.run(dataset=table, filter=f"id = '{ODD}'"),
        plansplits.run("read", "-", stdin=splits, format="table"),
        plansplits.run("read", "-", stdin=splits, format="jsonl"),
    ]
    for data, on in [({ODD: [ODD, ODD], "n": [1, 2]}, ODD), ({"id": [1], f"{ODD}2": [{ODD: 1}]}, "id")]:
        pq.write_table(pa.table(data), source)
        calls.append(mergecolumns.run(dataset=table, input=source, on=on))
    for done in calls:
        text = done.stdout + done.stderr
        assert "[2J" in text, (done.args, text)
        assert not set(text) & set("\x1b\x07\x9b\u202e"), (done.args, text)
