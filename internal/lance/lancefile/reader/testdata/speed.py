"""Writes the columns that the benchmarks scan: speed.py FOLDER."""

import sys
import uuid

import numpy as np
import pyarrow as pa
from lance.file import LanceFileWriter

ROWS = 1 << 20
rng = np.random.default_rng(1)
random = rng.integers(-(2**63), 2**63 - 1, ROWS)
uuids = pa.array([str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(ROWS // 4)])
columns = {
    "int64": pa.array(random),
    "packed": pa.array(np.arange(ROWS)),
    "nullable": pa.array(random, mask=random % 10 == 0),
    "runs": pa.array(np.arange(ROWS) // 1000),
    "uuid": uuids,
    "dictionary": pa.array([f"city-{i}" for i in range(500)]).take(random % 500),
    "lists": pa.ListArray.from_arrays(np.arange(0, ROWS + 1, 8), random),
    "vector": pa.FixedSizeListArray.from_arrays(rng.random(128 << 16, np.float32), 128),
}
for version in ("2.0", "2.2"):
    for name, values in columns.items():
        with LanceFileWriter(f"{sys.argv[1]}/{version}-{name}.lance", version=version) as writer:
            writer.write_batch(pa.table({"c": values}))
