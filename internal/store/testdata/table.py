"""Writes or reads a small table with stock Lance: table.py write|read URI OPTIONS_JSON."""

import json
import sys

import lance
import pyarrow as pa

action, uri, options = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
if action == "write":
    lance.write_dataset(pa.table({"a": [1, 2, 3]}), uri, storage_options=options)
else:
    print(lance.dataset(uri, storage_options=options).to_table()["a"].to_pylist())
