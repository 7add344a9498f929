"""What mergecolumns makes of its input files, with stock Lance as the judge."""

import base64
import csv
import datetime
import gzip
import io
import math
import subprocess
import sys

import lance
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from commands import files_of


class Merge:
    """Merges into a fresh table whose ids start at 1."""

    def __init__(self, command, folder):
        self.command, self.table, self.input = command, folder / "t.lance", folder / "in"
        self.reset(2)

    def reset(self, rows):
        lance.write_dataset(pa.table({"id": range(1, rows + 1)}), self.table, mode="overwrite")

    def flags(self, content, flags):
        if content is not None:
            self.input.write_bytes(content.encode() if isinstance(content, str) else content)
        return {"dataset": self.table, "input": self.input, "on": "id", **flags}

    def __call__(self, content=None, **flags):
        self.command(**self.flags(content, flags))
        return lance.dataset(self.table).to_table().drop_columns("id").to_pydict()

    def fails(self, content=None, **flags):
        before = files_of(self.table)
        message = self.command.fails(**self.flags(content, flags))
        assert files_of(self.table) == before
        assert "runtime error" not in message
        return message


@pytest.fixture
def merge(mergecolumns, tmp_path):
    return Merge(mergecolumns, tmp_path)


def put(folder, name, content):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        (folder / name).write_text(content)
    else:
        pq.write_table(pa.table(content), folder / name)


def arrow_bytes(data, new=pa.ipc.new_file):
    out = io.BytesIO()
    with new(out, data.schema) as writer:
        writer.write_table(data)
    return out.getvalue()


def parquet_bytes(data, **options):
    out = io.BytesIO()
    pq.write_table(data, out, **options)
    return out.getvalue()


def test_an_address_is_text_and_says_nothing_of_other_columns(merge):
    assert merge("id,ip,score\n1,192.168.100.200,1.250\n") == {
        "ip": ["192.168.100.200", None],
        "score": [1.25, None],
    }


@pytest.mark.parametrize(
    ("text", "flags", "value"),
    [
        ("id;a;v\n1;1,5;1.250", {"decimal": ","}, 1250),
        ("id,a,v\n1,25/03/2024,01/02/2024", {"date_order": "dmy"}, datetime.date(2024, 2, 1)),
        ("id,v\n1,612 345 678", {"column_type": "v=string"}, "612 345 678"),
        ("id,v\n1,612 345 678", {"column_type": "v=int64"}, 612345678),
    ],
)
def test_a_column_that_proves_nothing_is_asked_about(merge, text, flags, value):
    message = merge.fails(text)
    assert 'column "v"' in message and text[-5:] in message and f"--{next(iter(flags))}" in message
    assert merge(text, **flags)["v"] == [value, None]


def test_json_that_is_cut_short(merge):
    whole = '[{"id":1,"s":1.5},{"id":2,"s":NaN}]'
    assert "cut short" in merge.fails('[{"id":1,"s":1.5},{"id":2,"s":2.5},')
    assert "cut short" in merge.fails(gzip.compress(whole.encode())[:-4])
    first, second = merge(whole)["s"]
    assert first == 1.5 and math.isnan(second)


