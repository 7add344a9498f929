"""The functions that look at a table or change it. An argument that is None takes the command's default."""

import contextlib
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import timedelta
from typing import Any, Literal, TypedDict, TypeVar, Unpack, overload

from ._arrow import Data, as_files
from ._errors import UsageError
from ._flags import Path, flags, location, names
from ._process import log, run
from ._progress import Progress, display_for
from ._results import (
    CleanupResult,
    CompactResult,
    DatabaseResult,
    DatabaseStatus,
    IndexResult,
    LoadResult,
    MaintainResult,
    MergeResult,
    Status,
    decode,
)
from ._tables import Database, Table, Target, database_target, table_target, version_flags

Result = TypeVar("Result")

NOT_PASSED_ON = {
    # These would name another table or job.
    *"action database dataset dataset_version namespace table type".split(),
    # With these the command does not print its usual result.
    *"async explain help json output template_location uncommitted version".split(),
}


class TableOptions(TypedDict, total=False):
    storage_options: Mapping[str, str] | None
    branch: str | None
    work_dir: Path | None


class JobOptions(TableOptions, total=False):
    memory: int | str | None
    threads: int | None
    conflict_retries: int | None
    runner: str | None
    runner_flags: Mapping[str, Any] | None
    progress: bool | Callable[[Progress], object]


class InputOptions(JobOptions, total=False):
    columns: Iterable[str] | None
    column_types: Mapping[str, str] | None
    allow_empty: bool
    delimiter: str | None
    decimal: Literal[".", ","] | None
    date_order: Literal["dmy", "mdy"] | None
    encoding: str | None
    multiline: bool


class StatusOptions(TableOptions, total=False):
    older_than: timedelta | str | None
    retain_versions: int | None
    skip: Iterable[str] | None


class MaintainOptions(StatusOptions, JobOptions, total=False):
    verify: bool
    max_duration: timedelta | str | None
    lance_version: int | None


@overload
def maintain(uri: Table, **options: Unpack[MaintainOptions]) -> MaintainResult: ...
@overload
def maintain(*, database: Database, **options: Unpack[MaintainOptions]) -> DatabaseResult: ...
def maintain(
    uri: Table | None = None, *, database: Database | None = None, **options: Unpack[MaintainOptions]
) -> MaintainResult | DatabaseResult:
    """Compacts a table, brings its indexes up to date and removes its old versions, as far as each is due.

    With `database` it does so for every table of a LanceDB folder, connection or namespace.

    A version stays if it is within `older_than`, 7 days by default, or among the newest `retain_versions`.
    `skip` leaves out any of "compact", "index", "retrain" and "cleanup". `verify` checks every index against
    the rows. At `max_duration` the run stops, and the next one goes on from there.
    """
    _check_names("maintain", options, MaintainOptions)
    kind: type[MaintainResult | DatabaseResult] = MaintainResult if database is None else DatabaseResult
    return _call("maintain", kind, _table_or_database(uri, database), {**options})


@overload
def status(uri: Table, **options: Unpack[StatusOptions]) -> Status: ...
@overload
def status(*, database: Database, **options: Unpack[StatusOptions]) -> DatabaseStatus: ...
def status(
    uri: Table | None = None, *, database: Database | None = None, **options: Unpack[StatusOptions]
) -> Status | DatabaseStatus:
    """Returns a table's fragments, versions and indexes, and the steps that `maintain` would take.

    It takes `database`, `older_than`, `retain_versions` and `skip` as `maintain` does, and changes nothing.
    """
    _check_names("status", options, StatusOptions)
    kind: type[Status | DatabaseStatus] = Status if database is None else DatabaseStatus
    return _call("status", kind, _table_or_database(uri, database), {**options}, changes=False)


def compact(
    uri: Table,
    *,
    target_rows_per_fragment: int | None = None,
    max_bytes_per_file: int | str | None = None,
    min_bytes_per_file: int | str | None = None,
    materialize_deletions: bool | None = None,
    materialize_deletions_threshold: float | None = None,
    max_source_fragments: int | None = None,
    max_source_rows: int | None = None,
    max_source_bytes: int | str | None = None,
    excluded_fragment_ids: Iterable[int] | None = None,
    data_storage_version: str | None = None,
    compaction_mode: str | None = None,
    **options: Unpack[JobOptions],
) -> CompactResult:
    """Joins small fragments and drops deleted rows, with the indexes intact, as `compact_files` does."""
    _check_names("compact", options, JobOptions)
    settings = {
        "target_rows_per_fragment": target_rows_per_fragment,
        "max_bytes_per_file": max_bytes_per_file,
        "min_bytes_per_file": min_bytes_per_file,
        "materialize_deletions": materialize_deletions,
        "materialize_deletions_threshold": materialize_deletions_threshold,
        "max_source_fragments": max_source_fragments,
        "max_source_rows": max_source_rows,
        "max_source_bytes": max_source_bytes,
        "excluded_fragment_ids": _ids(excluded_fragment_ids) or None,
        "data_storage_version": data_storage_version,
        "compaction_mode": compaction_mode,
    }
    return _call("compact", CompactResult, table_target(uri), {**settings, **options})


