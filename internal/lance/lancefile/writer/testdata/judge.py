"""Makes tables for the Go writer, and has stock Lance judge the files it wrote.

judge.py make DIR SEED COUNT   writes DIR/<case>.arrow
judge.py check DIR             checks every DIR/<case>@<version>@<how>.lance
"""

import sys
import uuid
from pathlib import Path

import numpy as np
import pyarrow as pa
from lance.file import LanceFileReader, LanceFileWriter

WORDS = np.array([f"{a}{b}" for a in ("re", "un", "in", "") for b in ("form", "load", "tent", "é")])
NUMBERS = [
    *(pa.type_for_alias(f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)),
    *(pa.float16(), pa.float32(), pa.float64(), pa.date32(), pa.time64("us"), pa.duration("s")),
    *(pa.timestamp("us", "UTC"), pa.decimal128(30, 2), pa.decimal256(50, 0), pa.binary(3)),
    *(pa.binary(16), pa.binary(300)),
]
STRINGS = [pa.string(), pa.large_string(), pa.binary(), pa.large_binary()]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_type(rng, depth):
    kind = rng.integers(12 if depth < 3 else 7)
    if kind < 2:
        return pick(rng, NUMBERS)
    if kind < 4:
        return pick(rng, STRINGS)
    if kind == 4:
        return pick(rng, [pa.bool_(), pa.bool_(), pa.null()])
    if kind == 5:
        item = pick(rng, [pa.float32(), pa.uint8(), pa.bool_(), pa.list_(pa.int16(), 2)])
        return pa.list_(item, pick(rng, [1, 3, 16, 100]))
    if kind == 6:
        keys = pick(rng, [pa.int8(), pa.uint16(), pa.int32(), pa.int64()])
        return pa.dictionary(keys, pick(rng, [pa.string(), pa.large_binary(), pa.int64()]))
    if kind < 9:
        fields = [(f"f{i}", random_type(rng, depth + 1)) for i in range(rng.integers(1, 4))]
        return pa.struct(fields)
    if kind < 11:
        return pick(rng, [pa.list_, pa.large_list])(random_type(rng, depth + 1))
    return pa.map_(pa.int32(), random_type(rng, depth + 1))


def pattern(rng, n):
    """Integers in the shapes that lead to different encodings."""
    few = rng.integers(0, 1 << 62, 40)
    return pick(
        rng,
        [
            lambda: rng.integers(-(1 << 62), 1 << 62, n),
            lambda: rng.integers(0, 1 << rng.integers(1, 40), n),
            lambda: few[rng.integers(0, 40, n)],
            lambda: few[np.sort(rng.integers(0, 40, n))],
            lambda: np.full(n, few[0] * rng.integers(2)),
        ],
    )()


def scalars(rng, t, n):
    seeds = pattern(rng, n)
    if t in STRINGS:
        repeat = pick(rng, [0, 1, 1, 1, 3, 40] + [4000] * (n < 100))
        texts = [f"{s:x} {WORDS[s % 16]}"[: s % 29] * repeat for s in seeds.tolist()]
        return pa.array(texts, pa.string()).cast(t)
    if t == pa.bool_():
        return pa.array(seeds % 2 == 0)
    if pa.types.is_floating(t):
        return pa.array((seeds % 2000 / 8).astype(t.to_pandas_dtype()))
    if pa.types.is_temporal(t):
        seeds %= 1_000_000
    raw = np.zeros((n, max(8, t.byte_width)), np.uint8)
    raw[:, :8] = seeds.view(np.uint8).reshape(n, 8)
    return pa.Array.from_buffers(t, n, [None, pa.py_buffer(raw[:, : t.byte_width].tobytes())])


