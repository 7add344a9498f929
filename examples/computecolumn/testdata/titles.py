"""Makes a table of titles, or checks the lengths that were merged into it."""

import sys

import lance
import pyarrow as pa

path, action = sys.argv[1:]
if action == "make":
    titles = pa.table({"title": ["gone", "één", None, "", "longer"]})
    lance.write_dataset(titles, path, max_rows_per_file=2).delete("title = 'gone'")
else:
    lance.dataset(path).validate()
    assert lance.dataset(path).to_table()["length"].to_pylist() == [3, None, 0, 6]
