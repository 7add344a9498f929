"""Usage: table.py TABLE. Writes a small table with a column for each kind of index."""

import sys

import lance
import numpy as np
import pyarrow as pa

points = np.random.default_rng(0).standard_normal(300 * 8).astype("f4")
keys = [None if i % 9 == 0 else f"k{i % 20}" for i in range(300)]
data = pa.table({"key": keys, "v": pa.FixedSizeListArray.from_arrays(points, 8)})
lance.write_dataset(data, sys.argv[1], max_rows_per_file=150)
