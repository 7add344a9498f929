"""Usage: stock.py TABLE STATEMENT. Runs a statement with the table open as `ds`."""

import datetime
import sys
from pathlib import Path

import lance
import pyarrow as pa

sys.path.insert(0, str(Path(__file__).parents[2] / "integration"))
import judge  # noqa: E402
import tables  # noqa: E402

path = sys.argv[1]


def create():
    tables.write(path, tables.rows(4000).append_column("other", pa.array(range(4000))), 4)


def append():
    tables.append(path, tables.rows(100, 4000))


def rewrite_fragment_1():
    changed = pa.table({"id": range(1000, 1100), "key": [777] * 100})
    ds.merge_insert("id").when_matched_update_all().write_mode("rewrite_columns").execute(changed)


def clean_up():
    lance.dataset(path).cleanup_old_versions(datetime.timedelta(0))


def expect(coverage):
    assert judge.coverage_of(path, "key_idx") == coverage, judge.coverage_of(path, "key_idx")
    judge.assert_agrees(path, "key")


ds = lance.dataset(path) if Path(path, "_versions").exists() else None
exec(sys.argv[2])
