"""Stock Lance at the service of the Go tests.

Each line of input is a JSON object with a table's "uri", its storage "options" and some
"code" to run. The answer is a line with the value of the code's last expression, or an error.
"""

import ast
import json
import sys
import traceback
from datetime import timedelta
from typing import Any

import lance
import pyarrow as pa
import random_tables


class Table:
    """One table, and the things that tests do to it."""

    def __init__(self, uri: str, options: dict[str, str] | None) -> None:
        self.uri, self.options = uri, options

    def open(self, version: Any = None) -> Any:
        return lance.dataset(self.uri, version=version, storage_options=self.options)

    def write(self, data: Any, **settings: Any) -> Any:
        return lance.write_dataset(data, self.uri, storage_options=self.options, **settings)

    def make(self, **settings: Any) -> Any:
        """Write four fragments of 100 rows."""
        return self.write(rows(0, 400), max_rows_per_file=100, **settings)

    def append(self, start: int = 400, end: int = 500) -> Any:
        return self.write(rows(start, end), mode="append")

    def compact(self, **settings: Any) -> None:
        self.open().optimize.compact_files(**settings)

    def clean(self) -> None:
        self.open().cleanup_old_versions(older_than=timedelta(0))

    def rewrite_key(self, row_id: int) -> None:
        """Change one row's key in place, which gives its fragment a new file for the column."""
        change = pa.table({"id": [row_id], "key": [-1]})
        merge = self.open().merge_insert("id").when_matched_update_all()
        merge.write_mode("rewrite_columns").execute(change)

    def stage_index(self, fragments: list[int]) -> dict[str, Any]:
        """Build a BTREE segment on key without committing it."""
        segment = self.open().create_index_uncommitted("key", "BTREE", name="staged", fragment_ids=fragments)
        return {"UUID": str(segment.uuid), "IndexVersion": segment.index_version}

    def check_index(self) -> None:
        """The index on key is used, and finds what a scan finds."""
        table = self.open()
        table.validate()
        for condition in ["key < 0", "key = 1500", "key >= 0", "key > 900 AND key < 3100"]:
            assert "ScalarIndexQuery" in table.scanner(filter=condition).explain_plan()
            found, scanned = (
                sorted(table.to_table(filter=condition, use_scalar_index=use)["id"].to_pylist())
                for use in (True, False)
            )
            assert found == scanned, condition

    def check_scan(self, path: str, version: Any, columns: list[str] | None) -> None:
        """The Arrow stream at path is what stock Lance reads, with row ids and addresses."""
        ours = pa.ipc.open_stream(path).read_all()
        ours.validate(full=True)
        theirs = self.open(version).to_table(columns, with_row_id=True, with_row_address=True)
        assert ours.column_names == theirs.column_names, (ours.column_names, theirs.column_names)
        assert ours.num_rows == theirs.num_rows, (ours.num_rows, theirs.num_rows)
        for name, got, want in zip(ours.column_names, ours.columns, theirs.columns, strict=True):
            assert got.type == want.type, (name, got.type, want.type)
            if not got.equals(want):
                for row, (a, b) in enumerate(zip(got.to_pylist(), want.to_pylist(), strict=True)):
                    assert a == b, f"row {row} of {name} ({got.type}): ours {a!r}, theirs {b!r}"


def rows(start: int, end: int) -> Any:
    ids = range(start, end)
    return pa.table({"id": ids, "key": [10 * i for i in ids], "text": [f"row {i}" for i in ids]})


def run(request: dict[str, Any], scope: dict[str, Any]) -> Any:
    scope["t"] = Table(request["uri"], request["options"])
    code = ast.parse(request["code"])
    last = code.body[-1]
    if isinstance(last, ast.Expr):
        code.body.pop()
    exec(compile(code, "<test>", "exec"), scope)
    if isinstance(last, ast.Expr):
        return eval(compile(ast.Expression(last.value), "<test>", "eval"), scope)
    return None


def main() -> None:
    scope = {"lance": lance, "pa": pa, "rows": rows, "random_tables": random_tables}
    for line in sys.stdin:
        try:
            answer = {"value": run(json.loads(line), scope)}
        except BaseException:  # A panic in Lance is no ordinary exception.
            answer = {"error": traceback.format_exc()}
        print(json.dumps(answer, default=lambda _: None), flush=True)


if __name__ == "__main__":
    main()
