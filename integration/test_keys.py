"""Keys that are hard to index."""

import datetime
import decimal
import math
import struct

import lance
import numpy as np
import pyarrow as pa
import pytest
import tables
from judge import KINDS, assert_agrees, filters_on, row_ids

RNG = np.random.default_rng(1)
NULL_FILTERS = ["key IS NULL", "key IS NOT NULL", "key = 5", "key != 5", "NOT (key = 5)"]


def indexed(buildindex, path, keys, kind, fragments=6, **flags):
    tables.write(path, pa.table({"key": keys}), fragments)
    buildindex(dataset=path, column="key", type=kind, **flags)
    buildindex("verify", dataset=path, name="key_idx")
    return lance.dataset(path)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("nulls", ["a third", "one fragment", "all"])
def test_nulls(buildindex, tmp_path, kind, nulls):
    row = np.arange(90_000)
    mask = {"a third": row % 3 == 0, "one fragment": row // 15_000 == 2, "all": row >= 0}[nulls]
    dataset = indexed(buildindex, tmp_path, pa.array(row % 10, mask=mask), kind)
    # A zone map only narrows, so stock Lance does not use it under NOT.
    assert_agrees(dataset, "key", NULL_FILTERS[:3])
    assert_agrees(dataset, "key", NULL_FILTERS[3:], must_use=kind != "zonemap")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("width", [pa.float32(), pa.float64()])
def test_special_floats(buildindex, tmp_path, kind, width):
    (negative_nan,) = struct.unpack(">d", bytes.fromhex("fff8000000000000"))
    special = [-0.0, 0.0, math.inf, -math.inf, math.nan, negative_nan, None, 1.5, -1.5]
    # Stretches of one value fill whole zones and pages; the rest mixes them.
    keys = [value for value in special for _ in range(128)] + list(RNG.permutation(special * 100))
    dataset = indexed(buildindex, tmp_path, pa.array(keys, width), kind, 1, page_size=64, rows_per_zone=64)
    name = "float" if width == pa.float32() else "double"
    bounds = ["0.0", "-0.0", "1.5", "-1.5", *(f"CAST('{text}' AS {name})" for text in ["inf", "-inf", "NaN"])]
    filters = [f"key {op} {bound}" for op in ["=", "!=", "<", "<=", ">", ">="] for bound in bounds]

    stock = tables.write(tmp_path / "stock", dataset.to_table(), 1)
    parameters = {"zonemap": {"rows_per_zone": 64}}.get(kind, {})
    stock.create_scalar_index("key", lance.indices.IndexConfig(kind, parameters))
    for condition in filters:
        got = row_ids(dataset, condition, True)
        assert got.equals(row_ids(dataset, condition, False)) or got.equals(
            row_ids(stock, condition, True)
        ), condition
    assert_agrees(dataset, "key", ["key = 0.0", "key < 0.0", "key > 1.5", "key <= -1.5", "key >= 0.0"])


@pytest.mark.parametrize("page_size", [4096, 1000])
def test_bounds_at_every_page_edge(buildindex, tmp_path, page_size):
    dataset = indexed(buildindex, tmp_path, RNG.permutation(20_001), "btree", page_size=page_size)
    edges = [edge + step for edge in [*range(0, 20_001, page_size)[:6], 20_000] for step in (-1, 0, 1)]
    filters = [f"key {op} {edge}" for edge in edges for op in ["=", "<", "<=", ">", ">="]]
    for low, high in zip(edges, edges[3:], strict=False):
        filters += [f"key > {low} AND key < {high}", f"key BETWEEN {low} AND {high}"]
    assert_agrees(dataset, "key", filters)
    empty = ["key > 4096 AND key < 4096", "key >= 4096 AND key < 4096", "key BETWEEN 9000 AND 100"]
    assert_agrees(dataset, "key", empty, must_use=False)


SHAPES = {
    "hot": lambda n: np.where(RNG.random(n) < 0.9, 500, RNG.integers(0, 1000, n)),
    "sorted": np.arange,
    "reversed": lambda n: np.arange(n)[::-1],
    "shared prefix": lambda n: ["p" * 200 + str(i) for i in RNG.permutation(n)],
    "long": lambda n: [f"{i % 7}" * 40_000 + str(i) for i in RNG.permutation(n // 1000)],
    "odd text": lambda n: RNG.choice(["", "a", "a\x01", "é", "z", "\U0001f600", "it's"], n).tolist(),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "flags", [{"threads": 7}, {"memory": "128MiB", "prefetch": 3}], ids=["ranges", "spills"]
)
def test_shapes(buildindex, tmp_path, shape, flags):
    assert_agrees(indexed(buildindex, tmp_path, SHAPES[shape](250_000), "btree", 2, **flags), "key")


def typed_columns(n):
    small, mask = RNG.integers(-100, 100, n), RNG.random(n) < 0.1

    def column(values, arrow_type):
        return pa.array([None if null else v for v, null in zip(values, mask, strict=True)], arrow_type)

    columns = {"bool": column(small > 0, pa.bool_()), "float16": pa.array(small.astype("f2") / 4, mask=mask)}
    for bits in (8, 16, 32, 64):
        columns[f"int{bits}"] = column(small.astype(object) << (bits - 8), f"int{bits}")
        columns[f"uint{bits}"] = column((small + 100).astype(object) << min(bits - 8, 55), f"uint{bits}")
    for name in ("string", "large_string"):
        columns[name] = column([str(v) for v in small], name)
    for name, arrow_type in [
        ("binary", pa.binary()),
        ("large_binary", pa.large_binary()),
        ("fixed", pa.binary(3)),
    ]:
        columns[name] = column([int(v * 999).to_bytes(3, signed=True) for v in small], arrow_type)
    for name, arrow_type in [("decimal128", pa.decimal128(30, 2)), ("decimal256", pa.decimal256(50, 2))]:
        columns[name] = column([decimal.Decimal(int(v) * 10**20).scaleb(-2) for v in small], arrow_type)
    days = [datetime.datetime(1970, 1, 1) + datetime.timedelta(days=int(v)) for v in small]
    columns["date32"] = column([day.date() for day in days], pa.date32())
    columns["date64"] = column([day.date() for day in days], pa.date64())
    columns["seconds"] = column(days, pa.timestamp("s"))
    columns["zoned"] = column(days, pa.timestamp("ns", "UTC"))
    columns["time32"] = column((small + 100).tolist(), pa.time32("s"))
    columns["time64"] = column((small + 100).tolist(), pa.time64("us"))
    columns["duration"] = column(small.tolist(), pa.duration("ms"))
    return {f"of_{name}": values for name, values in columns.items()}


def index_rows(path, name, file):
    (index,) = [index for index in lance.dataset(path).describe_indices() if index.name == name]
    return (
        lance.file.LanceFileReader(str(path / "_indices" / index.segments[0].uuid / file))
        .read_all()
        .to_table()
    )


@pytest.mark.parametrize("version", ["2.0", "2.1", "2.2"])
def test_every_key_type_gives_the_entries_that_stock_lance_writes(buildindex, tmp_path, version):
    columns = typed_columns(9000)
    tables.write(tmp_path, pa.table(columns), 3, data_storage_version=version)
    by_value = [("values", "ascending"), ("ids", "ascending")]
    for column in columns:
        buildindex(dataset=tmp_path, column=column, type="btree", name=f"ours_{column}")
        lance.dataset(tmp_path).create_scalar_index(column, "BTREE", name=f"stock_{column}")
        for file in ["page_lookup.lance", "page_data.lance"]:
            ours, stock = (index_rows(tmp_path, f"{by}_{column}", file) for by in ["ours", "stock"])
            assert ours.schema.types == stock.schema.types
            assert ours.column(0).equals(stock.column(0)), column
            if file == "page_data.lance" and column != "of_float16":  # which pyarrow cannot sort
                ours, stock = ours.sort_by(by_value), stock.sort_by(by_value)
            assert ours.equals(stock) or column == "of_float16", column


@pytest.mark.parametrize("kind", KINDS)
def test_every_key_type_is_searched(buildindex, tmp_path, kind):
    columns = typed_columns(3000)
    tables.write(tmp_path, pa.table(columns), 3)
    for column in columns:
        buildindex(dataset=tmp_path, column=column, type=kind)
        buildindex("verify", dataset=tmp_path, name=f"{column}_idx")
        filters = None
        # Lance's filters have no literal that it hands to an index of these types.
        if column[3:] in ("float16", "time32", "time64", "duration", "decimal128", "decimal256", "fixed"):
            filters = [f"{column} IS NULL"]
        elif column == "of_bool":
            filters = ["of_bool = true", "of_bool IS NULL"]
        assert_agrees(tmp_path, column, filters)


@pytest.mark.parametrize("kind", KINDS)
def test_nested_and_oddly_named_fields(buildindex, tmp_path, kind):
    people = [None if i % 7 == 0 else {"home": {"zip": i % 50 or None}} for i in range(3000)]
    tables.write(tmp_path, pa.table({"person": people, "Two Words; $(x)": np.arange(3000)}), 3)
    buildindex(dataset=tmp_path, column="person.home.zip", type=kind)
    assert_agrees(tmp_path, "person.home.zip", filters_on("person.home.zip", 1, 20, 49))
    buildindex(dataset=tmp_path, column="Two Words; $(x)", type=kind, name="odd")
    assert_agrees(tmp_path, "`Two Words; $(x)`", name="odd")
