"""JSON columns go in and come out as JSON."""

import csv
import io
import json

import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from commands import files_of

TEXTS = ['{"n": 1, "lang": "é,\\"x"}', None, "null", '[1.50, {"b":-300,"a":{}}]', '{"n":2}']


def documents(texts=TEXTS):
    """JSON as a column, in a struct and in a list."""
    values = pa.array(texts, pa.json_())
    return pa.table(
        {
            "id": range(len(texts)),
            "meta": values,
            "outer": pa.StructArray.from_arrays([values], ["inner"]),
            "many": pa.ListArray.from_arrays(range(len(texts) + 1), values),
        }
    )


def save(form, data, path):
    if form == "parquet":
        pq.write_table(data, path, store_schema=False)
    elif form == "lance":
        lance.write_dataset(data, path)
    else:
        with pa.ipc.new_file(path, data.schema) as out:
            out.write_table(data)
    return path


@pytest.mark.parametrize(("form", "version"), [("parquet", "2.0"), ("arrow", "2.1"), ("lance", "2.2")])
def test_add_then_update(mergecolumns, tmp_path, form, version):
    path = tmp_path / "t"
    lance.write_dataset(documents().select(["id"]), path, max_rows_per_file=3, data_storage_version=version)
    changed = ['{"n":2}', '"text"']
    for given, texts, flags in [(TEXTS, TEXTS, {}), (changed, changed + TEXTS[2:], {"update": True})]:
        source = save(form, documents(given), tmp_path / f"in{len(given)}")
        summary = mergecolumns.json(dataset=path, input=source, on="id", **flags)
        assert summary["columns"][0] == {"name": "meta", "type": "json"}
        stock = lance.write_dataset(documents(texts), tmp_path / f"stock{len(given)}")
        assert lance.dataset(path).to_table() == stock.to_table()
    assert lance.dataset(path).to_table(filter="json_get_int(meta, 'n') = 2")["id"].to_pylist() == [0, 4]


def test_from_plain_text(mergecolumns, tmp_path):
    path, source = tmp_path / "t", tmp_path / "in"
    lance.write_dataset(pa.table({"id": range(4)}), path)
    source.write_text('id,meta\n0,"{""n"": 0}"\n3,007x\n')
    flags = {"dataset": path, "input": source, "on": "id"}
    before = files_of(path)
    assert 'whose id is 3, field "meta" takes JSON' in mergecolumns.fails(column_type="meta=json", **flags)
    assert files_of(path) == before
    source.write_text('id,meta\n0,"{""n"": 0}"\n3,1.50\n')
    mergecolumns(column_type="meta=json", **flags)
    source.write_text('{"id": 1, "meta": {"n": 1, "a": ["x", null]}}\n')
    mergecolumns(update=True, **flags)
    pq.write_table(pa.table({"id": [2], "meta": ['{"n": 2}']}), source)
    mergecolumns(update=True, **flags)
    found = lance.dataset(path).to_table({"meta": "meta", "n": "json_get_int(meta, 'n')"}, filter="id < 3")
    assert found.to_pydict() == {"meta": ['{"n":0}', '{"a":["x",null],"n":1}', '{"n":2}'], "n": [0, 1, 2]}
    assert lance.dataset(path).to_table()["meta"][3].as_py() == "1.5"


def test_the_binary_form_does_not_become_text(mergecolumns, tmp_path):
    lance.write_dataset(pa.table({"id": [0], "outer": [{"inner": "x"}]}), tmp_path / "t")
    flags = {"input": save("lance", documents(), tmp_path / "in"), "columns": "outer", "update": True}
    assert "fits only a JSON column" in mergecolumns.fails(dataset=tmp_path / "t", on="id", **flags)


def test_every_format_gives_text(plansplits, tmp_path):
    data = documents()
    entries = pa.MapArray.from_arrays(range(6), pa.array(list("abcde")), data["meta"].chunk(0))
    ds = lance.write_dataset(data.append_column("map", entries), tmp_path / "t", data_storage_version="2.2")
    want = ds.to_table(filter="id != 4")
    splits = plansplits(dataset=tmp_path / "t", filter="id != 4")

    def exported(form):
        plansplits("read", "-", stdin=splits, format=form, output=tmp_path / form)
        (file,) = (tmp_path / form).iterdir()
        return file

    assert pa.ipc.open_stream(exported("arrow")).read_all() == want
    parquet = pq.ParquetFile(exported("parquet"))
    assert parquet.read().to_pylist() == want.to_pylist()
    assert [column.logical_type.type for column in parquet.schema][1:] == ["JSON"] * 3 + ["STRING", "JSON"]
    lines = [json.loads(line) | {"map": None} for line in exported("jsonl").read_text().splitlines()]
    assert lines == [row | {"map": None} for row in want.to_pylist()]
    rows = csv.DictReader(io.StringIO(plansplits("read", "-", stdin=splits, format="csv")))
    assert [row["meta"] or None for row in rows] == want["meta"].to_pylist()
    assert want["meta"][3].as_py() in plansplits("read", "-", stdin=splits)
