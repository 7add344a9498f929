"""Names and values from files reach neither a place outside the table nor a terminal as they are."""

import contextlib
import json
import os
import pty
import shutil
import subprocess
import tty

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


def on_a_terminal(command, *args, **flags):
    """Returns all that a call shows there."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    argv, shown = command.argv(*args, **flags), b""
    with subprocess.Popen(argv, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "dumb"}):
        os.close(theirs)
        with contextlib.suppress(OSError):  # Linux's way to say that the other end has closed
            while more := os.read(ours, 1 << 16):
                shown += more
    os.close(ours)
    return shown.decode()


def test_control_characters_are_escaped(buildindex, mergecolumns, plansplits, tmp_path):
    table, splits, source = tmp_path / "t.lance", tmp_path / "splits", tmp_path / ODD
    tables.write(table, pa.table({"id": [1, 2], ODD: [ODD, "x"], "s": [{ODD: [ODD]}] * 2}), 1)
    splits.write_text(plansplits(dataset=table))
    pq.write_table(pa.table({ODD: [ODD, ODD], "id": [1, 2], f"{ODD}2": [{ODD: 1}] * 2}), source)

    def check(command, *args, **flags):
        text = on_a_terminal(command, *args, **flags)
        assert "[2J" in text and not set(text) & set("\x1b\x07\r\x9b\u202e"), (args, flags, text)
        return text

    check(buildindex, dataset=table, column=ODD, type="bitmap", name=ODD)
    check(buildindex, dataset=table, column="s", type="btree")
    check(buildindex, "verify", dataset=table, name=ODD)
    check(buildindex, "list", dataset=table)
    assert json.loads(check(buildindex, "list", dataset=table, json=True))[0]["name"] == ODD
    check(plansplits, dataset=table)
    check(plansplits, dataset=table, filter=f"`{ODD}` = '{ODD}'", explain=True)
    check(plansplits, dataset=table, filter=f"id = '{ODD}'")
    check(buildindex, "drop", dataset=table, name=ODD)
    for form in ("table", "csv", "jsonl"):
        check(plansplits, "read", splits, format=form)
    for key in (ODD, "id"):
        check(mergecolumns, dataset=table, input=source, on=key, columns=f"{ODD}2")