def test_a_row_that_looks_like_a_header(merge):
    assert merge("id,tags\n1,name;id;age\n") == {"tags": ["name;id;age", None]}


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_quoted_line_endings_are_kept(merge, ending):
    values, out = ["a\r" * 50, 'b\r\n"c"\n'], io.StringIO()
    writer = csv.writer(out, lineterminator=ending, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([("id", "v"), *enumerate(values, 1)])
    assert merge(out.getvalue()) == {"v": values}


@pytest.mark.parametrize(
    ("name", "log"),
    [
        ("Delta", "_delta_log/00000000000000000000.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
        ("Iceberg", "metadata/v1.metadata.json"),
    ],
)
def test_tables_with_dead_files_are_refused(merge, name, log):
    put(merge.input, f"table/{log}", "{}")
    put(merge.input, "table/data/p=1/a.parquet", {"id": [1], "v": ["dead"]})
    put(merge.input, "plain/a.parquet", {"id": [1], "v": ["live"]})
    for place in ["", "table", "table/data/p=1", "**/*.parquet", "table/data/*/*.parquet"]:
        assert name in merge.fails(input=merge.input / place), place
    assert merge(input=merge.input / "p*/*.parquet") == {"v": ["live", None]}


@pytest.mark.parametrize("form", ["parquet", "ipc", "csv"])
@pytest.mark.parametrize("by", [["shard", "city", "day"], ["id"], ["id", "shard", "city", "day", "zip"]])
def test_folder_names_are_columns(merge, form, by):
    data = {
        "shard": [1, 2],
        "city": ["a/b=é %", None if "city" in by else "c"],
        "day": [datetime.date(2024, 2, 1)] * 2,
        "zip": ["007", "10"],
        "v": [1.5, 2.5],
    }
    pyarrow.dataset.write_dataset(
        pa.table({"id": [1, 2], **data}),
        merge.input,
        format=form,
        partitioning=by,
        partitioning_flavor="hive",
    )
    assert merge() == data


def test_folder_names_beside_the_files_own_columns(merge):
    put(merge.input, "run=7/shard=1/a", {"id": [1], "shard": ["one"]})
    put(merge.input, "run=7/shard=2/a", {"id": [2], "shard": ["two"]})
    assert merge(input=merge.input / "run=7") == {"shard": ["one", "two"]}
    merge.reset(2)
    assert merge(columns="run", column_type="run=string") == {"run": ["7", "7"]}
    merge.reset(2)
    put(merge.input, "json/shard=1/a", '{"id":1,"v":1}')
    put(merge.input, "json/shard=x/a", '{"id":2,"v":2}')
    assert merge(input=merge.input / "json/*/a") == {"v": [1, 2], "shard": ["1", "x"]}


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_dictionaries_of_views_as_polars_writes_them(merge, new):
    words = pa.array(["short", "more than twelve bytes"], pa.string_view())
    kinds = pa.DictionaryArray.from_arrays(pa.array([1, None], pa.uint32()), words)
    data = pa.table(
        {"id": [1, 2], "kind": kinds, "kinds": pa.LargeListArray.from_arrays([0, 2, 2], kinds), "word": words}
    )
    assert merge(arrow_bytes(data, new)) == data.drop_columns("id").to_pydict()


def test_a_damaged_arrow_schema_in_parquet(merge):
    data = pa.table({"id": [1], "v": [1]})
    sound = parquet_bytes(data)
    stored = pq.read_metadata(io.BytesIO(sound)).metadata[b"ARROW:schema"]
    schema = bytearray(base64.b64decode(stored))
    schema[schema.index(b"\x02\x00\x00\x00") + 3] ^= 8  # the number of fields
    assert f"{merge.input}: it is damaged" in merge.fails(sound.replace(stored, base64.b64encode(schema)))


def test_repeated_long_strings_stay_within_the_budget(merge):
    merge.reset(8000)
    texts = pa.array([str(i) * 100_000 for i in range(8)])
    column = pa.DictionaryArray.from_arrays([i % 8 for i in range(8000)], texts)
    content = parquet_bytes(pa.table({"id": range(1, 8001), "v": column}), store_schema=False)
    argv = merge.command.argv(**merge.flags(content, {"memory": "256MiB"}))
    # A child of this process would start with this process's peak.
    measure = (
        "import os, sys; _, status, used = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0);"
        "print(status, used.ru_maxrss)"
    )
    done = subprocess.run([sys.executable, "-c", measure, *argv], capture_output=True, text=True)
    status, peak = map(int, done.stdout.split()[-2:])
    assert status == 0, done.stderr
    assert peak * (1 if sys.platform == "darwin" else 1024) < 1.25 * (256 << 20)
    rows = [0, 1, 4003, 7999]
    assert lance.dataset(merge.table).take(rows)["v"].to_pylist() == [str(i % 8) * 100_000 for i in rows]


def test_a_page_larger_than_the_budget(merge):
    merge.reset(400)
    values = [f"{i:05}" * 20_000 for i in range(400)]
    data = pa.table({"id": range(1, 401), "v": values})
    message = merge.fails(
        parquet_bytes(data, use_dictionary=False, data_page_size=1 << 30), memory="256MiB", threads=2
    )
    assert "raise --memory" in message and "damaged" not in message
    assert merge(memory="512MiB", threads=2) == {"v": values}


def test_an_update_takes_no_address_for_a_number(mergecolumns, tmp_path):
    lance.write_dataset(pa.table({"id": [1], "v": [0]}), tmp_path / "t")
    flags = {"dataset": tmp_path / "t", "input": tmp_path / "in", "on": "id", "update": True}
    for text in ["id,v\n1,192.168.100.200", '{"id":1,"v":"1.100.200"}', "id,v\n192.168.100.200,1"]:
        (tmp_path / "in").write_text(text)
        assert "--decimal ," in mergecolumns.fails(**flags)
    (tmp_path / "in").write_text("id,v\n1,1.100.200")
    mergecolumns(decimal=",", **flags)
    assert lance.dataset(tmp_path / "t").to_table()["v"].to_pylist() == [1_100_200]
