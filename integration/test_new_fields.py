"""Whatever field mergecolumns adds, stock Lance can still work with the table."""

import os
import random

import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from commands import files_of
from gate import Gate, is_checkpoint

SEEDS = range(int(os.environ.get("LANCEBEAM_SCHEMA_SEEDS", 45)))
EXTENSION, PARAMETERS = "ARROW:extension:name", "ARROW:extension:metadata"
NAMES = [
    "a b",
    " a",
    "é天",
    "A",
    "a-b",
    "a,b",
    'a"b',
    "a'b",
    "a\nb",
    "a\\b",
    "1",
    "select",
    "*",
    "a[0]",
    "a/b",
]
NAMES += [
    "a.b",
    ".",
    "a`b",
    "`a`",
    "a\0b",
    "",
    "_rowoffset",
    "_rowid",
    "_distance",
    "_score",
    "ID",
    "n" * 300,
]
SETTINGS = [
    {"lance-schema:unenforced-primary-key": "true"},
    {"lance-schema:unenforced-primary-key:position": "1"},
    {"lance-schema:unenforced-clustering-key:position": "1"},
    {"lance-encoding:compression": "bogus"},
    {"lance-encoding:structural-encoding": "bogus"},
    {"lance-encoding:dict-divisor": "0"},
    {"lance-encoding:packed": "true"},
    {"packed": "true"},
    {"lance:field_id": "0"},
    {"lance:field_id": "x"},
    {"PARQUET:field_id": "1"},
]
LABELS = ["my.type", "lance.json", "lance.bfloat16", "lance.blob.v2", "lance.arrow.image_uri", "arrow.uuid"]
LABELS += ["arrow.bool8", "arrow.opaque", "arrow.fixed_shape_tensor", "arrow.variable_shape_tensor"]
LABELS += ["lance.arrow.encoded_image", "lance.arrow.fixed_shape_image_tensor"]
METADATA = [*SETTINGS, {"unit": "m"}, {"": ""}, {"a\0": "b\0"}, {"raw": b"\xff"}, {b"\xff": "raw"}]
METADATA += [{"lance-encoding:blob": "true"}, *({EXTENSION: name} for name in LABELS)]
ZONES = [
    None,
    "UTC",
    "utc",
    "Z",
    "Europe/Paris",
    "+01:00",
    "-0330",
    "+01",
    "+25:00",
    "Mars/Base",
    "Local",
    "-",
]
LEAVES = [
    (pa.null(), None),
    (pa.bool_(), True),
    *((kind, 7) for kind in (pa.int8(), pa.uint16(), pa.int64(), pa.float16(), pa.float32(), pa.date32())),
    *((kind, 0) for kind in (pa.date64(), pa.time32("s"), pa.time64("ns"), pa.duration("ms"))),
    *((kind, "é") for kind in (pa.string(), pa.large_string(), pa.string_view())),
    *((kind, b"ab") for kind in (pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(2))),
    (pa.binary(0), b""),
    (pa.month_day_nano_interval(), (1, 2, 3)),
]


def leaf(rng):
    """Returns an array of one value."""
    match rng.randrange(10):
        case 0:
            kind = rng.choice([pa.decimal128, pa.decimal128, pa.decimal256, pa.decimal64])
            kind = kind(rng.choice([1, 5, 18]), rng.choice([0, 1, 5, 6, 200, -2, -38, -200]))
            return pa.Array.from_buffers(kind, 1, [None, pa.py_buffer(b"\7" + bytes(31))])
        case 1:
            return pa.array([7]).view(pa.timestamp(rng.choice(["s", "ns"]), rng.choice(ZONES)))
        case 2:
            return rng.choice(
                [
                    pa.array(['{"a":1}'], pa.json_()),
                    pa.array([bytes(16)], pa.uuid()),
                    pa.array([1], pa.int8()).view(pa.bool8()),
                    pa.array([[1, 2]], pa.fixed_shape_tensor(pa.int8(), [2, 1])),
                    pa.array(["é"]).dictionary_encode(),
                ]
            )
    kind, value = rng.choice(LEAVES)
    return pa.array([value], kind)


def field(rng, name, depth):
    """Returns a field and an array of one value."""
    shape = (
        rng.choice(["leaf"] * 4 + ["struct", "struct", "list", "large", "vector", "map"]) if depth else "leaf"
    )
    if shape == "leaf":
        values = leaf(rng)
    elif shape == "struct":
        parts = [field(rng, f"f{i}", depth - 1) for i in range(rng.choice([1, 1, 2, 2, 3]))]
        values = pa.StructArray.from_arrays([part[1] for part in parts], fields=[part[0] for part in parts])
    else:
        item, items = field(rng, "element", depth - 1)
        if shape == "list":
            values = pa.ListArray.from_arrays([0, 1], items, pa.list_(item))
        elif shape == "large":
            values = pa.LargeListArray.from_arrays([0, 1], items, pa.large_list(item))
        elif shape == "vector":
            values = pa.FixedSizeListArray.from_arrays(items, type=pa.list_(item, 1))
        else:
            kind = pa.map_(pa.string(), item, keys_sorted=rng.random() < 0.5)
            values = pa.MapArray.from_arrays([0, 1], pa.array(["k"]), items, kind)
    name = rng.choice(NAMES) if rng.random() < 0.25 else name
    labelled = isinstance(values.type, pa.BaseExtensionType)
    metadata = rng.choice(METADATA) if rng.random() < 0.25 and not labelled else None
    return pa.field(name, values.type, rng.random() < 0.6 or values.null_count > 0, metadata), values


