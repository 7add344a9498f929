"""An exception for each of the binary's exit codes."""

from ._results import DatabaseResult, DatabaseStatus, MaintainResult, Status


class Error(Exception):
    """The base of lancebeam's exceptions.

    `maintain` and `status` go on after a failure, so their errors have what was done in `result`.
    """

    result: MaintainResult | DatabaseResult | Status | DatabaseStatus | None = None


class JobError(Error):
    """The job failed or was refused, for a reason that the message gives. This is exit code 1."""


class UsageError(Error, ValueError):
    """The call is wrong, whatever the table holds. This is exit code 2."""


class ConflictError(Error):
    """Other writers won more often than `conflict_retries` allows, so call again. This is exit code 3."""
