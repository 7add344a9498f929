"""Writes random Lance files with stock Lance: corpus.py FOLDER SEED ROWS RANDOM_SCHEMAS.

Beside each NAME.lance goes NAME.arrow, with what stock Lance reads from it.
Prints the cases that stock Lance refuses to write or cannot read back.
"""

import glob
import os
import shutil
import sys
import uuid
from collections.abc import Iterator

import lance
import numpy as np
import pyarrow as pa
from lance.file import LanceFileReader, LanceFileWriter

FOLDER, SEED, ROWS, RANDOM_SCHEMAS = sys.argv[1], *map(int, sys.argv[2:])
rng = np.random.default_rng(SEED)

LEAVES = [
    *(pa.bool_(), pa.int8(), pa.uint8(), pa.int16(), pa.uint32(), pa.int64(), pa.float16(), pa.float32()),
    *(pa.float64(), pa.date32(), pa.time64("us"), pa.duration("ms"), pa.timestamp("us", "Asia/Tokyo")),
    *(pa.decimal128(20, 3), pa.decimal256(50, 2), pa.binary(5), pa.binary(16), pa.null()),
    *(pa.string(), pa.large_string(), pa.binary(), pa.large_binary()),
    *(pa.dictionary(pa.int8(), pa.string()), pa.dictionary(pa.uint16(), pa.large_string())),
    *(pa.dictionary(pa.int32(), pa.int64()), pa.list_(pa.float32(), 4), pa.list_(pa.float32(), 128)),
    *(pa.list_(pa.bool_(), 3), pa.list_(pa.list_(pa.int16(), 3), 2)),
]
STYLES = ["random", "small", "few", "runs", "constant"]
WORDS = [f"{word}{i}" for i in range(5) for word in "lance beam index page chunk row fragment".split()]


def choose(options):
    return options[rng.integers(len(options))]