def make(path, version="2.1"):
    return lance.write_dataset(
        pa.table({"id": range(4)}), path, max_rows_per_file=2, data_storage_version=version
    )


def save(path, column, values):
    """Saves a value for the row whose id is 1."""
    schema = pa.schema([pa.field("id", pa.int64()), column])
    with pa.ipc.new_file(path, schema) as out:
        out.write(pa.record_batch([pa.array([1]), values], schema=schema))
    return path


def stock_works_on(path, name):
    """Returns the column before stock Lance scans, appends, updates, compacts and drops it."""
    ds = lance.dataset(path)
    ds.validate()
    before = ds.to_table()
    ds.insert(before)
    ds.update({"id": "id + 100"}, "id % 2 = 1")
    ds.optimize.compact_files()
    assert len(ds.get_fragments()) == 1
    after = ds.to_table()
    for row, key in enumerate(after["id"].to_pylist()):
        assert after[name].slice(row, 1).equals(before[name].slice(key % 100, 1)), key
    ds.drop_columns([name])
    assert ds.to_table().shape == (2 * len(before), 1)
    return before[name]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_field(mergecolumns, tmp_path, seed):
    path, (column, values) = tmp_path / "t", field(random.Random(seed), "c", 2)
    make(path, ["2.0", "2.1", "2.2"][seed % 3])
    before = files_of(path)
    done = mergecolumns.run(dataset=path, input=save(tmp_path / "in", column, values), on="id")
    print(column, column.metadata, done.stderr)
    if done.returncode:
        assert done.returncode == 1 and "goroutine" not in done.stderr and "runtime error" not in done.stderr
        assert files_of(path) == before
    else:
        assert stock_works_on(path, column.name)[1].is_valid == values[0].is_valid


def test_settings_stay_behind(mergecolumns, tmp_path):
    metadata = {key: value for setting in SETTINGS for key, value in setting.items()} | {"unit": "m"}
    inner = pa.field("x", pa.int32(), False, metadata)
    column = pa.field("c", pa.struct([inner]), False, metadata)
    make(tmp_path / "t")
    mergecolumns(
        dataset=tmp_path / "t", input=save(tmp_path / "in", column, pa.array([(7,)], column.type)), on="id"
    )
    added = lance.dataset(tmp_path / "t").schema.field("c")
    assert added.nullable and added.metadata == added.type.field("x").metadata == {b"unit": b"m"}
    assert stock_works_on(tmp_path / "t", "c").to_pylist() == [None, {"x": 7}, None, None]


def test_refusals_name_the_cause(mergecolumns, tmp_path):
    path, source = tmp_path / "t", tmp_path / "in"
    make(path)
    before = files_of(path)
    for header, cause in [("a`b", "backtick"), ("a\0b", "NUL"), ("a.b", "dot")]:
        source.write_text(f"id,{header}\n1,2\n")
        assert cause in mergecolumns.fails(dataset=path, input=source, on="id")
    for kind, cause in [(pa.decimal128(5, 200), "scale"), (pa.timestamp("s", "Mars/Base"), "Mars/Base")]:
        save(source, pa.field("c", kind), pa.nulls(1, kind))
        assert cause in mergecolumns.fails(dataset=path, input=source, on="id")
    assert files_of(path) == before


def test_a_struct_reaches_every_fragment_of_version_2_0(mergecolumns, tmp_path):
    path, value, blank = tmp_path / "t", {"x": 1, "inner": {"y": "a"}}, {"x": None, "inner": {"y": None}}
    ds = make(path, "2.0")
    pq.write_table(pa.table({"id": [1], "s": [value]}), tmp_path / "in")
    with Gate(tmp_path, is_checkpoint) as gate:
        flags = gate.flags(dataset=path, input=tmp_path / "in", on="id")
        with gate.holding(mergecolumns.argv(**flags)) as process:
            ds.insert(pa.table({"id": [4, 5]}))
            gate.open()
            out, errors = process.communicate()
    assert process.returncode == 0 and "in 3 fragments" in out, errors
    assert len(list(path.glob("data/*"))) == 6
    assert stock_works_on(path, "s").to_pylist() == [blank, value, blank, blank, blank, blank]
