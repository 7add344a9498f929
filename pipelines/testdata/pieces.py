"""Usage: pieces.py create FOLDER, or pieces.py judge FOLDER...

The table in a folder has enough rows for its index to be merged in three pieces.
"""

import sys
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
from lance.file import LanceFileReader

KEYS = np.random.default_rng(0).permutation(70_000)

for folder in sys.argv[2:]:
    table = Path(folder) / "table"
    if sys.argv[1] == "create":
        lance.write_dataset(pa.table({"key": KEYS}), table)
        continue
    (file,) = table.glob("_indices/*/page_data.lance")
    entries = LanceFileReader(str(file)).read_all().to_table()
    assert np.array_equal(entries["values"], np.sort(KEYS))
    assert np.array_equal(entries["ids"], np.argsort(KEYS))
    query = lance.dataset(table).scanner(filter="key BETWEEN 20000 AND 49999")
    assert "key_idx" in query.explain_plan() and query.count_rows() == 30_000
