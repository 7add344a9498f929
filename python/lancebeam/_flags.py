"""Writes Python values as the binary's flags."""

import numbers
import os
import re
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from ._errors import UsageError

Path = str | os.PathLike[str]


def flags(values: Mapping[str, Any]) -> list[str]:
    """None gives no flag. A list repeats its flag, and a mapping repeats it with each KEY=VALUE."""
    written: list[str] = []
    for name, value in values.items():
        if value is None:
            continue
        if isinstance(value, Mapping):
            texts = [f"{key}={_text(name, item)}" for key, item in value.items() if item is not None]
        elif isinstance(value, Iterable) and not isinstance(value, str | bytes):
            texts = [_text(name, item) for item in value]
        else:
            texts = [_text(name, value)]
        # The binary takes an empty value as none, which can mean every row or every column.
        if "" in texts or not (texts or isinstance(value, Mapping)):
            raise UsageError(f"{name} is empty: give it a value, or pass None for the default")
        if any("\0" in text for text in [name, *texts]):
            raise UsageError(f"{name} holds a NUL character")
        # As one word, a value can never be read as a flag.
        written += [f"--{name}={text}" for text in texts]
    return written


def _text(name: str, value: object) -> str:
    if isinstance(value, bool) or str(getattr(value, "dtype", "")) == "bool":  # NumPy's is no bool
        return str(value).lower()
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}".rstrip("0").rstrip(".") + "s"
    if isinstance(value, str):
        return str.__str__(value)  # of an enum, its value
    if isinstance(value, os.PathLike):
        return location(value)
    if isinstance(value, numbers.Real):
        return str(value)
    raise TypeError(f"{name} cannot be a {type(value).__name__}")


def location(path: Path) -> str:
    """Expands ~, as a shell does for the command and as pylance does."""
    # A Path turns s3://lake into the local folder s3:/lake, and a cloud path into that of its local cache.
    if not isinstance(path, str) and (scheme := re.match(r"[a-z][a-z0-9+]+:(?=/)", str(path))):
        raise UsageError(f"pass a {scheme[0]}// URI as a str: a {type(path).__name__} names a local file")
    return os.path.expanduser(os.fspath(path))


def names(given: str | Iterable[str]) -> list[str]:
    """A string is one name, and not a list of its letters."""
    return [given] if isinstance(given, str) else list(given)
