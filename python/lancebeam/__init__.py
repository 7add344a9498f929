"""Maintain Lance tables. Each function runs the lancebeam binary that this package holds.

    import lancebeam

    lancebeam.create_index("db/readings.lance", "sensor", "BTREE")
    lancebeam.maintain(database="db")

docs/python.md is the manual.
"""

import subprocess
from typing import TYPE_CHECKING

from ._errors import ConflictError, Error, JobError, UsageError
from ._jobs import cleanup, compact, create_index, load, maintain, merge_columns, status
from ._process import BINARY as _BINARY
from ._progress import Progress
from ._results import (
    CleanupResult,
    Column,
    CompactResult,
    DatabaseResult,
    DatabaseStatus,
    IndexResult,
    IndexStatus,
    LoadResult,
    MaintainResult,
    MergeResult,
    RemappedIndex,
    RemovedFile,
    SizeRange,
    StaleIndex,
    Stats,
    Status,
    Step,
)
from ._splits import Split, plan_splits, read_split
from ._tables import Namespace, NamespaceTable

__all__ = [
    "CleanupResult",
    "Column",
    "CompactResult",
    "ConflictError",
    "DatabaseResult",
    "DatabaseStatus",
    "Error",
    "IndexResult",
    "IndexStatus",
    "JobError",
    "LoadResult",
    "MaintainResult",
    "MergeResult",
    "Namespace",
    "NamespaceTable",
    "Progress",
    "RemappedIndex",
    "RemovedFile",
    "SizeRange",
    "Split",
    "StaleIndex",
    "Stats",
    "Status",
    "Step",
    "UsageError",
    "cleanup",
    "compact",
    "create_index",
    "load",
    "maintain",
    "merge_columns",
    "plan_splits",
    "read_split",
    "status",
]

# Tracebacks and pickles then name what users import, and not a private module.
for _name in __all__:
    globals()[_name].__module__ = __name__

if TYPE_CHECKING:
    __version__: str
else:

    def __getattr__(name):
        if name != "__version__":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return subprocess.check_output([_BINARY, "--version"], text=True).split()[-1]
