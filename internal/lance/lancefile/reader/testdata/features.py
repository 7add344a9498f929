"""Writes one file of known values in each 2.x version: features.py FOLDER."""

import sys

import numpy as np
import pyarrow as pa
from lance.file import LanceFileWriter

ROWS = 200_000
ids = pa.array(np.arange(ROWS) * -(2**40))
small = pa.array(np.arange(ROWS, dtype=np.int32))
texts = small.cast(pa.string())
columns = {
    "id": ids,
    "text": texts,
    "plain": pa.StructArray.from_arrays([small, texts, ids], ["a", "b", "c"]),
    "packed": pa.StructArray.from_arrays([small, ids], ["a", "c"]),
}
fields = [
    pa.field(name, values.type, metadata={"packed": "true"} if name == "packed" else None)
    for name, values in columns.items()
]
table = pa.table(list(columns.values()), pa.schema(fields, {"key": "value"}))
for version in ("2.0", "2.1", "2.2"):
    with LanceFileWriter(f"{sys.argv[1]}/{version}.lance", version=version, data_cache_bytes=1) as writer:
        for start in range(0, ROWS, ROWS // 4):
            writer.write_batch(table.take(np.arange(start, start + ROWS // 4)))
        writer.add_global_buffer(b"extra")

# Every page has its own dictionary, and together they overflow the keys.
with LanceFileWriter(f"{sys.argv[1]}/dictionaries.lance", version="2.2", data_cache_bytes=1) as writer:
    for page in range(3):
        values = pa.array([f"{page}-{i}" for i in range(100)])
        writer.write_batch(
            pa.table({"c": pa.DictionaryArray.from_arrays(np.arange(100, dtype="i1"), values)})
        )
