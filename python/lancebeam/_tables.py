"""Turns a URI, a pylance dataset or a LanceDB table into the flags that name it.

Neither library is imported here: whoever has one of their objects has imported it.
"""

import numbers
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from ._errors import UsageError
from ._flags import Path, flags, location
from ._manifest import branch_and_time


@dataclass(frozen=True)
class Namespace:
    """A Lance namespace, with the arguments of `lance_namespace.connect` and `lancedb.connect_namespace`.

    Namespace("rest", {"uri": "https://catalog.example.com", "headers.Authorization": "Bearer TOKEN"})
    Namespace("dir", {"root": "s3://lake/db"})
    """

    impl: Literal["rest", "dir"]
    properties: Mapping[str, str] = field(repr=False)  # which may hold secrets

    def table(self, *table_id: str) -> "NamespaceTable":
        """Names a table by the parts of its id, as in `table("sales", "eu", "orders")`."""
        return NamespaceTable(self, table_id)


@dataclass(frozen=True)
class NamespaceTable:
    """A table in a namespace, which `Namespace.table` returns."""

    namespace: Namespace
    table_id: tuple[str, ...]


class OpenTable(Protocol):
    """A pylance dataset or a LanceDB table."""

    @property
    def version(self) -> int: ...

    def checkout_latest(self) -> object: ...


class Connection(Protocol):
    """A connection of LanceDB's."""

    def open_table(self, name: str) -> object: ...


Table = Path | OpenTable | NamespaceTable
Database = Path | Connection | Namespace


@dataclass
class Target:
    """What a call works on."""

    where: dict[str, Any] = field(repr=False)  # these two may hold secrets
    storage_options: dict[str, str] = field(default_factory=dict, repr=False)
    # The rest is set for an open table. It is checked out if it does not follow the newest version.
    opened: OpenTable | None = None
    branch: str | None = None
    checked_out: bool = False

    def flags(self, storage_options: Mapping[str, str] | None, branch: str | None) -> list[str]:
        if self.opened is not None and branch not in (None, self.branch):
            raise UsageError(f"the table is not open on branch {branch!r}: check it out, or pass its URI")
        options = {**self.storage_options, **(storage_options or {})}
        return flags({**self.where, "branch": self.branch or branch, "storage_option": options})


def table_target(table: Table) -> Target:
    if isinstance(table, str | os.PathLike):
        return Target({"dataset": location(table)})
    if isinstance(table, NamespaceTable):
        target = _namespace(table.namespace)
        if not table.table_id or not all(isinstance(part, str) for part in table.table_id):
            raise UsageError('name a table by the parts of its id, as in table("sales", "orders")')
        quoted = ["`" + p.replace("`", "``") + "`" if set(p) & set(".`") else p for p in table.table_id]
        target.where["table"] = ".".join(quoted)
        return target
    try:
        if _is_a(table, "lance", "LanceDataset"):
            return _pylance_dataset(table)
        if _is_a(table, "lancedb.table", "LanceTable"):
            return _lancedb_table(table)
    except AttributeError as error:
        # Neither has a public way to ask how a table was opened, so a release may keep that elsewhere.
        raise UsageError(f"cannot tell how this {type(table).__name__} was opened: pass its URI") from error
    if isinstance(table, Namespace) or hasattr(table, "open_table"):
        raise TypeError("this is a whole database, which maintain and status take as database=")
    raise TypeError(
        f"a table is a URI, a pylance dataset or a LanceDB table that is neither async nor remote, "
        f"and this is a {type(table).__name__}"
    )


def database_target(database: Database) -> Target:
    if isinstance(database, str | os.PathLike):
        return Target({"database": location(database)})
    if isinstance(database, Namespace):
        return _namespace(database)
    connection: Any = database
    if not _is_a(connection, "lancedb.db", "DBConnection") or str(connection.uri).startswith("db://"):
        raise TypeError(
            f"a database is a URI, a Namespace or a LanceDB connection that is neither async nor remote, "
            f"and this is a {type(database).__name__}"
        )
    if str(connection.uri).startswith("s3+ddb://"):
        raise UsageError(
            "this connection does not tell its DynamoDB table: pass its URI, with ?ddbTableName="
        )
    namespace = _namespace_of(connection, nested=False)
    target = _namespace(namespace) if namespace else Target({"database": connection.uri})
    target.storage_options = {**(connection.storage_options or {}), **target.storage_options}
    return target


