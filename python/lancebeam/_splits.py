"""Divides a filtered scan into splits, which any process can read."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from ._errors import UsageError
from ._flags import flags, names
from ._process import run
from ._progress import Display
from ._tables import Table, table_target, version_flags

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Split:
    """A part of a scan. It holds no secret, and can be pickled.

    `rows` are read, of which the filter may drop some, and `bytes` is their estimated size.
    `json` is the line that `lancebeam plansplits` prints for it.
    """

    table: str
    version: int
    columns: tuple[str, ...]
    rows: int
    bytes: int
    json: str = field(repr=False)


def plan_splits(
    uri: Table,
    columns: Iterable[str] | None = None,
    filter: str | None = None,
    *,
    max_row_count: int | None = None,
    max_size_bytes: int | str | None = None,
    version: int | str | None = None,
    branch: str | None = None,
    storage_options: Mapping[str, str] | None = None,
) -> list[Split]:
    """Divides the rows that may match a SQL filter into splits of even size, 128 MiB by default.

    `columns` may name "_rowid" and "_rowaddr". An open table is read at the version that it has open.
    """
    target = table_target(uri)
    if getattr(uri, "_default_scan_options", None):
        raise UsageError("this dataset has default_scan_options, which splits do not follow: pass its URI")
    if version is None and target.opened is not None:
        version = target.opened.version
    settings = {
        "columns": None if columns is None else names(columns),
        "filter": filter,
        "max_row_count": max_row_count,
        "max_size_bytes": max_size_bytes,
    }
    if isinstance(columns, Mapping):
        raise TypeError("columns is a list of names: a split cannot rename or compute a column")
    given = [*target.flags(storage_options, branch), *version_flags(version), *flags(settings)]
    output, failure = run("plansplits", given, Display())
    if failure:
        raise failure
    return [_parse(line.decode()) for line in output.splitlines()]


def _parse(line: str) -> Split:
    split = json.loads(line)
    return Split(
        split["table"], split["version"], tuple(split["columns"]), split["rows"], split["bytes"], line
    )


def read_split(
    split: Split | str,
    *,
    blobs: Literal["descriptors", "bytes"] = "descriptors",
    storage_options: Mapping[str, str] | None = None,
    memory: int | str | None = None,
    threads: int | None = None,
) -> "pa.RecordBatchReader":
    """Streams the rows of a split, or of a line that `lancebeam plansplits` printed.

    Credentials come from `storage_options` or the environment, since a split has none. If reading fails
    midway, the reader raises `JobError`. Close a reader that you do not read to its end.
    """
    from ._reader import SplitReader  # importing pyarrow would slow every start of the command

    if not isinstance(split, Split | str):
        raise TypeError(f"read_split takes one split, and this is a {type(split).__name__}")
    given = flags({"blobs": blobs, "storage_option": storage_options, "memory": memory, "threads": threads})
    return SplitReader(split.json if isinstance(split, Split) else split, given)