def random_array(rng, t, n, null_structs):
    """Nulls hide real values, and lists do not start at their first item."""
    if t == pa.null():
        return pa.nulls(n)
    valid = rng.random(n) >= pick(rng, [0, 0, 0, 0.01, 0.3, 0.3, 0.99, 1])
    if rng.random() < 0.3:
        valid.sort()
    bitmap = None if valid.all() else pa.array(valid).buffers()[1]

    def child(t, n):
        return random_array(rng, t, int(n) + 1, null_structs)[1:]

    if pa.types.is_dictionary(t):
        keys = pa.array(rng.integers(0, 50, n), t.index_type, mask=~valid)
        return pa.DictionaryArray.from_arrays(keys, scalars(rng, t.value_type, 50))
    if pa.types.is_struct(t):
        children = [child(f.type, n) for f in t]
        return pa.Array.from_buffers(t, n, [bitmap if null_structs else None], children=children)
    if pa.types.is_fixed_size_list(t):
        items = child(t.value_type, n * t.list_size)
        return pa.Array.from_buffers(t, n, [bitmap], children=[items])
    if not t.num_fields:
        return pa.Array.from_buffers(t, n, [bitmap, *scalars(rng, t, n).buffers()[1:]])
    lengths = rng.integers(0, pick(rng, [1, 2, 4, 4] + [3000] * (n < 5)), n + 1)
    ends = np.cumsum(lengths).astype(np.int64 if pa.types.is_large_list(t) else np.int32)
    if pa.types.is_map(t):
        parts = [scalars(rng, t.key_type, int(ends[-1])), child(t.item_type, ends[-1])]
        items = pa.StructArray.from_arrays(parts, fields=[t.key_field, t.item_field])
    else:
        items = child(t.value_type, ends[-1])
    return pa.Array.from_buffers(t, n, [bitmap, pa.py_buffer(ends)], children=[items])


def random_cases(seed, count):
    for case in range(seed, seed + count):
        rng = np.random.default_rng(case)
        n, null_structs = pick(rng, [0, 1, 3, 70, 1024, 2500, 5000]), rng.random() < 0.5
        types = [random_type(rng, 0) for _ in range(3)]
        columns = {f"c{i}": random_array(rng, t, n, null_structs) for i, t in enumerate(types)}
        old = "map" not in str(types)
        yield f"seed{case}", pa.table(columns), "2.2" + " 2.1" * old + " 2.0" * (old > null_structs)


def edge_cases():
    """More levels than a chunk can count, and values of very different sizes."""
    gap = 70_000
    cases = {
        "sparse": pa.array([[1, 2]] + [[]] * gap + [[3], None]),
        "hollow": pa.array([[[1]] + [[]] * gap + [[2]], None]),
        "hollow-bool": pa.array([[[True]] + [[]] * gap + [[False]]]),
        "hollow-text": pa.array([[["a"]] + [[]] * gap + [["b", None]]]),
        "long-list": pa.array([list(range(gap)), [], [1]]),
        "outlier": pa.array(["short"] * 50 + ["long" * 20_000, None, ""]),
    }
    for name, array in cases.items():
        yield name, pa.table({"a": array}), "2.2 2.1 2.0"
    late_null = pa.array([{"x": [1, 2]}] * 3000 + [None])
    yield "late-null", pa.table({"a": late_null}), "2.2 2.1"
    yield "struct-between-lists", pa.table({"a": [[{"x": [1]}, None], [], [{"x": [2]}]]}), "2.2 2.1"


