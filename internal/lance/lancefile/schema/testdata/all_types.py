"""Writes an empty table with a column of each type, and prints its schema as an Arrow stream."""

import sys

import lance
import pyarrow as pa

point = pa.struct([pa.field("x", pa.int8(), nullable=False, metadata={"unit": "m"})])
names = """null bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64
string binary large_string large_binary date32 date64 time32[s] time32[ms] time64[us] time64[ns]
duration[s] duration[ms] duration[us] duration[ns] timestamp[s] timestamp[ns]"""
types = [pa.type_for_alias(name) for name in names.split()] + [
    pa.timestamp("ms", "+05:30"),
    pa.timestamp("us", "Europe/Oslo"),
    pa.decimal128(12, -2),
    pa.decimal256(50, 7),
    pa.binary(16),
    pa.dictionary(pa.int8(), pa.large_string()),
    pa.list_(pa.float16(), 8),
    pa.list_(pa.list_(pa.timestamp("s", "+01:00"), 2), 3),
    pa.list_(point, 2),
    pa.list_(point),
    pa.large_list(point),
    pa.large_list(pa.list_(pa.string())),
    pa.map_(pa.string(), point),
]
schema = pa.schema([(f"c{i}", kind) for i, kind in enumerate(types)], metadata={"owner": "tests"})
rows = pa.RecordBatchReader.from_batches(schema, [])
table = lance.write_dataset(rows, sys.argv[1], enable_v2_manifest_paths=False)
pa.ipc.new_stream(sys.stdout.buffer, table.schema).close()
