"""mergecolumns, with stock Lance as the judge of every table that it writes."""

import datetime
import decimal
import gzip

import lance
import numpy as np
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
from commands import files_of
from gate import Gate, is_checkpoint

ROWS = 12_000


def make(path, rows=ROWS, fragments=4, **options):
    ids = np.arange(rows)
    data = pa.table({"id": ids, "name": [f"n{i:05}" for i in ids], "group": (ids % 100).astype(np.int32)})
    return lance.write_dataset(data, path, max_rows_per_file=rows // fragments, **options)


def save(folder, data, name="input.parquet", **options):
    pq.write_table(pa.table(data), folder / name, **options)
    return folder / name


def values(ids, shift=0):
    """A column of each sort, with nulls."""
    vector, point = pa.list_(pa.float32(), 8), pa.struct({"x": pa.int32(), "tags": pa.list_(pa.string())})

    def column(value, kind=None):
        return pa.array([None if i % 11 == 0 else value(int(i) + shift) for i in ids], kind)

    return {
        "score": column(lambda i: i / 7),
        "flag": column(lambda i: i % 3 == 0),
        "tag": column(lambda i: "t" * (i % 200), pa.large_string()),
        "day": column(lambda i: datetime.date(2020, 1, 1) + datetime.timedelta(i)),
        "price": column(lambda i: decimal.Decimal(i) / 100, pa.decimal128(12, 2)),
        "vector": column(lambda i: [i] * 8, vector),
        "items": column(lambda i: [i, None][: i % 3], pa.list_(pa.int64())),
        "point": pa.array([{"x": int(i) + shift, "tags": ["a"] * (i % 3)} for i in ids], point),
    }


def assert_joined(path, on, *inputs, **options):
    """The table is the left join with the inputs, of which later ones win."""
    ds = lance.dataset(path, **options)
    ds.validate()
    names = inputs[0].column_names[1:]
    given = {row[data.column_names[0]]: row for data in inputs for row in data.to_pylist()}
    scanned = ds.to_table(
        columns=names + ([] if on[0] == "_" else [on]), with_row_id=True, with_row_address=True
    )
    for name in names:
        expected = [given.get(key, {}).get(name) for key in scanned[on].to_pylist()]
        found = scanned[name].to_pylist()
        if name == "point" and ds.data_storage_version == "2.0":
            found = [point if point and point["x"] is not None else None for point in found]
        assert found == expected, name
    picks = [0, len(scanned) // 2, len(scanned) - 1, 1]
    assert ds.take(picks, names).to_pylist() == scanned.select(names).take(picks).to_pylist()
    assert options or not list(path.glob("_lancebeam/*"))
    return ds


@pytest.mark.parametrize(
    ("version", "stable", "on"),
    [("2.0", False, "name"), ("2.1", True, "_rowid"), ("2.2", False, "_rowid"), ("2.2", True, "_rowaddr")],
)
def test_add_then_update(mergecolumns, tmp_path, version, stable, on):
    path = tmp_path / "t.lance"
    ds = make(path, 20_000, 4, data_storage_version=version, enable_stable_row_ids=stable)
    ds.create_scalar_index("id", "BTREE")
    ds.add_columns({"dropped": "id + 1", "kept": "id + 2"})
    ds.add_columns({"a": "id", "b": "id"})
    ds.drop_columns(["dropped", "b"])
    keys = ds.to_table(with_row_id=True, with_row_address=True)[on]
    ds.delete("id % 10 = 0 OR id = 4999 OR (id >= 5000 AND id < 10000)")
    ids = np.random.default_rng(1).permutation(15_000)[:9000]
    first = pa.table({on: keys.take(ids), **values(ids)})
    summary = mergecolumns.json(dataset=path, input=save(tmp_path, first, row_group_size=1000), on=on)
    live = int(np.sum((ids % 10 != 0) & (ids != 4999) & ((ids < 5000) | (ids >= 10_000))))
    assert (summary["rows_matched"], summary["rows_unmatched"]) == (live, ds.count_rows() - live)
    assert (summary["input_rows"], summary["input_rows_unmatched"], summary["fragments"]) == (
        9000,
        9000 - live,
        3 if version == "2.0" else 2,  # there a struct needs a file in every fragment
    )
    ds = assert_joined(path, on, first)
    assert [ds.schema.field(name).type for name in first.column_names[1:]] == first.schema.types[1:]
    assert "ScalarIndexQuery" in ds.scanner(filter="id = 7").explain_plan()

    ds.create_scalar_index("score", "BTREE")
    before, ids = ds.version, np.array([1, 2, 3, 11, 19_999])
    second = pa.table({on: keys.take(ids), **values(ids, 100_000)})
    assert mergecolumns.json(dataset=path, input=save(tmp_path, second), on=on, update=True)["fragments"] == 2
    ds = assert_joined(path, on, first, second)
    assert [
        set(s.fragment_ids) for i in ds.describe_indices() if i.name == "score_idx" for s in i.segments
    ] == [{2}]
    if stable:
        changed = ds.to_table(columns=["id", "_row_last_updated_at_version"]).to_pandas()
        assert changed[changed.iloc[:, 1] > before].id.tolist() == ids.tolist()

    ds.update({"score": "-1.0"}, "id = 7")
    expected = ds.to_table().sort_by("id").drop_columns("point")
    for _ in range(2):
        for condition in ["score > 14000", "score < 1", "score IS NULL"]:
            assert ds.count_rows(condition) == ds.to_table(filter=condition, use_scalar_index=False).num_rows
        ds.optimize.compact_files()
        ds.optimize.optimize_indices()
    assert ds.to_table().sort_by("id").drop_columns("point") == expected


@pytest.mark.parametrize("form", ["folder", "glob", "file.arrow", "stream", "lance", "prism"])
def test_inputs_and_shared_keys(mergecolumns, tmp_path, form):
    path, place = tmp_path / "t.lance", tmp_path / "in"
    make(path)
    data = pa.table(
        {"g": pa.array([3, None, 250, 99, None], pa.uint8()), "tag": pa.array("abcda").dictionary_encode()}
    )
    if form == "lance":
        lance.write_dataset(data, place, max_rows_per_file=2)
    elif form in ("file.arrow", "stream"):
        with (pa.ipc.new_stream if form == "stream" else pa.ipc.new_file)(place, data.schema) as out:
            out.write_table(data, max_chunksize=2)
    else:
        place.mkdir()
        save(place, data[:2], "a.parquet"), save(place, data[2:], "b.parquet")
        (place / ("notes.txt" if form == "glob" else "_SUCCESS")).write_text("done")
    flags = {
        "input": place / "*.parquet" if form == "glob" else place,
        "runner": form if form == "prism" else "direct",
    }
    summary = mergecolumns.json(dataset=path, on="group", right_on="g", **flags)
    assert (summary["rows_matched"], summary["input_rows_unmatched"]) == (240, 3)
    assert_joined(path, "group", data)


def test_in_a_bucket(mergecolumns, tmp_path, s3):
    uri, data = "s3://tables/columns.lance", pa.table({"id": [5, 9000], "tag": ["a", "b"]})
    make(uri, storage_options=s3)
    endpoint = next(value for key, value in s3.items() if "endpoint" in key)
    bucket = pyarrow.fs.S3FileSystem(
        access_key="a", secret_key="b", endpoint_override=endpoint, region="us-east-1"
    )
    pq.write_table(data, "tables/tags/a.parquet", filesystem=bucket)
    options = [f"{key}={value}" for key, value in s3.items()]
    mergecolumns(dataset=uri, input="s3://tables/tags/*.parquet", on="id", storage_option=options)
    assert_joined(uri, "id", data, storage_options=s3)


def test_refusals_change_nothing(mergecolumns, tmp_path):
    path = tmp_path / "t.lance"
    make(path)
    before = files_of(path)
    for on, data, message in [
        ("name", {"name": ["n00007", "x", "n00007"], "v": [1, 2, 3]}, 'whose name is "n00007"'),
        ("id", {"id": [-4, 1, -4], "v": [1, 2, 3]}, "whose id is -4"),
        ("_rowaddr", {"_rowaddr": [2**32 + 5] * 2, "v": [1, 2]}, "whose _rowaddr is 4294967301"),
        ("_rowaddr", {"_rowaddr": [3000], "v": [1]}, "address 3000 (fragment 0, offset 3000)"),
        ("_rowaddr", {"_rowaddr": [4 << 32], "v": [1]}, "fragment 4"),
        ("_rowaddr", {"_rowaddr": [-1], "v": [1]}, "is -1"),
        ("id", {"id": [ROWS], "v": [1]}, "none of the input's 1 rows"),
        ("id", {"id": [1], "Name": ["a"]}, '"name" already exists'),
        ("id", {"id": ["1"], "v": [1]}, "cannot be matched"),
        ("id", {"id": [1.5], "v": [1]}, "do not fit"),
        ("id", {"key": [1], "v": [1]}, 'no column "id"'),
    ]:
        assert message in mergecolumns.fails(dataset=path, input=save(tmp_path, data), on=on)
    too_large = save(tmp_path, {"id": [1], "group": [2**40]})
    assert "do not fit" in mergecolumns.fails(dataset=path, input=too_large, on="id", update=True)
    too_large.write_bytes(too_large.read_bytes()[:-20])
    assert "input.parquet" in mergecolumns.fails(dataset=path, input=too_large, on="id")
    assert files_of(path) == before
    make(tmp_path / "old.lance", data_storage_version="legacy")
    assert "migrate" in mergecolumns.fails(dataset=tmp_path / "old.lance", input=too_large, on="id")


def test_addresses_of_an_older_version(mergecolumns, tmp_path):
    path = tmp_path / "t.lance"
    ds = make(path)
    ds.update({"group": "0"}, "id = 1")
    flags = {"dataset": path, "on": "_rowaddr", "input": save(tmp_path, {"_rowaddr": [1], "v": [1]})}
    assert "--dataset_version" in mergecolumns.fails(**flags)
    assert "address 1 " in mergecolumns.fails(dataset_version=1, **flags)
    for name in "vw":
        save(tmp_path, {"_rowaddr": [2], name: [7]})
        mergecolumns(dataset_version=1, **flags)
    assert lance.dataset(path).to_table(["id", "w"], filter="v = 7").to_pylist() == [{"id": 2, "w": 7}]
    lance.dataset(path).optimize.compact_files()
    save(tmp_path, {"_rowaddr": [2], "x": [7]})
    assert "has moved rows" in mergecolumns.fails(dataset_version=1, **flags)


@pytest.mark.parametrize("on", ["id", "_rowaddr"])
def test_rows_far_wider_than_the_budget_expects(mergecolumns, tmp_path, on):
    path, rows = tmp_path / "t.lance", 3000
    make(path, rows, 1)
    ids = np.random.default_rng(2).permutation(rows)
    data = pa.table({on: ids, "text": [str(i % 7) * 12_000 for i in ids]})  # tiny in Parquet
    mergecolumns(dataset=path, input=save(tmp_path, data, row_group_size=200), on=on, memory="128MiB")
    assert_joined(path, on, data)


def test_size_is_near_stock(mergecolumns, tmp_path):
    rng, rows = np.random.default_rng(3), 100_000
    ours, stock = make(tmp_path / "a", rows, 1), make(tmp_path / "b", rows, 1)
    words = np.array([f"category-{i}" for i in range(100)])
    typical = {
        "n": rng.integers(0, 1000, rows),
        "f": rng.random(rows),
        "s": words[rng.integers(0, 100, rows)],
    }
    for name, column in typical.items():
        data = pa.table({"id": np.arange(rows), name: column})
        size = mergecolumns.json(dataset=ours.uri, input=save(tmp_path, data), on="id")["bytes"]
        stock.merge(data, "id")
        assert size <= 1.25 * stock.get_fragments()[0].data_files()[-1].file_size_bytes, name


@pytest.mark.parametrize("changed", [False, True])
def test_killed_backfill(mergecolumns, tmp_path, changed):
    path, rows = tmp_path / "t.lance", 1_000_000
    lance.write_dataset(pa.table({"id": np.arange(rows)}), path, max_rows_per_file=rows // 20)
    keys = lance.dataset(path).to_table(with_row_address=True)["_rowaddr"]
    data = {"_rowaddr": keys, "v": pa.array(np.arange(rows)).cast(pa.string())}
    flags = {"dataset": path, "on": "_rowaddr", "threads": 1, "input": save(tmp_path, data)}
    flags["input"] = str(flags["input"])  # which stays on disk

    def is_filled(key, body):
        return is_checkpoint(key, body) and b'"result":[' in body

    with Gate(tmp_path, is_filled, after=16) as gate, gate.holding(mergecolumns.argv(**gate.flags(**flags))):
        pass
    assert lance.dataset(path).version == 1
    if changed:
        data["v"] = pa.array(-np.arange(rows)).cast(pa.string())
        save(tmp_path, data)
    with Gate(tmp_path) as gate:
        assert mergecolumns.json(**gate.flags(**flags))["rows_resumed"] == (0 if changed else 0.8 * rows)
    assert lance.dataset(path).to_table()["v"].combine_chunks() == data["v"]
    assert len(list(path.glob("data/*"))) == 40


CLEAN = [
    {"id": 7, "price": 1234.5, "day": datetime.date(2024, 2, 1), "zip": "00123"},
    {"id": 8, "price": None, "day": datetime.date(2024, 3, 25), "zip": "é"},
]
CSV = "id,price,day,zip\n7,1234.5,2024-02-01,00123\n8,,2024-03-25,é\n"
TEXTS = {
    "clean": CSV.encode(),
    "windows": ("\ufeff" + CSV.replace("\n", "\r\n\r\n,,,\r\n")).encode(),
    "utf16": CSV.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CSV.encode()),
    "german": "Prices; by id\n\nID;Price;Day;ZIP\n007;1.234,5;01.02.2024;00123\n008;;25.03.2024;é\n".encode(),
    "american": 'id,price,day,zip\n7,"1,234.50",2/1/2024,00123\n8,N/A,3/25/2024,é\n'.encode(),
    "json": b'{"id":7,"price":1234.5,"day":"1 Feb 2024","zip":"00123"}\n'
    b'{"zip":"\\u00e9","id":"8","day":"2024/03/25"}',
}


@pytest.mark.parametrize("form", TEXTS)
def test_text_as_people_save_it(mergecolumns, tmp_path, form):
    make(tmp_path / "t", 20)
    (tmp_path / "in").write_bytes(TEXTS[form])
    mergecolumns(dataset=tmp_path / "t", input=tmp_path / "in", on="id", columns="price,day,zip")
    assert lance.dataset(tmp_path / "t").take([7, 8], list(CLEAN[0])).to_pylist() == CLEAN


@pytest.mark.parametrize(
    ("text", "message", "flags", "value"),
    [
        (
            "id,v\n1,01/02/2024",
            'line 2: column "v": "01/02/2024"',
            {"date_order": "mdy"},
            datetime.date(2024, 1, 2),
        ),
        ("id;v\n1;1.234", "--decimal", {"decimal": ","}, 1234),
        ("id,v\n" + ",3\n" * 200_000 + "1,2.5", "line 200002", {"column_type": "v=double"}, 2.5),
        ("id,v\n" + ",3\n" * 200_000 + "1,007", '"007" does not fit', {"column_type": "v=string"}, "007"),
        ("id,v\n1,\xe9", "--encoding", {"encoding": "windows-1252"}, "é"),
        ("id,v\n1,9007199254740993\n2,0.5", None, {}, "9007199254740993"),
        ('{"id":1,"v":18446744073709551615}', None, {}, 2**64 - 1),
        ('[{"id":1,\n"v":{"a":[1,2.5]}}]', None, {}, {"a": [1, 2.5]}),
        ('id,v\n1,"[1, 2]"', None, {"column_type": "v=float32[2]"}, [1, 2]),
    ],
    ids=range(9),
)
def test_text_is_never_misread(mergecolumns, tmp_path, text, message, flags, value):
    make(tmp_path / "t", 20)
    (tmp_path / "in").write_text(text, "latin-1")
    call = {"dataset": tmp_path / "t", "input": tmp_path / "in", "on": "id"}
    if message:
        assert message in mergecolumns.fails(**call)
    mergecolumns(**call, **flags)
    assert lance.dataset(tmp_path / "t").to_table()["v"][1].as_py() == value


def test_a_stray_word_among_numbers_is_pointed_out(mergecolumns, tmp_path):
    make(tmp_path / "t", 20)
    (tmp_path / "in").write_text("id,v\n1,2.5\n2,#DIV/0!\n3,4\n")
    done = mergecolumns.run(dataset=tmp_path / "t", input=tmp_path / "in", on="id")
    assert done.returncode == 0 and 'text because of values such as "#DIV/0!"' in done.stderr


def test_large_text_is_cut_at_lines(mergecolumns, tmp_path):
    make(tmp_path / "t", 4000)
    lines = [f"{i},{i}{'x' * 10_000}\n" for i in range(4000)]
    call = {"dataset": tmp_path / "t", "input": tmp_path / "in", "on": "id"}
    (tmp_path / "in").write_text("id,v\n" + "".join(lines) + "oops,1\n")
    assert "line 4002" in mergecolumns.fails(**call)
    (tmp_path / "in").write_text("id,v\n" + "".join(lines))
    summary = mergecolumns.json(**call)
    assert (summary["input_rows"], summary["rows_matched"]) == (4000, 4000)


def test_field_ids_that_are_never_reused(mergecolumns, tmp_path):
    path = tmp_path / "t.lance"
    make(path, 20)
    # pylance cannot turn this on, so the manifest gets writer flag 15 and a highest id of 40.
    (manifest,) = path.glob("_versions/*.manifest")
    stored = manifest.read_bytes()
    at = int.from_bytes(stored[-16:-8], "little")
    message = stored[at + 4 : -16] + b"\x50\x80\x80\x02" + b"\xc0\x01\x28"
    manifest.write_bytes(stored[:at] + len(message).to_bytes(4, "little") + message + stored[-16:])
    data = pa.table({"id": [3], "point": [{"x": 1, "y": 2}]})
    mergecolumns(dataset=path, input=save(tmp_path, data), on="id")
    ds = assert_joined(path, "id", data)
    assert ds.lance_schema.field("point").id() == 41
    ds.drop_columns(["point"])
    ds.add_columns({"next": "id"})
    assert ds.lance_schema.field("next").id() == 44


def test_update_on_a_branch(mergecolumns, tmp_path):
    path = tmp_path / "t.lance"
    ds = make(path)
    ds.create_scalar_index("group", "BTREE")
    ds.create_branch("trial").delete("id = 3")
    data = save(tmp_path, {"id": [1, 3], "group": [777, 777]})
    mergecolumns(dataset=path, branch="trial", input=data, on="id", update=True)
    branch = lance.dataset(path).checkout_version(("trial", None))
    branch.validate()
    assert branch.to_table(filter="`group` = 777")["id"].to_pylist() == [1]
    assert lance.dataset(path).count_rows("`group` = 777") == 0


def test_update_after_a_compaction_with_deferred_remapping(mergecolumns, tmp_path):
    path = tmp_path / "t.lance"
    ds = make(path, fragments=12)
    ds.create_scalar_index("group", "BTREE")
    ds.optimize.compact_files(target_rows_per_fragment=3000, defer_index_remap=True)
    mergecolumns(dataset=path, input=save(tmp_path, {"id": [1], "group": [777]}), on="id", update=True)
    ds = lance.dataset(path)
    for _ in range(2):
        assert [ds.count_rows(f"`group` = {value}") for value in (777, 1, 2)] == [1, 119, 120]
        ds.optimize.optimize_indices()


@pytest.mark.parametrize("change", ["overwrote", "restored"])
def test_addresses_from_before_an_overwrite_or_a_restore(mergecolumns, tmp_path, change):
    path = tmp_path / "t.lance"
    make(path, 20).delete("id = 1")
    if change == "overwrote":
        make(path, 20, mode="overwrite")
    else:
        lance.dataset(path, version=1).restore()
    flags = {"dataset": path, "on": "_rowaddr", "input": save(tmp_path, {"_rowaddr": [2], "v": [1]})}
    assert change in mergecolumns.fails(dataset_version=2, **flags)
    assert "--dataset_version" in mergecolumns.fails(**flags)
