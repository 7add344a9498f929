"""The results of the functions. Each field has the name and meaning that it has with --json."""

import dataclasses
import typing
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


def decode(kind: type[T], value: Any) -> T:
    """Turns JSON into a result. The binary leaves out some fields that are zero or empty."""
    if dataclasses.is_dataclass(kind):
        given = value or {}
        fields = {field.name: field.type for field in dataclasses.fields(kind)}
        return kind(**{name: decode(typing.cast(Any, fields[name]), given.get(name)) for name in fields})
    plain: Any = typing.get_origin(kind) or kind
    if plain is list:
        value = [decode(typing.get_args(kind)[0], item) for item in value or []]
    return typing.cast(T, plain() if value is None else plain(value))


@dataclass(frozen=True, kw_only=True)
class Costs:
    """The time that a call took, and its process's traffic with buckets."""

    seconds: float
    requests: int
    bytes_read: int
    bytes_written: int


@dataclass(frozen=True, kw_only=True)
class Stats:
    """One version of a table. `bytes` is all that its folder holds, and `coverage` the lowest index's."""

    version: int
    versions: int
    rows: int
    deleted_rows: int
    fragments: int
    small_fragments: int
    segments: int
    coverage: float
    data_bytes: int
    index_bytes: int
    bytes: int


@dataclass(frozen=True, kw_only=True)
class Step:
    """A job of `maintain`, and why it is due. One that has run has a `result` or an `error`."""

    action: str
    index: str
    reason: str
    result: str
    error: str
    seconds: float


@dataclass(frozen=True, kw_only=True)
class SizeRange:
    """How many fragments have at least `min_rows` rows, and too few for the next size."""

    min_rows: int
    fragments: int


@dataclass(frozen=True, kw_only=True)
class IndexStatus:
    """An index. Its `state` is ready, untrained, unsupported or unusable, and `problem` says why."""

    name: str
    type: str
    column: str
    settings: dict[str, Any]
    state: str
    problem: str
    segments: int
    bytes: int
    rows: int
    uncovered_rows: int
    coverage: float


@dataclass(frozen=True, kw_only=True)
class Status(Stats):
    """A table's state. It is `healthy` if no step but a clean-up is due, and no index is unusable."""

    table: str
    name: str
    healthy: bool
    error: str
    fragment_sizes: list[SizeRange]
    expired_versions: int
    reclaimable_bytes: int
    indexes: list[IndexStatus]
    steps: list[Step]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class DatabaseStatus:
    """The state of every table of a database."""

    database: str
    healthy: bool
    tables: list[Status]


@dataclass(frozen=True, kw_only=True)
class MaintainResult(Costs):
    """What `maintain` did to a table. `stopped` says that `max_duration` ran out.

    In a `DatabaseResult` the costs are counted for the whole run, and are zero here.
    """

    table: str
    name: str
    error: str
    stopped: bool
    steps: list[Step]
    before: Stats
    after: Stats
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class DatabaseResult(Costs):
    """What `maintain` did to every table of a database."""

    database: str
    failed: int
    stopped: bool
    tables: list[MaintainResult]


@dataclass(frozen=True, kw_only=True)
class RemappedIndex:
    """An index whose segments a compaction replaced."""

    name: str
    type: str
    segments_removed: int
    segments_added: int


@dataclass(frozen=True, kw_only=True)
class CompactResult(Costs):
    """What `compact` did. `rows` were rewritten, and `rows_dropped` had been deleted."""

    committed: bool
    version: int
    fragments_removed: int
    fragments_added: int
    rows: int
    rows_copied: int
    rows_resumed: int
    rows_dropped: int
    bytes_removed: int
    bytes_added: int
    indexes: list[RemappedIndex]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class RemovedFile:
    """A file that `cleanup` would remove. It is `unverified` if no version names it."""

    path: str
    bytes: int
    unverified: bool


@dataclass(frozen=True, kw_only=True)
class CleanupResult(Costs):
    """What `cleanup` did. `tagged` and `branched` are old versions that stay. `explain` fills `files`."""

    table: str
    version: int
    versions_removed: list[int]
    versions_kept: int
    tagged: list[int]
    branched: list[int]
    files_removed: int
    bytes_removed: int
    jobs_removed: int
    unverified_kept: int
    files: list[RemovedFile]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class IndexResult(Costs):
    """What `create_index` built. `skipped` counts the rows that cannot be indexed, by reason."""

    name: str
    type: str
    column: str
    committed: bool
    version: int
    rows: int
    rows_read: int
    rows_resumed: int
    skipped: dict[str, int]
    fragments: int
    bytes: int
    metric: str
    replaced: int
    replaced_type: str
    replaced_metric: str
    segments: list[dict[str, Any]]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class Column:
    """A column that `merge_columns` wrote. `added` marks the new ones of an update."""

    name: str
    type: str
    added: bool


@dataclass(frozen=True, kw_only=True)
class StaleIndex:
    """An index that lost fragments to an update, and the command that refreshes it."""

    name: str
    fragments: int
    refresh: str


@dataclass(frozen=True, kw_only=True)
class MergeResult(Costs):
    """What `merge_columns` did. `rows_matched` and `rows_unmatched` count the table's rows."""

    committed: bool
    version: int
    columns: list[Column]
    update: bool
    rows_matched: int
    rows_unmatched: int
    input_rows: int
    input_rows_unmatched: int
    rows_resumed: int
    catch_up_rounds: int
    fragments: int
    bytes: int
    stale_indexes: list[StaleIndex]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class LoadResult(Costs):
    """What `load` did. `mode` is create if there was no table."""

    mode: str
    committed: bool
    version: int
    rows: int
    rows_resumed: int
    fragments: int
    bytes: int
    warnings: list[str]