def numbers(n: int, style: str) -> np.ndarray:
    pool = rng.integers(-(2**62), 2**62, 20)
    if style == "few":
        return rng.choice(pool, n)
    if style == "runs":
        return np.repeat(rng.choice(pool, n // 300 + 1), 300)[:n]
    if style == "constant":
        return np.full(n, pool[0])
    return rng.integers(0, 100, n) if style == "small" else rng.integers(-(2**62), 2**62, n)


def text(number: int, words: int) -> str:
    if words == 0:
        return str(uuid.UUID(int=abs(number) ** 2)) * (number % 11 != 0)
    return " ".join(WORDS[(number >> i % 50) % len(WORDS)] for i in range(words))


def leaf_values(t: pa.DataType, n: int, style: str, words: int) -> pa.Array:
    values = numbers(n, style)
    if t in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        return pa.array([text(v, words) for v in values.tolist()], pa.string()).cast(t)
    if pa.types.is_boolean(t):
        return pa.array(values % 2 == 0)
    if pa.types.is_floating(t):
        return pa.array((values % 60001 / 7).astype(t.to_pandas_dtype()))
    if pa.types.is_decimal(t):
        return pa.array(values // 10**4).cast(pa.decimal256(30, 0)).cast(t)
    if pa.types.is_temporal(t):
        values %= 80000
    wide = np.zeros((n, 2), np.int64)
    wide[:, 0] = values
    data = wide.view(np.uint8)[:, : t.byte_width].tobytes()
    return pa.Array.from_buffers(t, n, [None, pa.py_buffer(data)])


def column(t: pa.DataType, n: int, style: str, nulls, words: int = 0, longest: int = 5) -> pa.Array:
    """Returns n values. Each level asks nulls() for its share of nulls."""

    def child(child_type: pa.DataType, length: int) -> pa.Array:
        return column(child_type, length, style, nulls, words)

    null = rng.random(n) < nulls()
    mask = pa.array(null) if null.any() else None
    if pa.types.is_null(t):
        return pa.nulls(n)
    if pa.types.is_dictionary(t):
        values = leaf_values(t.value_type, 40, "random", words).unique()
        return pa.DictionaryArray.from_arrays(
            pa.array(numbers(n, style) % len(values), t.index_type, mask=null), values
        )
    if pa.types.is_struct(t):
        return pa.StructArray.from_arrays([child(f.type, n) for f in t], fields=list(t), mask=mask)
    if pa.types.is_fixed_size_list(t):
        return pa.FixedSizeListArray.from_arrays(child(t.value_type, n * t.list_size), type=t, mask=mask)
    if pa.types.is_nested(t):
        lengths = rng.integers(choose([0, 0, 1]), longest, n) * ~null
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        total = int(offsets[-1])
        if pa.types.is_map(t):
            keys = leaf_values(t.key_type, total, "random", 1)
            return pa.MapArray.from_arrays(offsets, keys, child(t.item_type, total), mask=mask)
        kind = pa.LargeListArray if pa.types.is_large_list(t) else pa.ListArray
        return kind.from_arrays(offsets, child(t.value_type, total), mask=mask)
    values = leaf_values(t, n, style, words)
    validity = None if mask is None else pa.array(~null).buffers()[1]
    return pa.Array.from_buffers(t, n, [validity, *values.buffers()[1:]])


def share(*shares: float):
    """Gives the shares of nulls from the top level down, and repeats the last."""
    rest = list(shares)
    return lambda: rest.pop(0) if len(rest) > 1 else rest[0]


def random_type(depth: int) -> pa.DataType:
    kind = rng.integers(6) if depth else None
    if kind == 0:
        return pa.map_(pa.string(), random_type(depth - 1))
    if kind in (1, 2):
        return choose([pa.list_, pa.large_list])(random_type(depth - 1))
    if kind in (3, 4):
        return pa.struct([(f"f{i}", random_type(depth - 1)) for i in range(rng.integers(1, 4))])
    return choose([t for t in LEAVES if t != pa.list_(pa.float32(), 128)])


Case = tuple[str, pa.Array, dict[str, str]]


def flat_cases() -> Iterator[Case]:
    for t in LEAVES:
        n = ROWS // 10 if t == pa.list_(pa.float32(), 128) else ROWS
        for style in STYLES:
            yield f"{t}-{style}", column(t, n, style, share(choose([0, 0.2]), choose([0, 0, 0.1]))), {}
        yield f"{t}-null", column(t, n, "random", share(1)), {}
        zipped = {"structural-encoding": "fullzip"}
        yield f"{t}-zip", column(t, n // 4, "random", share(choose([0, 0.2]))), zipped
    for name, shares in {"dense": [0], "null": [0.2, 0], "holes": [0.2], "hollow": [0, 1]}.items():
        yield f"vector-{name}", column(pa.list_(pa.float32(), 128), ROWS // 10, "random", share(*shares)), {}
    for t in (pa.string(), pa.int64(), pa.decimal128(20, 3)):
        for scheme in ("none", "zstd"):
            values = column(t, ROWS, "few", share(0))
            yield f"{t}-dictionary-{scheme}", values, {"dict-values-compression": scheme}
    yield "few-levels", pa.array([1, None, 2, 3, None, 4]), {}
    for words, n in [(15, ROWS), (100, ROWS // 4), (8000, 12)]:
        for t in (pa.string(), pa.large_binary()):
            yield f"{t}-{words}-words", column(t, n, "random", share(0.1), words), {}
    for scheme in ("lz4", "zstd", "fsst", "none"):
        for t, words in [(pa.int32(), 0), (pa.float32(), 0), (pa.float64(), 0), (pa.string(), 0)] + [
            (pa.string(), 100)
        ]:
            n = ROWS // 4 if words else ROWS
            options = {"compression": scheme, "bss": "on"}
            yield f"{t}-{words}-{scheme}", column(t, n, "random", share(0.1), words), options


def nested_cases() -> Iterator[Case]:
    pair = pa.struct([("a", pa.int32()), ("b", pa.string())])
    yield "long-lists", column(pa.list_(pa.int64()), 30, "small", share(0.1), longest=ROWS), {}
    yield "no-rows", pa.array([], pa.list_(pa.int64())), {}
    yield "empty-struct", pa.array([{}] * 50, pa.struct([])), {}
    sparse = [[1] if i % 40000 == 0 else None if i % 3 else [] for i in range(40 * ROWS)]
    yield "sparse-lists", pa.array(sparse), {}
    yield "hollow-lists", pa.array([None, []] * ROWS, pa.list_(pa.string())), {}
    for t in (pa.list_(pair, 3), pa.struct([("x", pa.list_(pair, 2))]), pa.map_(pa.string(), pair)):
        for nulls in (0, 0.2):
            yield f"{t}-{nulls}", column(t, ROWS // 2, "random", share(nulls)), {}
    with_lists = pa.list_(pa.struct([("l", pa.list_(pa.int8())), ("n", pa.int8())]), 2)
    yield "fixed-list-of-lists", column(with_lists, 200, "random", share(0.2)), {}
    yield "list-of-fixed-lists", column(pa.list_(pa.list_(pair, 2)), 200, "random", share(0.2)), {}
    deep = pa.list_(pa.struct([("s", pa.list_(with_lists))]))
    yield "lists-of-fixed-lists-of-lists", column(deep, 100, "random", share(0.2)), {}
    yield "vector-lists", column(pa.list_(pa.list_(pa.float32(), 128)), 100, "random", share(0.2, 0.2, 0)), {}
    yield "text-lists", column(pa.list_(pa.string()), 200, "random", share(0.2), 100), {}
    packed = {
        "fixed": [pa.int8(), pa.float64(), pa.decimal128(20, 3)],
        "lists": [pa.int8(), pa.list_(pa.int16(), 3)],
        "wide": [pa.int64(), pa.list_(pa.float32(), 128)],
        "variable": [pa.int32(), pa.string(), pa.large_binary()],
    }
    for name, members in packed.items():
        t = pa.struct([(f"m{i}", m) for i, m in enumerate(members)])
        for nulls in (0, 0.2):
            yield (
                f"packed-{name}-{nulls}",
                column(t, ROWS // 4, "random", share(nulls, 0)),
                {"packed": "true"},
            )
    for i in range(RANDOM_SCHEMAS):
        t, shares = random_type(3), choose([[0], [0, 0.2], [0, 0.2, 0.2, 0.9, 1]])
        options = choose([{}, {}, {"structural-encoding": "fullzip"}])
        yield f"nested-{i}", column(t, ROWS // 3, choose(STYLES), lambda s=shares: choose(s)), options


def write_file(path: str, table: pa.Table, version: str) -> pa.Table:
    with LanceFileWriter(path, table.schema, version=version, data_cache_bytes=1) as writer:
        for batch in table.to_batches(choose([len(table), len(table) * 2 // 5]) + 1):
            # Stock Lance fails on some sliced arrays, so it gets a copy.
            writer.write_batch(batch.take(pa.array(np.arange(len(batch)))))
    return LanceFileReader(path).read_all(batch_size=len(table) + 1).to_table()


def write_through_table(path: str, table: pa.Table, version: str) -> pa.Table:
    folder = path + ".table"
    try:
        group = len(table) // 3 + 1
        lance.write_dataset(table, folder, data_storage_version=version, max_rows_per_group=group)
        (data_file,) = glob.glob(glob.escape(folder) + "/data/*.lance")
        shutil.copy(data_file, path)
        return lance.dataset(folder).to_table()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def write(name: str, table: pa.Table, version: str, writer) -> None:
    name = "".join(c if c.isalnum() or c in "-." else "_" for c in f"{version}-{name}")
    path = f"{FOLDER}/{name}.lance"
    try:
        expected = writer(path, table, version)
        expected.validate(full=True)
        with pa.ipc.new_stream(f"{FOLDER}/{name}.arrow", expected.schema) as out:
            out.write_table(expected)
    except BaseException as error:  # a Rust panic is no Exception
        print(name, str(error)[:150].replace("\n", " "))
        if os.path.exists(path):
            os.remove(path)


def main() -> None:
    for name, values, options in [*flat_cases(), *nested_cases()]:
        metadata = {f"lance-encoding:{key}": value for key, value in options.items()}
        table = pa.table(
            [values], pa.schema([pa.field("c", values.type, metadata=metadata)], {"key": "value"})
        )
        for version in ("2.0", "2.1", "2.2"):
            write(name, table, version, write_file)
        if not options and not name.endswith(("small", "runs", "constant")):
            write(name, table, "legacy", write_through_table)
    blobs = [None if i % 7 == 3 else b"x" * (i % 5 * 40) for i in range(200)]
    old_blob = pa.field("c", pa.large_binary(), metadata={"lance-encoding:blob": "true"})
    for version in ("2.0", "2.1"):
        write("blob", pa.table([blobs], pa.schema([old_blob])), version, write_through_table)
        inside = pa.StructArray.from_arrays(
            [pa.array(blobs, pa.large_binary()), pa.array(range(200))],
            fields=[old_blob, pa.field("n", pa.int64())],
        )
        write("blob-in-struct", pa.table({"c": inside}), version, write_through_table)
    new_blobs, new_blob = lance.blob_array(blobs), lance.blob_field("c")
    write("blob", pa.table([new_blobs], pa.schema([new_blob])), "2.2", write_through_table)
    inside = pa.StructArray.from_arrays(
        [new_blobs, pa.array(range(200))], fields=[new_blob, pa.field("n", pa.int64())]
    )
    write("blob-in-struct", pa.table({"c": inside}), "2.2", write_through_table)


main()
