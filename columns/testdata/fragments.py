"""Makes a table, or checks the column that was merged into it. Usage: fragments.py TABLE make|check."""

import sys

import lance
import pyarrow as pa

if sys.argv[2] == "make":
    ds = lance.write_dataset(pa.table({"id": [1, 2, 2, 3, None, 4]}), sys.argv[1], max_rows_per_file=3)
    ds.delete("id = 4")
else:
    ds = lance.dataset(sys.argv[1])
    ds.validate()
    assert ds.version == 3
    assert ds.to_table()["tag"].to_pylist() == [None, "two", "two", "three", None]