def sized_cases():
    rng, n = np.random.default_rng(0), 100_000
    uuids = np.array([str(uuid.UUID(bytes=rng.bytes(16), version=4)) for _ in range(n)])
    text = np.array([" ".join(w) for w in WORDS[rng.integers(0, 16, (n, 5))]])
    first = np.arange(n) < n // 10
    keys = {
        "int": pa.array(np.sort(rng.integers(0, 1 << 40, n))),
        "int-nulls": pa.array(np.arange(n), mask=first),
        "float": pa.array(np.sort(rng.normal(size=n))),
        "time": pa.array(np.sort(rng.integers(1.6e15, 1.7e15, n)), pa.timestamp("us")),
        "uuid": pa.array(np.sort(uuids)),
        "uuid-nulls": pa.array(np.sort(uuids), mask=first),
        "name": pa.array([f"customer/{i:09}" for i in np.sort(rng.integers(0, 10 * n, n))]),
        "text": pa.array(np.sort(text)),
        "few-ints": pa.array(np.sort(rng.integers(0, 100, n)), mask=first),
        "few-texts": pa.array(np.sort(WORDS[rng.integers(0, 16, n)]), mask=first),
        "repeated-uuids": pa.array(np.sort(uuids[rng.integers(0, n // 8, n)])),
        "codes": pa.FixedSizeListArray.from_arrays(rng.integers(0, 256, 16 * n, np.uint8), 16),
    }
    ids = pa.array(rng.integers(0, 20, n) << 32 | rng.integers(0, 1 << 20, n), pa.uint64())
    for name, array in keys.items():
        yield f"index-{name}", pa.table({"values": array, "ids": ids}), "2.2 2.1 2.0"
    bitmaps = [np.packbits(rng.random(400_000) < 0.02).tobytes() for _ in range(20)]
    yield "index-bitmaps", pa.table({"a": pa.array(bitmaps, pa.large_binary())}), "2.2 2.1 2.0"
    some = rng.random(n) < 0.1
    typical = {
        "small": pa.array(rng.integers(0, 1000, n, np.int32), mask=some),
        "prices": pa.array(rng.normal(size=300)[rng.integers(0, 300, n)]),
        "flags": pa.array(rng.random(n) < 0.5, mask=some),
        "constant": pa.array(np.full(n, 7)),
        "labels": pa.array(WORDS[rng.integers(0, 16, n)], mask=some),
        "uuid": pa.array(uuids, mask=some),
        "documents": pa.array([" ".join(t) for t in text.reshape(-1, 25)]),
        "vectors": pa.FixedSizeListArray.from_arrays(rng.random(128 * 2000, np.float32), 128),
        "lists": pa.ListArray.from_arrays(np.sort(rng.integers(0, n, n // 3)), np.arange(n)),
    }
    for name, array in typical.items():
        yield f"typical-{name}", pa.table({"a": array}), "2.2 2.1 2.0"


def make(folder, seed, count):
    for name, table, versions in [*random_cases(seed, count), *edge_cases(), *sized_cases()]:
        table = table.replace_schema_metadata({"versions": versions})
        with pa.ipc.new_stream(folder / f"{name}.arrow", table.schema) as out:
            out.write_batch(pa.record_batch([c.combine_chunks() for c in table], table.schema))


def same(got, want):
    """Dictionaries may be numbered differently."""
    return got.schema.types == want.schema.types and all(
        a.equals(b) or ("dictionary" in str(a.type) and a.to_pylist() == b.to_pylist())
        for a, b in zip(got.columns, want.columns, strict=True)
    )


def check_file(path):
    case, version, how = path.stem.split("@")
    want = pa.ipc.open_stream(path.with_name(f"{case}.arrow")).read_all()
    reader, n, rng = LanceFileReader(str(path)), len(want), np.random.default_rng(0)
    assert reader.metadata().schema.metadata[b"extra"] == b"entry"
    assert reader.read_global_buffer(1) == b"global"
    assert same(reader.read_all().to_table(), want), "read_all"
    if n:
        start = int(rng.integers(n))
        count = int(rng.integers(1, n - start + 1))
        assert same(reader.read_range(start, count).to_table(), want[start : start + count]), "range"
        rows = sorted({0, n - 1, *rng.integers(0, n, 12).tolist()})
        taken = pa.concat_tables(want[row : row + 1] for row in rows)
        assert same(reader.take_rows(rows).to_table(), taken), "take_rows"
    limit = {"index": 1.1, "typical": 1.25}.get(case.split("-")[0])
    if limit and how == "whole":
        stock = path.with_suffix(".stock")
        with LanceFileWriter(str(stock), version=version) as writer:
            writer.write_batch(want)
        size, stock_size = path.stat().st_size, stock.stat().st_size
        print(f"{case} {version}: {size} bytes, {size / stock_size:.2f} of stock")
        assert size <= limit * stock_size + 128, "size"


def check(folder):
    paths, failures = sorted(folder.glob("*.lance")), []
    for path in paths:
        try:
            check_file(path)
        except Exception as error:
            failures.append(f"{path.name}: {error!r:.300}")
    if failures:
        sys.exit("\n".join(failures))
    print(f"checked {len(paths)} files")


if __name__ == "__main__":
    if sys.argv[1] == "make":
        make(Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
    else:
        check(Path(sys.argv[2]))