def _is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _namespace(namespace: Namespace) -> Target:
    address = {"rest": "uri", "dir": "root"}.get(namespace.impl)
    if address is None:
        raise UsageError(f'a namespace of type {namespace.impl!r} is not supported: "rest" and "dir" are')
    properties = dict(namespace.properties)
    if address not in properties:
        raise UsageError(f'a "{namespace.impl}" namespace needs the property "{address}"')
    uri = location(properties.pop(address))
    stored = [name for name in properties if name.startswith("storage.")]
    storage_options = {name.removeprefix("storage."): properties.pop(name) for name in stored}
    return Target({"namespace": uri, "namespace_option": properties}, storage_options)


def _pylance_dataset(dataset: Any) -> Target:
    if dataset._namespace_client is not None:
        # By its URI, a commit could go around the namespace.
        raise UsageError(
            "this dataset was opened through a namespace client, whose settings cannot be read: "
            f"pass lancebeam.Namespace(impl, properties).table(*{dataset._table_id})"
        )
    if dataset._base_store_params:
        raise UsageError(
            "this dataset has base_store_params: pass its URI, with storage options such as base_1.aws_region"
        )
    options = {**(dataset._storage_options or {}), **(dataset.initial_storage_options or {})}
    uri, (branch, written_at) = dataset.uri, branch_and_time(dataset)
    if "/tree/" in uri:  # create_branch gives the branch's own folder, TABLE/tree/BRANCH
        folders = [f"/tree/{name}" for name in dataset.branches.list()]
        uri = min([uri, *map(uri.removesuffix, folders)], key=len)

    # The URI leads elsewhere if it is relative and the working directory has changed.
    lost = f"version {dataset.version} of this dataset is not at {uri} any more: open the dataset again"
    try:
        there = type(dataset)(uri, storage_options=options).checkout_version((branch, dataset.version))
    except (OSError, ValueError) as error:
        raise UsageError(f"{lost} ({error})") from error
    if branch_and_time(there) != (branch, written_at):
        raise UsageError(lost)
    # A dataset that others have written to since cannot be told from one that was opened at a version.
    is_behind = dataset.version != dataset.latest_version
    return Target({"dataset": location(uri)}, options, dataset, branch, is_behind)


def _lancedb_table(table: Any) -> Target:
    branch, connection = table.current_branch(), table._conn
    if namespace := _namespace_of(connection, nested=bool(table.namespace)):
        target = table_target(namespace.table(*table.namespace, table.name))
        # Not the table's initial options, which hold the namespace's expiring credentials.
        options = {**(connection.storage_options or {}), **(table._storage_options or {})}
    else:
        target = Target({"dataset": table.uri.removesuffix(f"/tree/{branch}") if branch else table.uri})
        options = {**(connection.storage_options or {}), **(table.initial_storage_options() or {})}
    checked_out = table._checkout_version is not None
    return Target(target.where, options | target.storage_options, table, branch, checked_out)


def _namespace_of(connection: Any, nested: bool) -> Namespace | None:
    """Returns the namespace through which a LanceDB connection finds a table, if there is one."""
    if _is_a(connection, "lancedb.db", "LanceDBConnection"):
        properties = connection._namespace_client_properties or {}
        if nested or connection._manifest_enabled or properties:
            return Namespace("dir", {"root": connection.uri, **properties})
        return None
    if getattr(connection, "_namespace_client_impl", None) is None:
        raise UsageError("this connection's namespace settings cannot be read: use a lancebeam.Namespace")
    return Namespace(connection._namespace_client_impl, connection._namespace_client_properties)


def version_flags(version: int | str | None) -> list[str]:
    if not isinstance(version, numbers.Integral | str | None):  # such as pylance's (branch, number)
        raise TypeError(
            f"version is an int or a tag, not a {type(version).__name__}: a branch goes in branch="
        )
    if isinstance(version, str) and version.lstrip("+-").isdecimal():
        raise UsageError(f"the tag {version!r} would be read as a version: pass its version as an int")
    return flags({"dataset_version": version})