def cleanup(
    uri: Table,
    older_than: timedelta | str | None = None,
    retain_versions: int | None = None,
    *,
    delete_unverified: bool = False,
    explain: bool = False,
    **options: Unpack[TableOptions],
) -> CleanupResult:
    """Removes old versions and the files that only they name, as `cleanup_old_versions` does.

    A version stays if it is within `older_than`, 14 days by default, or among the newest `retain_versions`,
    or if a tag or a branch needs it. `explain` lists what would go, and removes nothing.
    """
    _check_names("cleanup", options, TableOptions)
    settings = {
        "older_than": older_than,
        "retain_versions": retain_versions,
        "delete_unverified": delete_unverified,
        "explain": explain,
    }
    return _call("cleanup", CleanupResult, table_target(uri), {**settings, **options}, changes=not explain)


def create_index(
    uri: Table,
    column: str,
    index_type: str,
    name: str | None = None,
    *,
    replace: bool = True,
    incremental: bool = False,
    fragment_ids: Iterable[int] | None = None,
    ivf_centroids: Any = None,
    pq_codebook: Any = None,
    version: int | str | None = None,
    **params: Any,
) -> IndexResult:
    """Builds a scalar, full-text or vector index, and commits it.

    `params` are the index's settings, such as `metric`, `num_partitions` or `with_position`, and the options
    of every job. `lancebeam buildindex --help` lists the settings. `ivf_centroids` and `pq_codebook` are
    NumPy arrays, or paths of .npy files. `incremental` indexes only what the index does not cover yet.
    """
    _check_passed_on(params)
    target = table_target(uri)
    with _as_npy(ivf_centroids) as centroids, _as_npy(pq_codebook) as codebook:
        settings = {
            "column": column,
            "type": index_type,
            "name": name,
            "replace": replace,
            "incremental": incremental,
            "fragments": _ids(fragment_ids),
            "centroids": centroids,
            "codebook": codebook,
        }
        return _call("buildindex", IndexResult, target, settings | _index_params(params), version=version)


def _index_params(params: dict[str, Any]) -> dict[str, Any]:
    """Rewrites the settings whose values pylance and the flags spell differently."""
    if params.get("max_token_length", 0) is None:  # which lifts the limit
        params["max_token_length"] = "none"
    if isinstance(params.get("target_index_parameters"), Mapping):
        params["target_index_parameters"] = json.dumps(dict(params["target_index_parameters"]))
    if params.get("custom_stop_words") is not None:
        words = params["custom_stop_words"] = names(params["custom_stop_words"])
        if any("," in word or word != word.strip() for word in words):
            raise UsageError("custom_stop_words is a list of words without commas or outer spaces")
    return params


def merge_columns(
    uri: Table,
    data_obj: Data,
    left_on: str | Iterable[str],
    right_on: str | Iterable[str] | None = None,
    *,
    update: bool = False,
    version: int | str | None = None,
    **options: Unpack[InputOptions],
) -> MergeResult:
    """Joins the columns of Arrow data or of files into a table, as `LanceDataset.merge` does.

    `left_on` is the table's key: one column or more, "_rowid" or "_rowaddr". With the last two, pass the
    `version` that they were read from. `update` sets columns that exist. `columns` picks the input's columns,
    and `column_types` converts them, as in {"embedding": "float32[128]"}.
    """
    _check_names("merge_columns", options, InputOptions)
    keys = {"on": names(left_on), "right_on": None if right_on is None else names(right_on)}
    settings = {**keys, "update": update, **options}
    return _call("mergecolumns", MergeResult, table_target(uri), settings, data=[data_obj], version=version)


def load(
    uri: Table,
    data_obj: Data,
    *,
    mode: Literal["create", "append", "overwrite"] = "create",
    max_rows_per_file: int | None = None,
    max_bytes_per_file: int | str | None = None,
    data_storage_version: str | None = None,
    enable_stable_row_ids: bool = False,
    **options: Unpack[InputOptions],
) -> LoadResult:
    """Writes Arrow data or files to a table in one commit, as `write_dataset` does.

    The table comes first, whereas `write_dataset` takes the data first.
    `columns` picks the input's columns, and `column_types` converts them, as in {"v": "float32[128]"}.
    """
    _check_names("load", options, InputOptions)
    settings = {
        "mode": mode,
        "max_rows_per_file": max_rows_per_file,
        "max_bytes_per_file": max_bytes_per_file,
        "data_storage_version": data_storage_version,
        "enable_stable_row_ids": enable_stable_row_ids,
    }
    return _call("load", LoadResult, table_target(uri), {**settings, **options}, data=[data_obj])


def _call(
    command: str,
    kind: type[Result],
    target: Target,
    arguments: dict[str, Any],
    *,
    data: Iterable[Data] = (),
    version: int | str | None = None,
    changes: bool = True,
) -> Result:
    if target.opened is not None and target.checked_out and version is None:
        raise UsageError(
            f"the table is open at version {target.opened.version}, and this call works on the newest: "
            "call its checkout_latest() first, or pass its URI"
        )
    display = display_for(arguments.pop("progress", True))
    given = target.flags(arguments.pop("storage_options", None), arguments.pop("branch", None))
    runner_flags = arguments.pop("runner_flags", None) or {}
    _check_passed_on(runner_flags, "branch")
    given += [*version_flags(version), *flags(runner_flags)]
    given += [*flags(_renamed(arguments)), "--json"]
    with contextlib.ExitStack() as cleanups:
        # Last, since a reader can be read only once.
        given += [
            flag for source in data for flag in flags({"input": cleanups.enter_context(as_files(source))})
        ]
        if changes and target.opened is not None and not target.checked_out:
            cleanups.callback(_move_to_newest, target.opened)
        output, failure = run(command, given, display)
    if failure:
        # Only maintain and status print a result when they fail.
        with contextlib.suppress(json.JSONDecodeError):
            result: Any = decode(kind, json.loads(output))
            failure.result = result
        raise failure
    return decode(kind, json.loads(output))


def _renamed(arguments: dict[str, Any]) -> dict[str, Any]:
    """Rewrites the shared options that are not spelled as their flags are."""
    arguments["column_type"] = arguments.pop("column_types", None)
    if arguments.get("columns") is not None:
        # Between backquotes a name may hold commas and outer spaces.
        arguments["columns"] = [f"`{name}`" for name in names(arguments["columns"])]
    if arguments.get("skip") is not None:
        arguments["skip"] = names(arguments["skip"]) or None
    if arguments.get("work_dir") is not None:
        arguments["work_dir"] = location(arguments["work_dir"])
    return arguments


def _move_to_newest(table: Any) -> None:
    """Lets the caller's table see the job's work, also because a clean-up may have removed its version."""
    try:
        table.checkout_latest()
    except Exception as error:  # which must not pass for a failure of the job
        log.warning("lancebeam: the open table could not move to the newest version: %s", error)


def _table_or_database(uri: Table | None, database: Database | None) -> Target:
    if uri is not None and database is None:
        return table_target(uri)
    if uri is None and database is not None:
        return database_target(database)
    raise TypeError("pass either a table or database=")


def _check_names(function: str, options: Mapping[str, object], known: Any) -> None:
    """Python itself does not hold **options to their TypedDict."""
    for name in sorted(options.keys() - known.__annotations__.keys()):
        raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")


def _check_passed_on(given: Iterable[str], *also_refused: str) -> None:
    for name in given:
        if name.replace("-", "_") in {*NOT_PASSED_ON, *also_refused}:
            raise TypeError(f"{name!r} cannot be passed on from Python: run the command for it")


def _ids(ids: Iterable[int] | None) -> str | None:
    return ids if ids is None or isinstance(ids, str) else ",".join(map(str, ids))


@contextlib.contextmanager
def _as_npy(array: Any) -> Iterator[str | None]:
    if array is None or isinstance(array, str | os.PathLike):
        yield None if array is None else location(array)
        return
    import numpy as np

    if not isinstance(array, np.ndarray):
        raise TypeError(f"centroids and codebooks are NumPy arrays or paths, not a {type(array).__name__}")
    with tempfile.NamedTemporaryFile(prefix="lancebeam-", suffix=".npy") as file:
        np.save(file, np.ascontiguousarray(array), allow_pickle=False)
        file.flush()
        yield file.name
